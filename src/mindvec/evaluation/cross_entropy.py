"""How well a model's two tables predict the pairs of held-out text."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from mindvec.config import Config
from mindvec.corpus.vocabulary import Vocabulary
from mindvec.data.blocks import BLOCK_TOKENS, HALO_TOKENS, cut_blocks
from mindvec.data.sampling import sampling_for
from mindvec.evaluation.heldout import HeldOut
from mindvec.kernels.layout import NO_WORD, Blocks, Floats, Ids, WordSubwords
from mindvec.kernels.sampler import draw_samples
from mindvec.kernels.sampling import noise_probabilities
from mindvec.model.huffman import HuffmanTree
from mindvec.objectives import LOSSES

_LOGITS_AT_ONCE = 1 << 23


class Predictor(NamedTuple):
    config: Config
    vocabulary: Vocabulary
    inputs: Floats
    outputs: Floats
    subwords: WordSubwords | None

    def sizes(self, words: Ids) -> Ids:
        """Returns how many rows each word's input averages, and 0 for padding."""
        starts = self.subwords.starts if self.subwords else None
        subword_counts = 0 if starts is None else starts[words + 1] - starts[words]
        return np.asarray((1 + subword_counts) * (words != NO_WORD))

    def means(self, bags: Ids) -> Floats:
        """Returns the input that each bag of words gives."""
        shares = self.sizes(bags)
        shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
        return np.asarray(np.einsum("bs,bsd->bd", shares, self.inputs[bags]))


def score_cross_entropy(model: Predictor, text: HeldOut) -> dict[str, Any]:
    """Scores the mean of -log p(target | input), over pairs that are drawn as in training.

    Negative sampling learns a word's odds against the noise, so its log noise probability is added
    to its score. The unigram baseline knows only how often each word is a target.
    """
    config, counts = model.config, model.vocabulary.seen_counts
    seen = Vocabulary(model.vocabulary.words[: len(counts)], counts)
    sampling = sampling_for(config.replace(neg_sample_num=1, seed=0), seen)
    rows = {word: row for row, word in enumerate(seen.words)}
    ids = np.array([*(rows.get(word, -2) for word in text.words), NO_WORD], np.int32)[text.ids]
    total, covered = int((ids != NO_WORD).sum()), int((ids >= 0).sum())
    result = {"file": text.name, "name": text.name, "kind": "cross_entropy"}
    if not covered:
        return result | _in_units(None, 0, total)

    tokens = np.stack(list(cut_blocks([ids[ids != -2]], BLOCK_TOKENS, HALO_TOKENS)))
    blocks = Blocks(tokens, np.arange(len(tokens), dtype=np.int32), HALO_TOKENS)
    contexts, centers, _ = draw_samples(sampling, blocks, 0)
    sources, targets = centers[:, None], contexts
    if config.model == "cbow":
        sources, targets = targets, sources
    windows, slots = np.nonzero(targets != NO_WORD)
    if not len(windows):
        return result | _in_units(None, covered, total)

    priors = np.zeros(len(counts), np.float32)
    if config.loss == "negative_sampling":
        priors += np.log(np.maximum(noise_probabilities(counts, config.ns_exponent), 1e-300))
    bags, places = np.unique(sources, axis=0, return_inverse=True)
    pairs = bags, places.reshape(-1)[windows], targets[windows, slots]
    if LOSSES[config.loss].has_tree:
        nats = _summed_path_nats(model, *pairs)
    else:
        nats = _summed_nats(model, priors, *pairs)
    kept = counts * (sampling.keep + 1.0)
    unigram = float(-np.log(kept / kept.sum())[targets[windows, slots]].mean())
    baseline = {"baseline": _in_units(unigram, covered, total), "pairs": len(windows)}
    return result | _in_units(nats / len(windows), covered, total) | baseline


def _summed_nats(model: Predictor, priors: Floats, bags: Ids, asked: Any, targets: Ids) -> float:
    """Returns the summed -log p of the targets. `asked` holds each target's row in `bags`."""
    order = np.argsort(asked, kind="stable")
    asked, targets, nats = asked[order], targets[order], 0.0
    height = max(1, _LOGITS_AT_ONCE // len(priors))
    for first in range(0, len(bags), height):
        inputs = model.means(bags[first : first + height])
        logits = inputs @ model.outputs[: len(priors)].T + priors
        own = slice(*np.searchsorted(asked, [first, first + height]))
        rows = asked[own] - first
        nats += (logsumexp(logits, axis=1)[rows] - logits[rows, targets[own]]).sum(dtype=float)
    return float(nats)


def _summed_path_nats(model: Predictor, bags: Ids, asked: Any, targets: Ids) -> float:
    """The same for hierarchical softmax, where p is the product of the branches' probabilities."""
    nodes, signs = HuffmanTree.from_counts(model.vocabulary.seen_counts).paths()
    height, nats = max(1, _LOGITS_AT_ONCE // (nodes.shape[1] * model.outputs.shape[1])), 0.0
    for first in range(0, len(targets), height):
        words, inputs = targets[first : first + height], bags[asked[first : first + height]]
        scores = np.einsum("pnd,pd->pn", model.outputs[nodes[words]], model.means(inputs))
        nats += np.logaddexp(0, -signs[words] * scores).sum(dtype=float, where=signs[words] != 0)
    return float(nats)


def _in_units(nats: float | None, covered: int, total: int) -> dict[str, Any]:
    return {
        "score": nats,
        "cross_entropy": nats,
        "bits": nats and nats / math.log(2),
        "perplexity": None if nats is None else math.exp(min(nats, 700)),
        "covered": covered,
        "total": total,
        "interval": None,
    }
