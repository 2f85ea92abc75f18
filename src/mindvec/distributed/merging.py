"""Ranks train apart on their own blocks, and merge what each has changed after every round."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from numpy.typing import NDArray

from mindvec.data.plan import Plan
from mindvec.distributed.packing import rounded_sum, values_per_float
from mindvec.distributed.ranks import MESSAGE_FLOATS, Ranks
from mindvec.kernels.fixed_point import round_in_place
from mindvec.kernels.layout import Floats
from mindvec.model.skipgram import SkipGram

# A full merge costs as much as training some tens of tokens for each row.
_TOKENS_PER_ROW_PER_FULL_MERGE = 500
_SMALL_TABLE_FLOATS = 1 << 21


class Rule(NamedTuple):
    boost: float  # of the merged change; at 2 or more the merges would swing ever wider
    sightings_per_merge: float  # of a word, over all ranks


def rule_for(engine: str, ranks: int) -> Rule:
    """Tuned at 2, 4 and 8 ranks, by benchmarks/ranks.py.

    The more ranks, the less of the text each has seen, so the more it pays to merge early and to go
    past their mean. The graph engine, whose rates are capped, does best with the rule of eight.
    """
    ranks = min(ranks, 8) if engine == "fused" else 8
    return Rule(min(math.sqrt(ranks / 4), 1.4), max(2048 / ranks**4, 8))


def is_full_merge(counts: NDArray[np.int64], dimensions: int, plan: Plan, rounds_done: int) -> bool:
    """All rows are merged after the last round, and after an epoch if the text since then has paid
    for it, so that the epoch's checkpoint is complete.
    """
    epochs_per_full_merge = -(-_TOKENS_PER_ROW_PER_FULL_MERGE * len(counts) // int(counts.sum()))
    return (
        rounds_done == plan.round_count
        or rounds_done % (epochs_per_full_merge * plan.rounds_per_epoch) == 0
        or len(counts) * dimensions <= _SMALL_TABLE_FLOATS
    )


def rows_due(counts: NDArray[np.int64], plan: Plan, rule: Rule, rounds_done: int) -> int:
    """How many rows, from the most frequent on, are merged. Each is every 1, 2, 4, ... rounds."""
    longest_period = rounds_done & -rounds_done
    return int(
        np.count_nonzero(
            counts * longest_period >= rule.sightings_per_merge * plan.rounds_per_epoch
        )
    )


def merged_change(change: Floats, ranks: Ranks, boost: float, rounded: bool) -> Floats:
    """sum(d) * min(1, boost * sum(|d|^2) / |sum(d)|^2) for each row, over the ranks' changes d.

    With no boost that is their sum where the ranks learned different things, and their mean where
    they learned the same. A plain sum diverges, and a plain mean leaves rare words half trained.
    """
    # Sizes sort as their bits do, and numpy finds the largest integer four times as fast.
    largest = np.abs(change).view(np.int32).max(axis=1).view(np.float32)
    separate, bounds = ranks.sum([_squared_lengths(change), largest])
    total = rounded_sum(change, bounds, ranks) if rounded else ranks.sum(change)
    together = np.maximum(_squared_lengths(total), np.finfo(np.float32).tiny)
    total *= (np.minimum(boost * separate, together) / together)[:, None]
    return total


class Merger:
    """Keeps a copy of the rows as they last stood on every rank.

    With `fixed_one` that copy is rounded as the trained tables are, or the difference would count
    as a change, and a resumed job would not have it.
    """

    def __init__(
        self, model: SkipGram, ranks: Ranks, boost: float, on_host: bool, fixed_one: int = 0
    ) -> None:
        self._ranks, self._boost, self._on_host = ranks, boost, on_host
        self._model, self._fixed_one = model, fixed_one
        self._agreed = {name: self._rounded(table.copy()) for name, table in model.tables().items()}
        self._digits = values_per_float(ranks.size) if on_host else 1  # cards' links are fast
        rows = max(1, MESSAGE_FLOATS * self._digits // model.emb_size)
        self._change = np.empty((rows, model.emb_size), np.float32)

    def merge(self, due: dict[str, int]) -> None:
        """The first rows of each table. They travel together, since each message has a delay."""
        # On the host the parameters' own memory is written; a card gets only the rows due.
        tables: dict[str, Any] = (
            self._model.tables() if self._on_host else {n: getattr(self._model, n) for n in due}
        )
        for parts in _in_pieces(due, len(self._change)):
            for name, rows, places in parts:
                own = tables[name][rows] if self._on_host else tables[name][rows].asnumpy()
                np.subtract(own, self._agreed[name][rows], out=self._change[places])
            change = self._change[: parts[-1].places.stop]
            merged = merged_change(change, self._ranks, self._boost, self._digits > 1)
            for name, rows, places in parts:
                agreed = self._agreed[name][rows]
                self._rounded(np.add(agreed, merged[places], out=agreed))
                tables[name][rows] = agreed if self._on_host else ms.Tensor(agreed)

    def _rounded(self, rows: Floats) -> Floats:
        if self._fixed_one:
            round_in_place(rows, self._fixed_one)
        return rows


class _Part(NamedTuple):
    table: str
    rows: slice
    places: slice  # in its piece


def _in_pieces(due: dict[str, int], size: int) -> list[list[_Part]]:
    """Lays the tables' rows end to end, and cuts them into pieces of `size`."""
    pieces: list[list[_Part]] = []
    place = 0
    for name, rows in due.items():
        first = 0
        while count := min(rows - first, size - place):
            if not place:
                pieces.append([])
            pieces[-1].append(_Part(name, slice(first, first + count), slice(place, place + count)))
            first, place = first + count, (place + count) % size
    return pieces


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("rd,rd->r", rows, rows))
