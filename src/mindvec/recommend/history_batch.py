"""Several histories as flat arrays, and the sparse sums over them.

A *cell* is a pair of a history and an item. No step here takes time in proportion to the catalogue,
beyond clearing an array.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import NO_WORD, Floats, Ids
from mindvec.recommend.sparse_rows import Places, places_in_rows

# Each column weighs a history's items, newest first, for one of the blend's DECAYS.
_AGES = np.arange(50)
_DECAYS = np.array([_AGES == 0, 0.6**_AGES * (_AGES < 8), 0.95**_AGES], np.float32).T
_SUMS_OF_DECAYS = _DECAYS.cumsum(axis=0)
_JUST_SEEN = np.append(0.8**_AGES, 0)

Mask = NDArray[np.bool_]


class Cells(NamedTuple):
    """Values of some cells, in the order of their histories."""

    histories: Places
    items: NDArray[Any]
    values: NDArray[Any]

    def where(self, is_kept: Mask) -> Cells:
        places = np.flatnonzero(is_kept)
        return Cells(self.histories[places], self.items[places], self.values[places])


class HistoryBatch:
    """Histories hold rows below `items`, oldest first. Lists of items are padded with NO_WORD."""

    def __init__(self, histories: Sequence[Ids], items: int) -> None:
        self.size, self._items = len(histories), items
        self.lengths = np.array(list(map(len, histories)))
        self.newest = np.array([own[-1] if len(own) else NO_WORD for own in histories])
        owners, ages = np.arange(self.size).repeat(self.lengths), places_in_rows(self.lengths)
        events = Cells(owners, np.concatenate([own[::-1] for own in histories]), ages)

        # The last events, with their weights in each of the three means.
        last = events.where(ages < len(_AGES))
        sums = _SUMS_OF_DECAYS[np.minimum(self.lengths, len(_AGES)) - 1]
        self.last, self._ages = (
            last._replace(values=_DECAYS[last.values] / sums[last.histories]),
            last.values,
        )

        # The distinct items, with how often and how recently the history holds them.
        recency = _JUST_SEEN[np.minimum(ages, len(_AGES))]
        self.seen = self.summed(events._replace(values=recency), np.ones(len(ages)))
        self._places_of_seen = self._places(self.seen.histories, self.seen.items)

    def last_as_lists(self) -> tuple[Ids, Floats]:
        """Returns the last items, [histories, ages], and their weights, [histories, 3, ages]."""
        shape = self.size, self._ages.max(initial=0) + 1
        items, weights = np.zeros(shape, np.int32), np.zeros((*shape, 3), np.float32)
        own = self.last.histories, self._ages
        items[own], weights[own] = self.last.items, self.last.values
        return items, weights.transpose(0, 2, 1)

    def place_in_seen(self, histories: Places, items: NDArray[Any]) -> Ids:
        """Returns each cell's place in `seen`, from 1, or 0 if the history lacks the item."""
        return np.asarray(self._places_of_seen[self._keys(histories, items)])

    def summed(self, cells: Cells, further: NDArray[Any] | None = None) -> Cells:
        """Returns the distinct cells with the sums of their values, and of any `further` values."""
        keys, places = self._keys(cells.histories, cells.items), np.arange(len(cells.items))
        table = np.empty(self.size * (self._items + 1), np.int32)
        table[keys] = places  # one copy of each cell wins, and stands for the others
        winners = table[keys]
        sums = np.bincount(winners, cells.values, len(keys))
        if further is not None:
            sums = np.column_stack([sums, np.bincount(winners, further, len(keys))])
        return cells._replace(values=sums).where(winners == places)

    def strongest(self, cells: Cells, count: int) -> Places:
        """Lists each history's items with the highest of these positive values. Ties go by row."""
        lengths = np.bincount(cells.histories, minlength=self.size)
        # The bits of positive floats sort as the floats do.
        codes = cells.values.astype(np.float32).view(np.int32).astype(np.int64) << 32
        padded = np.zeros((self.size, lengths.max()), np.int64)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = codes | self._items - cells.items
        if count < padded.shape[1]:
            padded = np.partition(padded, -count, axis=1)[:, -count:]
        return np.where(padded > 0, self._items - (padded & 0xFFFFFFFF), NO_WORD)

    def find(self, cells: Cells, lists: Places) -> tuple[Places, Ids]:
        """Returns which of the cells the lists hold, and their places in the flattened lists."""
        table = self._places(np.arange(self.size)[:, None], lists)
        places = table[self._keys(cells.histories, cells.items)]
        found = np.flatnonzero(places)
        return found, places[found] - 1

    def _places(self, histories: Places, items: NDArray[Any]) -> Ids:
        table = np.zeros(self.size * (self._items + 1), np.int32)
        table[self._keys(histories, items).reshape(-1)] = np.arange(1, items.size + 1)
        return table

    def _keys(self, histories: Places, items: NDArray[Any]) -> Places:
        """Each history has a spare key, for NO_WORD."""
        return np.asarray(histories * (self._items + 1) + items + 1)
