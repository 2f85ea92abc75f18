"""Chooses the length of a step, and of a round, after which several ranks merge their tables."""

from __future__ import annotations

import math

from mindvec.errors import InputError
from mindvec.kernels.layout import MAX_CONTEXTS
from mindvec.settings.choices import Choices
from mindvec.settings.facts import CorpusFacts
from mindvec.settings.losses import LOSSES, is_plain_sampling
from mindvec.settings.merging_choices import FEWEST_ROUNDS_IF_LATE, has_small_tables
from mindvec.settings.supports import Supports

_FEWEST_MERGES_PER_EPOCH = 8

_ADAM_BATCH, _SGD_BATCH, _SMALLEST_BATCH = 128, 8192, 64
_FEWEST_STEPS_PER_EPOCH = 256

# A device waits for its launches, so it gains from a larger batch. But a frequent row moves only so
# far in one step, and with fewer steps in a run the analogies suffer (docs/benchmarks.md).
_LARGEST_DEVICE_BATCH, _FEWEST_STEPS_OF_LARGE_BATCHES = 32_768, 2500
_MOST_GATHERED_FLOATS = 1 << 26

# The floats in a graph step's largest tensor: what a default batch aims for, and the limit.
_USUAL_FLOATS, _MOST_FLOATS = 1 << 20, 1 << 28

# A round's windows are spread over its steps, so that a batch mixes many places in the text.
_STEPS_PER_ROUND, _FEWEST_BLOCKS_PER_ROUND = 32, 8


def choose_step_sizes(choices: Choices, backend: Supports, corpus: CorpusFacts, ranks: int) -> None:
    if "rounds_per_epoch" in choices:  # the kind of input has steps of its own
        return
    given = choices["batch_size"] if "batch_size" in choices.given else None
    if not backend.blocks_per_step:
        samples = _samples_per_epoch(choices, corpus)
        _choose_batch_of_samples(choices, corpus.words, samples, ranks)
        blocks = math.ceil(_STEPS_PER_ROUND * choices["batch_size"] * corpus.blocks / samples)
        blocks = max(blocks, _FEWEST_BLOCKS_PER_ROUND)
        _choose_rounds(choices, blocks, corpus.blocks, ranks, _FEWEST_MERGES_PER_EPOCH)
        return
    blocks = given if given and ranks == 1 else backend.blocks_per_step(choices["threads"])
    merges = min(2 * ranks, _FEWEST_MERGES_PER_EPOCH)  # two ranks drift apart more slowly
    if ranks == 2 and not has_small_tables(choices, corpus):
        merges = FEWEST_ROUNDS_IF_LATE  # on more ranks, further merges would lower the scores
    _choose_rounds(choices, blocks, corpus.blocks, ranks, merges)
    share = math.ceil(corpus.blocks / (choices["rounds_per_epoch"] * ranks))
    choices.default(
        "batch_size",
        share,
        "the size of the corpus and the number of threads suit this value",
        keeps_earlier=False,
    )
    if ranks > 1 and choices["batch_size"] > share:
        choices.warnings.append(
            f"steps are shorter than batch_size {given}, since ranks merge every {share} block(s)"
        )


def _choose_rounds(choices: Choices, wanted: int, blocks: int, ranks: int, merges: int) -> None:
    """Chooses rounds_per_epoch. `wanted` is the number of blocks in a round of a single rank.

    Several ranks wait for each other after each round, so their rounds are four times as long,
    unless that would leave an epoch with fewer than `merges` rounds.
    """
    rounds = math.ceil(blocks / wanted)
    if ranks > 1:
        wanted = min(4 * wanted, math.ceil(blocks / (merges * ranks)))
        rounds = max(math.ceil(blocks / (wanted * ranks)), min(merges, blocks // ranks))
    because = f"each rank trains up to {wanted} of the {blocks} blocks of text between merges"
    choices.default("rounds_per_epoch", rounds, because)


def _samples_per_epoch(choices: Choices, corpus: CorpusFacts) -> float:
    """Estimates the rows of an epoch's batches. A row holds up to ten pairs, or one for Adam."""
    window = choices["window_size"]
    pairs = 2 * window if choices["window_mode"] == "fixed" else window + 1
    per_window = pairs if choices["optimizer"] == "adam" else max(1, pairs / MAX_CONTEXTS)
    return float(max(corpus.windows * per_window, 1))


def _choose_batch_of_samples(choices: Choices, words: int, samples: float, ranks: int) -> None:
    loss = choices["loss"]

    def floats(batch: int) -> int:
        """Counts the scores of a loss that makes more than a few for each window."""
        if loss == "softmax":
            return batch * words // 4  # few operators pass over these
        sharing = ranks if loss == "global_hinge" else 1
        every_pair: int = batch**2 * sharing * MAX_CONTEXTS * choices["neg_sample_num"]
        return every_pair if LOSSES[loss].is_ranking else 0

    has_panels = is_plain_sampling(loss, choices["teacher"])
    # Without panels, a step gathers the subwords of every window, and not once for each word.
    size = _SGD_BATCH // (8 if choices["subwords"] and not has_panels else 1)
    because = "the graph engine's default"
    while size > _SMALLEST_BATCH and (
        size > samples // _FEWEST_STEPS_PER_EPOCH or floats(size) > _USUAL_FLOATS
    ):
        size //= 2
        because = "a larger batch would leave too few steps per epoch, or take too much memory"
    if has_panels and size == _SGD_BATCH and choices["device_target"] != "CPU":
        size = _batch_for_a_device(choices, samples / ranks)
        because = "a device is fastest with the largest batch that leaves the run enough steps"
    if choices["optimizer"] == "adam":
        size, because = _ADAM_BATCH, "the default for Adam"
    choices.default("batch_size", size, because)
    if floats(choices["batch_size"]) > _MOST_FLOATS:
        raise InputError(
            f"batch_size {choices['batch_size']:,} is too large for loss {loss}: a step would "
            f"hold over {_MOST_FLOATS:,} scores. Lower batch_size, or leave it out"
        )


def _batch_for_a_device(choices: Choices, samples_per_rank: float) -> int:
    passes = choices["train_epoch"] * choices["data_epoch"]
    floats_per_window = choices["emb_size"] * (1 + choices["neg_sample_num"] / 4)  # of the outputs
    most = min(
        _LARGEST_DEVICE_BATCH,
        samples_per_rank * passes / _FEWEST_STEPS_OF_LARGE_BATCHES,
        samples_per_rank / _FEWEST_STEPS_PER_EPOCH,
        _MOST_GATHERED_FLOATS / floats_per_window,
    )
    return max(_SGD_BATCH, 1 << int(math.log2(max(most, 1))))
