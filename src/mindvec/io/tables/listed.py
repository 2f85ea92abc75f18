"""A table of Python's own rows, which are all dicts or all sequences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mindvec.errors import InputError
from mindvec.io.tables.blocks import Row
from mindvec.io.tables.part import SAMPLE_ROWS, Part


class ListedPart(Part):
    """The first row says what the columns are."""

    unit = "row"

    def __init__(self, name: str, rows: Any) -> None:
        super().__init__(name)
        is_rows = isinstance(rows, Iterable) and not isinstance(rows, Mapping | bytes)
        self._rows = list(rows) if is_rows else []
        if not self._rows:
            raise InputError(f"{name} must have rows, each of them a tuple or a dict")
        first = self._rows[0]
        self._keys = list(first) if isinstance(first, Mapping) else None
        self.names = self._keys and list(map(str, self._keys))
        self.width = len(first) if hasattr(first, "__len__") else 0
        top = enumerate(self._rows[:SAMPLE_ROWS], 1)
        self.sample = [Row(number, self._cells(number, row)) for number, row in top]

    def rows(self, columns: Sequence[int]) -> Iterator[Row]:
        for number, row in enumerate(self._rows, 1):
            cells = self._cells(number, row)
            yield Row(number, [cells[at] for at in columns])

    def _cells(self, number: int, row: Any) -> list[Any]:
        if self._keys and isinstance(row, Mapping):
            return list(map(row.get, self._keys))
        if self._keys or not isinstance(row, list | tuple | np.ndarray) or len(row) != self.width:
            raise self.error(number, "the rows must all be dicts, or tuples of one length")
        return list(row)
