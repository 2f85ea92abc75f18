"""A set of cells. A cell is a pair of a history and an item, among a batch of histories."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import NO_WORD
from mindvec.recommend.sparse_rows import Places


class CellSet:
    """Numbers the distinct ones of some cells, which come in the order of their histories.

    This is Briggs and Torczon's sparse set. Its table has a place for every possible cell, but is
    never cleared or scanned, so no step takes time in proportion to the catalogue.
    """

    def __init__(self, histories: Places, items: Places, shape: tuple[int, int]) -> None:
        """`shape` has the numbers of histories and of items."""
        self._size, self._stride = shape[0], shape[1] + 1  # with a spare item, for NO_WORD
        keys, places = histories * self._stride + items, np.arange(len(items), dtype=np.int32)
        self._table = np.empty(self._size * self._stride, np.int32)
        self._table[keys] = places  # one copy of each cell wins
        (winners,) = (self._table.take(keys) == places).nonzero()
        self.histories, self.items, distinct = histories[winners], items[winners], keys[winners]
        self._table[distinct] = places[: len(winners)]
        self._numbers = self._table.take(keys).astype(np.int64)
        self._keys = np.concatenate([distinct, [-2]])  # no key is -2

    def sums(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Sums rows of values, [rows, given cells], by cell. A further column has zeros."""
        sums = np.empty((len(values), len(self._keys)), np.float32)
        for row, own in enumerate(values):
            sums[row] = np.bincount(self._numbers, own, len(self._keys))
        return sums

    def find(self, histories: Places, items: Places) -> Places:
        """Returns each cell's number, or -1 if the set lacks the cell."""
        keys = histories * self._stride + items
        numbers = self._table.take(keys)
        return np.where(self._keys.take(numbers, mode="clip") == keys, numbers, np.int64(-1))

    def strongest(self, values: NDArray[np.float32], count: int) -> Places:
        """Lists each history's items with the highest values above 0, padded with NO_WORD.

        Ties go by row. The lists are in no order.
        """
        # The bits of floats that are not negative sort as the floats do.
        codes = values.view(np.int32).astype(np.int64) << 32 | self._stride - self.items
        if self._size == 1:
            lists = codes[None]
        else:
            lengths = np.bincount(self.histories, minlength=self._size)
            lists = np.zeros((self._size, lengths.max()), np.int64)
            lists[np.arange(lists.shape[1]) < lengths[:, None]] = codes
        if count < lists.shape[1]:
            lists.partition(-count, axis=1)
            lists = lists[:, -count:]
        return np.where(lists >> 32, self._stride - (lists & 0xFFFFFFFF), NO_WORD)
