"""The CPU kernel's step with shared negatives, in plain numpy. This is its specification."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mindvec.kernels.layout import NO_WORD, Anchors, Ids, Method, Pieces, Tally
from mindvec.kernels.reference import (
    LARGEST_PULL,
    Reals,
    draw_negative,
    draw_samples,
    epoch_key,
    negative_sampling,
    pull_to_start,
    random_bits,
)
from mindvec.kernels.sampling import Sampling

# csrc/panels.cc and csrc/panel_update.h give the reasons.
PANEL_SAMPLES = 24
NEGATIVE_WEIGHT, NEGATIVE_MULTIPLE, LEAST_CBOW_NEED = 1.5, 6, 3
PULL_COUNTERS, SHORT_ROW = 4096, 32


class Panel(NamedTuple):
    inputs: list[Ids]  # for each sample, the rows of which its input is the mean
    targets: list[Ids]
    negatives: Ids


def draw_panels(
    sampling: Sampling, ids: Ids, epoch: int, method: Method, pieces: Pieces | None = None
) -> Iterator[Panel]:
    """Of a corpus that is one span. A subword's row is numbered after all the words'."""
    contexts, centers, _ = draw_samples(sampling, ids, epoch)
    samples = [
        (center[None], own[own != NO_WORD]) for center, own in zip(centers, contexts, strict=True)
    ]
    samples = [(targets, inputs) for inputs, targets in samples] if method.is_cbow else samples
    strands, run = (12, 2) if method.is_cbow else (4, 24)
    strand = -(-len(samples) // strands)
    dealt = sorted(range(len(samples)), key=lambda at: (at % strand // run, at))
    places = sorted(
        range(len(dealt)), key=lambda p: (p // (strands * run), len(samples[dealt[p]][1]))
    )
    key, drawn = random_bits(epoch_key(sampling.seed, epoch) ^ (2**64 - 1), 0), 0

    for first in range(0, len(places), PANEL_SAMPLES):
        words, targets = zip(
            *(samples[dealt[p]] for p in places[first : first + PANEL_SAMPLES]), strict=True
        )
        need = LEAST_CBOW_NEED if method.is_cbow else sum(map(len, targets)) / len(targets)
        multiples = int(sampling.negatives * need / NEGATIVE_WEIGHT / NEGATIVE_MULTIPLE + 0.5)
        draws = range(drawn, drawn := drawn + NEGATIVE_MULTIPLE * max(multiples, 1))
        negatives = np.array([draw_negative(sampling, random_bits(key, k)) for k in draws])
        inputs = [_with_pieces(own, pieces) if pieces else own for own in words]
        yield Panel(inputs, list(targets), negatives)


def update_panel(
    input_table: Reals,
    output_table: Reals,
    panel: Panel,
    negatives_a_pair: int,
    rate: float,
    smoothing: float = 0,
    anchors: Anchors | None = None,
) -> Tally:
    """All scores are taken first. Then the negatives move, and then each sample's own rows."""
    inputs = np.array([input_table[rows].mean(axis=0) for rows in panel.inputs])
    pairs = np.array(list(map(len, panel.targets)))
    weights = pairs[:, None] * negatives_a_pair / len(panel.negatives)
    scores = inputs @ output_table[panel.negatives].T
    losses, against = (weights * x for x in negative_sampling(scores, -np.ones(1), smoothing))
    owners, targets = np.repeat(np.arange(len(pairs)), pairs), np.concatenate(panel.targets)
    scores = (inputs[owners] * output_table[targets]).sum(axis=1)
    target_losses, towards = negative_sampling(scores, np.ones(1), smoothing)

    pulls = np.append(np.abs(against).sum(axis=0), np.abs(towards))
    pulls, limit = _row_sums(np.append(panel.negatives, targets), pulls), LARGEST_PULL
    if rate * pulls.max() > limit:
        outputs = output_table[np.append(panel.negatives, targets)]
        longest = np.square(np.vstack([inputs, outputs])).sum(axis=1).max()
        limit *= SHORT_ROW / max(longest, SHORT_ROW)
    rates = np.minimum(rate, limit / pulls)
    changes = against @ output_table[panel.negatives]
    steps = rates[: len(panel.negatives), None] * against.T @ inputs
    np.add.at(output_table, panel.negatives, steps)
    target_steps = rates[len(panel.negatives) :] * towards

    pulls = np.abs(against).sum(axis=1) + np.bincount(owners, np.abs(towards))
    sizes = list(map(len, panel.inputs))
    pulls = _row_sums(np.concatenate(panel.inputs), pulls.repeat(sizes))
    input_rates = iter(np.minimum(rate, limit / pulls))
    for sample, rows in enumerate(panel.inputs):
        own = inputs[sample] if len(rows) > 1 else input_table[rows[0]]
        for at in np.flatnonzero(owners == sample):
            changes[sample] += towards[at] * output_table[targets[at]]
            output_table[targets[at]] += target_steps[at] * own
        # Each row of a mean takes the whole change, as in word2vec and fastText.
        for row, own_rate in zip(rows, input_rates, strict=False):
            input_table[row] += own_rate * changes[sample]
            pull_to_start(input_table, anchors, row, own_rate, pairs[sample])
    return Tally(losses.sum() + target_losses.sum(), pairs.sum())


def _with_pieces(words: Ids, pieces: Pieces) -> Ids:
    starts, rows = pieces
    own = ([word, *(len(starts) - 1 + rows[starts[word] : starts[word + 1]])] for word in words)
    return np.concatenate(list(own))


def _row_sums(rows: Ids, pulls: Reals) -> Reals:
    return np.asarray(np.bincount(rows % PULL_COUNTERS, pulls)[rows % PULL_COUNTERS] + 1e-30)
