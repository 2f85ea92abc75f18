"""The CPU kernel's step for bands, in numpy and without rounding. This is its specification."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mindvec.backends.reference.skipgram import (
    MAX_RATE_TIMES_LOAD,
    Reals,
    draw_negative,
    epoch_key,
    negative_sampling,
    random_bits,
)
from mindvec.kernels.layout import NO_WORD, Ids, Tally
from mindvec.kernels.sampling import Sampling
from reference.panels import PANEL_WINDOWS, SHORT_ROW, row_sums, shared_negatives_for

# csrc/cpu/bands.cc and csrc/cpu/band_update.h give the reasons.
BAND_CENTERS, TARGET_MULTIPLE = 6, 4


class BandPanel(NamedTuple):
    inputs: Ids
    targets: Ids
    weights: Reals  # [inputs, targets]
    negatives: Ids


def margin_for(window: int) -> int:
    targets = BAND_CENTERS + 2 * max(window + 2 - BAND_CENTERS, 1)
    return (targets + -targets % TARGET_MULTIPLE - BAND_CENTERS) // 2


def pair_weights(window: int) -> Reals:
    """Returns [centers, targets]: a pair's chance to be in a window, over that to be in a band."""
    margin = margin_for(window)
    distances = abs(np.arange(BAND_CENTERS)[:, None] - np.arange(-margin, BAND_CENTERS + margin))
    in_window = (distances > 0) * np.maximum(window + 1 - distances, 0) / window
    return in_window / np.minimum((BAND_CENTERS + margin - distances) / BAND_CENTERS, 1)


def draw_band_panels(sampling: Sampling, ids: Ids, epoch: int) -> Iterator[BandPanel]:
    """Yields the panels of a corpus of one span, which is not subsampled."""
    key = random_bits(epoch_key(sampling.seed, epoch) ^ (2**64 - 1), 0)
    offset = (random_bits(key ^ (2**64 - 1), 0) >> 32) * BAND_CENTERS >> 32
    lines = np.cumsum(ids == NO_WORD)
    has_pairs = (ids != NO_WORD) & (np.bincount(lines, ids != NO_WORD)[lines] > 1)
    words, lines = ids[has_pairs], lines[has_pairs]
    count = -(-(offset + len(words)) // PANEL_WINDOWS) if len(words) else 0

    # The places before and after the text repeat its first words, with no weight.
    margin, weights = margin_for(sampling.window), pair_weights(sampling.window)
    before, after = margin + offset, count * PANEL_WINDOWS + margin - offset - len(words)
    words = np.concatenate([np.resize(words, before)[::-1], words, np.resize(words, max(after, 0))])
    lines = np.pad(lines, (before, max(after, 0)), constant_values=-1)
    drawn, bands = 0, PANEL_WINDOWS // BAND_CENTERS
    for panel in range(count):
        firsts = BAND_CENTERS * (panel + count * np.arange(bands))[:, None]
        centers = (firsts + margin + np.arange(BAND_CENTERS)).ravel()
        targets = (firsts + np.arange(weights.shape[1])).ravel()
        is_pair = (lines[centers, None] == lines[targets]) & (lines[targets] >= 0)
        own = np.kron(np.eye(bands), weights) * is_pair
        negatives = shared_negatives_for(own.sum() / PANEL_WINDOWS, sampling.negatives)
        draws = range(drawn, drawn := drawn + negatives)
        chosen = np.array([draw_negative(sampling, random_bits(key, k)) for k in draws])
        yield BandPanel(words[centers], words[targets], own, chosen)


def update_band_panel(
    input_table: Reals, output_table: Reals, panel: BandPanel, negatives_per_pair: int, rate: float
) -> Tally:
    """Takes all gradients at one point (g is -weight * dloss/dscore), and then moves the rows."""
    output_ids, count = np.append(panel.targets, panel.negatives), len(panel.negatives)
    inputs, outputs = input_table[panel.inputs], output_table[output_ids]
    shares = panel.weights.sum(axis=1, keepdims=True) * negatives_per_pair / count
    weights = np.hstack([panel.weights, shares.repeat(count, axis=1)])
    signs = np.append(np.ones(len(panel.targets)), -np.ones(count))
    losses, g = (weights * x for x in negative_sampling(inputs @ outputs.T, signs))

    output_loads, limit = row_sums(output_ids, abs(g).sum(axis=0)), MAX_RATE_TIMES_LOAD
    if rate * output_loads.max() > limit:
        longest = np.square(np.vstack([inputs, outputs])).sum(axis=1).max()
        limit *= SHORT_ROW / max(longest, SHORT_ROW)
    input_rates = np.minimum(rate, limit / row_sums(panel.inputs, abs(g).sum(axis=1)))
    output_rates = np.minimum(rate, limit / output_loads)
    np.add.at(input_table, panel.inputs, input_rates[:, None] * g @ outputs)
    np.add.at(output_table, output_ids, output_rates[:, None] * g.T @ inputs)
    return Tally(losses.sum(), panel.weights.sum())
