"""The CPU kernel's step with shared negatives, in plain numpy. This is its specification."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mindvec.backends.reference.skipgram import (
    MAX_RATE_TIMES_LOAD,
    Reals,
    draw_negative,
    draw_samples,
    epoch_key,
    negative_sampling,
    random_bits,
    regularise,
)
from mindvec.kernels.layout import NO_WORD, Anchors, Ids, Method, Tally
from mindvec.kernels.sampling import Sampling

# csrc/cpu/panels.cc and csrc/cpu/panel_update.h give the reasons.
PANEL_WINDOWS = 24
NEGATIVE_WEIGHT, NEGATIVE_MULTIPLE, CBOW_PAIRS_PER_WINDOW = 1.5, 6, 3
LOAD_COUNTERS, SHORT_ROW = 4096, 32
HARMLESS_MULTIPLICITY, HIGHEST_MULTIPLICITY = 5, 16
LARGEST_SCORE_CHANGE = 12
CENTER_COUNTERS, PAIR_COUNTERS, PAIR_HASH_FACTOR = 256, 1024, 37

Window = tuple[int, Ids]


class Panel(NamedTuple):
    inputs: list[Ids]  # for each window, the words whose mean is its input
    targets: list[Ids]
    negatives: Ids
    multiplicity: int = 0  # the largest weight with which any two rows meet


def shared_negatives_for(mean_pairs: float, negatives_per_pair: int) -> int:
    multiples = int(negatives_per_pair * mean_pairs / NEGATIVE_WEIGHT / NEGATIVE_MULTIPLE + 0.5)
    return NEGATIVE_MULTIPLE * max(multiples, 1)


def draw_panels(
    sampling: Sampling,
    ids: Ids,
    epoch: int,
    method: Method,
    has_subwords: bool = False,
    is_joint: bool = False,
) -> Iterator[Panel]:
    """Yields the panels of a corpus of one span."""
    contexts, centers, _ = draw_samples(sampling, ids, epoch)
    windows = [(center, own[own != NO_WORD]) for center, own in zip(centers, contexts, strict=True)]

    def negatives_for(panel: list[Window]) -> int:
        pairs = CBOW_PAIRS_PER_WINDOW if method.is_cbow else np.mean([len(own) for _, own in panel])
        return shared_negatives_for(pairs, sampling.negatives)

    def panels_by(strands: int, run: int) -> tuple[list[list[Window]], list[int]]:
        panels = _panels_of(windows, strands, run, method.is_cbow, has_subwords)
        per_pair = 0 if method.is_cbow else sampling.negatives
        return panels, [_multiplicity(p, per_pair, negatives_for(p)) for p in panels]

    of_cbow = ((4, 24) if is_joint else (2, 48)) if has_subwords else (12, 2)
    panels, multiplicities = panels_by(*of_cbow) if method.is_cbow else panels_by(4, 24)
    total, scattered = sum(multiplicities), panels_by(96, 1)
    if total > HARMLESS_MULTIPLICITY * len(panels) and (
        4 * sum(scattered[1]) <= 3 * total or total > HIGHEST_MULTIPLICITY * len(panels)
    ):
        panels, multiplicities = scattered

    key, drawn = random_bits(epoch_key(sampling.seed, epoch) ^ (2**64 - 1), 0), 0
    key += is_joint and method.is_cbow
    for panel, multiplicity in zip(panels, multiplicities, strict=True):
        goes_by_pair = multiplicity > HIGHEST_MULTIPLICITY
        count = sampling.negatives * len(panel) if goes_by_pair else negatives_for(panel)
        draws = range(drawn, drawn := drawn + count)
        negatives = np.array([draw_negative(sampling, random_bits(key, k)) for k in draws])
        words, targets = [np.array([center]) for center, _ in panel], [own for _, own in panel]
        words, targets = (targets, words) if method.is_cbow else (words, targets)
        yield Panel(words, targets, negatives, multiplicity)


def _panels_of(
    windows: list[Window], strands: int, run: int, is_cbow: bool, has_subwords: bool
) -> list[list[Window]]:
    """Cuts groups into panels. A group takes a run of windows from each strand, and sorts them."""
    length, group = -(-len(windows) // strands), strands * run
    mixed = [windows[at] for at in sorted(range(len(windows)), key=lambda at: at % length // run)]
    keys = [len(contexts) for _, contexts in mixed]
    if is_cbow:
        keys = [at % (group // PANEL_WINDOWS) * has_subwords for at in range(len(mixed))]
    order = sorted(range(len(mixed)), key=lambda at: (at // group, keys[at]))
    firsts = range(0, len(order), PANEL_WINDOWS)
    return [[mixed[at] for at in order[first : first + PANEL_WINDOWS]] for first in firsts]


def _multiplicity(panel: list[Window], negatives_per_pair: int, negatives: int) -> int:
    centers, contexts = np.array([(center, word) for center, own in panel for word in own]).T
    pairs_of_center = np.bincount(centers % CENTER_COUNTERS)[centers % CENTER_COUNTERS]
    hashes = (PAIR_HASH_FACTOR * centers + contexts) % PAIR_COUNTERS
    copies = np.bincount(hashes[pairs_of_center > HARMLESS_MULTIPLICITY]).max(initial=0)
    return int(max(copies, pairs_of_center.max() * negatives_per_pair // negatives))


def update_panel(
    input_table: Reals,
    output_table: Reals,
    panel: Panel,
    negatives_per_pair: int,
    rate: float,
    smoothing: float = 0,
    anchors: Anchors | None = None,
    word_weights: Ids | None = None,
) -> Tally:
    """Scores the panel (g is -weight * dloss/dscore), then updates its negatives and windows."""
    inputs = np.array([_mean(input_table, rows, word_weights) for rows in panel.inputs])
    outputs = output_table[np.concatenate([panel.negatives, *panel.targets])]
    longest = np.square(np.vstack([inputs, outputs])).sum(axis=1).max()
    if panel.multiplicity > HIGHEST_MULTIPLICITY or (
        panel.multiplicity > HARMLESS_MULTIPLICITY
        and rate * panel.multiplicity * longest > LARGEST_SCORE_CHANGE
    ):
        arguments = negatives_per_pair, rate, smoothing, anchors, word_weights
        return _update_pairs(input_table, output_table, panel, *arguments)
    pairs = np.array(list(map(len, panel.targets)))
    weights = pairs[:, None] * negatives_per_pair / len(panel.negatives)
    scores = inputs @ output_table[panel.negatives].T
    losses, negative_g = (weights * x for x in negative_sampling(scores, -np.ones(1), smoothing))
    owners, targets = np.repeat(np.arange(len(pairs)), pairs), np.concatenate(panel.targets)
    scores = (inputs[owners] * output_table[targets]).sum(axis=1)
    target_losses, target_g = negative_sampling(scores, np.ones(1), smoothing)

    loads = np.append(np.abs(negative_g).sum(axis=0), np.abs(target_g))
    loads, limit = row_sums(np.append(panel.negatives, targets), loads), MAX_RATE_TIMES_LOAD
    if rate * loads.max() > limit:
        limit *= SHORT_ROW / max(longest, SHORT_ROW)
    rates = np.minimum(rate, limit / loads)
    changes = negative_g @ output_table[panel.negatives]
    updates = rates[: len(panel.negatives), None] * negative_g.T @ inputs
    np.add.at(output_table, panel.negatives, updates)
    target_scales = rates[len(panel.negatives) :] * target_g

    loads = np.abs(negative_g).sum(axis=1) + np.bincount(owners, np.abs(target_g))
    sizes = list(map(len, panel.inputs))
    loads = row_sums(np.concatenate(panel.inputs), loads.repeat(sizes))
    input_rates = iter(np.minimum(rate, limit / loads))
    for window, rows in enumerate(panel.inputs):
        is_mean = len(rows) > 1 or word_weights is not None
        own = inputs[window] if is_mean else input_table[rows[0]]
        for at in np.flatnonzero(owners == window):
            changes[window] += target_g[at] * output_table[targets[at]]
            output_table[targets[at]] += target_scales[at] * own
        # Each row of a mean takes the whole change, as in word2vec and fastText.
        for row, own_rate in zip(rows, input_rates, strict=False):
            input_table[row] += own_rate * changes[window]
            regularise(input_table, anchors, row, own_rate, pairs[window])
    return Tally(losses.sum() + target_losses.sum(), pairs.sum())


def _update_pairs(
    input_table: Reals,
    output_table: Reals,
    panel: Panel,
    negatives_per_pair: int,
    rate: float,
    smoothing: float,
    anchors: Anchors | None,
    word_weights: Ids | None,
) -> Tally:
    """Updates a panel of repeated tokens pair by pair. The pairs cycle through the negatives."""
    tally, negatives = Tally(), itertools.cycle(panel.negatives)
    signs = np.array([1.0] + [-1.0] * negatives_per_pair)
    for rows, targets in zip(panel.inputs, panel.targets, strict=True):
        for target in targets:
            outputs = [target, *itertools.islice(negatives, negatives_per_pair)]
            mean, change = _mean(input_table, rows, word_weights), 0.0
            losses, coefficients = negative_sampling(output_table[outputs] @ mean, signs, smoothing)
            capped = min(rate, MAX_RATE_TIMES_LOAD / np.abs(coefficients).sum())
            for output, coefficient in zip(outputs, coefficients, strict=True):
                change += coefficient * output_table[output]
                output_table[output] += capped * coefficient * mean
            for row in rows:
                input_table[row] += capped * change
                regularise(input_table, anchors, row, capped, 1)
            tally += Tally(losses.sum(), 1)
    return tally


def _mean(table: Reals, rows: Ids, weights: Ids | None) -> Reals:
    return np.asarray(np.average(table[rows], 0, None if weights is None else weights[rows]))


def row_sums(rows: Ids, loads: Reals) -> Reals:
    return np.asarray(np.bincount(rows % LOAD_COUNTERS, loads)[rows % LOAD_COUNTERS] + 1e-30)
