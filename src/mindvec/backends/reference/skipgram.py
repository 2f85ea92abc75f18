"""What the kernels compute, in plain numpy. This is their specification."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import NO_WORD, Anchors, Ids, Samples, Tally
from mindvec.kernels.sampling import Sampling

Reals = NDArray[np.float64]

GROUP_ROWS = 6
"""The fused step takes a sample's outputs this many at a time."""

MOST_REPEATS = 2
"""If more contexts than this repeat one of the two before them, each is scored on its own."""

MAX_RATE_TIMES_LOAD = 0.75
"""In one batch, a row's rate times its sum of |dloss/dscore| is at most this.

All gradients of a batch are taken at one point. A frequent row gets thousands, and at the full rate
their sum would overshoot and diverge. This keeps a row's step shorter than the rows
that it was scored against, and tightens by itself when the scores go wrong.
"""

_MASK = 2**64 - 1
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def random_bits(key: int, index: int) -> int:
    """The index-th output of SplitMix64 from the state `key`."""
    bits = (key + (index + 1) * _GOLDEN_GAMMA) & _MASK
    bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & _MASK
    bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & _MASK
    return bits ^ bits >> 31


def epoch_key(seed: int, epoch: int) -> int:
    return random_bits(random_bits(seed, 0), epoch)


def draw_samples(sampling: Sampling, ids: Ids, epoch: int) -> Samples:
    """An epoch's samples from a whole corpus of ids, with no blocks and an undivided noise."""
    key = epoch_key(sampling.seed, epoch)
    lines: list[list[tuple[int, int]]] = [[]]
    for position, word in enumerate(ids.tolist()):
        draw = random_bits(key, position)
        if word == NO_WORD:
            lines.append([])
        elif _lower(draw) <= sampling.keep[word]:
            lines[-1].append((word, draw))

    contexts, centers, negatives = [], [], []
    for line in lines:
        for at, (center, draw) in enumerate(line):
            shortest = sampling.shortest_reach
            reach = shortest + _scale_down(draw, sampling.window - shortest + 1)
            window = [
                word for word, _ in line[max(at - reach, 0) : at] + line[at + 1 : at + 1 + reach]
            ]
            parts = -(-len(window) // sampling.slots)
            for part in range(parts):
                words = window[part * len(window) // parts : (part + 1) * len(window) // parts]
                contexts.append(words + [NO_WORD] * (sampling.slots - len(words)))
                centers.append(center)
                indices = range(part * sampling.negatives, (part + 1) * sampling.negatives)
                negatives.append([draw_negative(sampling, random_bits(draw, k)) for k in indices])
    return Samples(
        np.array(contexts, np.int32).reshape(-1, sampling.slots),
        np.array(centers, np.int32),
        np.array(negatives, np.int32).reshape(-1, sampling.negatives),
    )


def negative_sampling(scores: Reals, signs: Reals, smoothing: float = 0) -> tuple[Reals, Reals]:
    """The loss, and minus its derivative by the score.

    It is the cross-entropy of sigmoid(sign * score), whose target is 1 - smoothing.
    """
    right, wrong = np.logaddexp(0, -signs * scores), np.logaddexp(0, signs * scores)
    return (1 - smoothing) * right + smoothing * wrong, signs * (np.exp(-wrong) - smoothing)


def regularise(table: Reals, anchors: Anchors | None, row: int, rate: float, pairs: int) -> None:
    """L2-SP for some pairs of a row, after their gradient step.

    The step is implicit: it takes the penalty's gradient where it ends, and so never overshoots.
    """
    if anchors and pairs and anchors.strengths[row]:
        strength = float(anchors.strengths[row]) * pairs
        kept = 0 if np.isinf(strength) else 1 / (1 + rate * strength)
        table[row] = anchors.start[row] + kept * (table[row] - anchors.start[row])


def update(
    input_table: Reals,
    output_table: Reals,
    samples: Samples,
    rate: float,
    smoothing: float = 0,
    anchors: Anchors | None = None,
) -> Tally:
    """The fused step with negatives for each window: descent on each sample in turn, in place.

    A group's scores are all taken first. Then its contexts move one after another, as in the
    original word2vec, and last its outputs.
    """
    tally = Tally()
    for slots, center, negatives in zip(*samples, strict=True):
        contexts = slots[slots != NO_WORD]
        outputs = np.array([center, *negatives[negatives != center]])
        tally += Tally(pairs=len(contexts))
        repeats = sum(word in contexts[max(at - 2, 0) : at] for at, word in enumerate(contexts))
        for together in contexts[:, None] if repeats > MOST_REPEATS else [contexts]:
            for first in range(0, len(outputs), GROUP_ROWS):
                group = outputs[first : first + GROUP_ROWS]
                rows = output_table[group]
                signs = np.where(group == center, 1.0, -1.0)
                losses, descents = negative_sampling(
                    input_table[together] @ rows.T, signs, smoothing
                )
                tally += Tally(loss=losses.sum())
                for context, steps in zip(together, rate * descents, strict=True):
                    np.add.at(output_table, group, np.outer(steps, input_table[context]))
                    input_table[context] += steps @ rows
            for context in together:
                regularise(input_table, anchors, context, rate, 1)
    return tally


def batch_gradients(
    input_table: Reals, output_table: Reals, samples: Samples, smoothing: float = 0
) -> tuple[Tally, tuple[Reals, Reals]]:
    """A batch's summed loss, and its gradient by each table."""
    contexts, outputs, signs = _scores_of(samples)
    scores = (input_table[contexts] * output_table[outputs]).sum(axis=1)
    losses, descents = negative_sampling(scores, signs, smoothing)
    gradients = np.zeros_like(input_table), np.zeros_like(output_table)
    np.add.at(gradients[0], contexts, -descents[:, None] * output_table[outputs])
    np.add.at(gradients[1], outputs, -descents[:, None] * input_table[contexts])
    return Tally(losses.sum(), (signs > 0).sum()), gradients


def batch_update(
    input_table: Reals,
    output_table: Reals,
    samples: Samples,
    rate: float,
    smoothing: float = 0,
    anchors: Anchors | None = None,
) -> Tally:
    """The graph engine's step: one step of descent on a whole batch, in place."""
    tally, gradients = batch_gradients(input_table, output_table, samples, smoothing)
    contexts, outputs, signs = _scores_of(samples)
    _, descents = negative_sampling(
        (input_table[contexts] * output_table[outputs]).sum(axis=1), signs, smoothing
    )
    tables = input_table, output_table
    for table, gradient, words in zip(tables, gradients, (contexts, outputs), strict=True):
        pulls = np.bincount(words, np.abs(descents), len(table))
        rates = np.minimum(rate, MAX_RATE_TIMES_LOAD / np.maximum(pulls, 1e-6))
        table -= rates[:, None] * gradient
        for row, pairs in enumerate(np.bincount(words[signs > 0]) if table is input_table else []):
            regularise(table, anchors, row, rates[row], pairs)
    return tally


def _scores_of(samples: Samples) -> tuple[Ids, Ids, Reals]:
    """The context, the output word and the sign of every score that counts."""
    outputs = np.column_stack([samples.centers, samples.negatives])
    counted = outputs != samples.centers[:, None]
    counted[:, 0] = True
    sample, slot, column = np.nonzero((samples.contexts != NO_WORD)[:, :, None] & counted[:, None])
    return samples.contexts[sample, slot], outputs[sample, column], np.where(column == 0, 1.0, -1.0)


def _lower(bits: int) -> int:
    return bits & 0xFFFFFFFF


def _scale_down(bits: int, limit: int) -> int:
    return (bits >> 32) * limit >> 32


def draw_negative(sampling: Sampling, bits: int) -> int:
    columns = sampling.noise[0]
    column = _scale_down(bits, len(columns))
    threshold, alias, _, _ = columns[column].tolist()
    _, _, first_word, word_count = columns[column if _lower(bits) < threshold else alias].tolist()
    return int(first_word) + _scale_down(bits * _GOLDEN_GAMMA & _MASK, word_count)
