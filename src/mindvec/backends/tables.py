"""A model's tables, wherever they live and whatever their number format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from mindvec.distributed.merging import merged_change
from mindvec.distributed.packing import values_per_float
from mindvec.distributed.ranks import MESSAGE_FLOATS, Ranks
from mindvec.kernels.layout import Floats
from mindvec.model.table_layout import TableLayout, random_rows

Merger = Callable[[Mapping[str, int]], None]
"""Merges the ranks' changes to each named table's first rows, given their number."""


class Tables(ABC):
    """Rows go in and out as float32, without the spare columns that a kernel may need."""

    def __init__(self, layouts: Sequence[TableLayout], dimensions: int) -> None:
        self.layouts, self.dimensions = layouts, dimensions
        self._last_merged: dict[str, Floats] = {}

    @abstractmethod
    def read_into(self, name: str, rows: slice, out: Floats) -> None:
        """Copies rows of the table that is being trained into `out`."""

    @abstractmethod
    def write(self, name: str, rows: slice, values: Floats) -> None:
        """Copies float32 rows into the table that is being trained."""

    def read(self, name: str, rows: slice) -> Floats:
        """Returns rows, which may be a view that the next step changes."""
        out = np.empty((rows.stop - rows.start, self.dimensions), np.float32)
        self.read_into(name, rows, out)
        return out

    def round_in_place(self, values: Floats) -> None:  # noqa: B027
        """Rounds values as `write` would."""

    def randomize(self, seed: int) -> None:
        """Gives tables of zeros their starting values."""
        for name, rows, values in random_rows(self.layouts, self.dimensions, seed):
            self.write(name, rows, values)

    def snapshot(self, copies: dict[str, Floats] | None = None) -> dict[str, Floats]:
        """Returns all tables, which may be views. With `copies`, it copies into those arrays."""
        if copies is None:
            return {name: self.read(name, slice(0, rows)) for name, rows, _ in self.layouts}
        for name, rows, _ in self.layouts:
            if name not in copies:
                copies[name] = np.empty((rows, self.dimensions), np.float32)
            self.read_into(name, slice(0, rows), copies[name])
        return dict(copies)

    def merger(self, ranks: Ranks, boost: float) -> Merger:
        """Returns a Merger that works on the host. Call it while all ranks' tables are equal."""
        self.start_merging()
        packed = values_per_float(ranks.size)
        combine = partial(merged_change, ranks=ranks, boost=boost, rounded=packed > 1)
        most = max(1, MESSAGE_FLOATS * packed // self.dimensions)
        return partial(self.merge, combine=combine, most=most)

    def start_merging(self) -> None:
        """Remembers the tables as all ranks now have them."""
        self.snapshot(self._last_merged)

    def merge(self, due: Mapping[str, int], combine: Callable[[Floats], Floats], most: int) -> None:
        """Replaces the change since the last merge with what `combine` makes of all ranks' changes.

        `due` counts each table's first rows. They are laid end to end, since each message between
        ranks has a delay, and `combine` gets `most` rows at a time.
        """
        ends = np.cumsum(list(due.values())).tolist()
        buffer = np.empty((min(most, ends[-1]), self.dimensions), np.float32)
        for first in range(0, ends[-1], most):
            change, parts = buffer[: ends[-1] - first], []
            for (name, count), end in zip(due.items(), ends, strict=True):
                start = end - count
                if (low := max(start, first)) < (high := min(end, first + most)):
                    parts.append(
                        (name, slice(low - start, high - start), slice(low - first, high - first))
                    )
            for name, rows, places in parts:
                np.subtract(
                    self.read(name, rows), self._last_merged[name][rows], out=change[places]
                )
            merged = combine(change)
            for name, rows, places in parts:
                agreed = self._last_merged[name][rows]
                agreed += merged[places]
                self.round_in_place(agreed)  # or the rounding would count as the next change
                self.write(name, rows, agreed)
