"""Skip-gram as it is usually written in PyTorch: two embeddings, autograd and sparse SGD."""

import time

import numpy as np
import torch
from bare_run import BareRun
from torch.nn.functional import logsigmoid

from mindvec.kernels.layout import NO_WORD, Blocks
from mindvec.kernels.sampler import draw_samples
from mindvec.kernels.sampling import noise_probabilities

PAIRS_PER_BATCH = 32_768
BLOCKS = 128


def words_per_second(run: BareRun, device: str) -> float:
    """Of the steps alone, on a part of the text whose pairs and negatives are on the device."""
    blocks = Blocks(run.blocks.tokens[:BLOCKS], run.blocks.indices[:BLOCKS], run.blocks.halo)
    samples = draw_samples(run.sampling(1), blocks, 0)
    sample, slot = np.nonzero(samples.contexts != NO_WORD)
    noise = noise_probabilities(run.vocabulary.counts, run.SAMPLING["ns_exponent"])
    negatives = np.random.default_rng(0).choice(len(noise), (len(sample), run.NEGATIVES), p=noise)
    pairs = np.column_stack([samples.contexts[sample, slot], samples.centers[sample], negatives])
    batches = torch.from_numpy(pairs).to(device).split(PAIRS_PER_BATCH)

    inputs, outputs = (
        torch.nn.Embedding(len(noise), run.dimensions, sparse=True, device=device) for _ in range(2)
    )
    optimizer = torch.optim.SGD([inputs.weight, outputs.weight], run.rate)
    signs = torch.tensor([1.0] + [-1.0] * run.NEGATIVES, device=device)

    def seconds(batches: tuple[torch.Tensor, ...]) -> float:
        started = time.perf_counter()
        for batch in batches:
            scores = (inputs(batch[:, :1]) * outputs(batch[:, 1:])).sum(2)
            optimizer.zero_grad()
            (-logsigmoid(scores * signs).sum(1).mean()).backward()
            optimizer.step()
        inputs.weight[0, 0].item()  # waits for the device
        return time.perf_counter() - started

    seconds(batches[:3])
    share = len(blocks.indices) / len(run.blocks.indices)
    return run.raw_words / run.epochs * share / seconds(batches)


def copy_bandwidth(device: str) -> float:
    source = torch.ones(1 << 27, device=device)
    target = source.clone()
    target[0].item()
    started = time.perf_counter()
    for _ in range(20):
        target.copy_(source)
    target[0].item()
    return 20 * 2 * source.nbytes / (time.perf_counter() - started)
