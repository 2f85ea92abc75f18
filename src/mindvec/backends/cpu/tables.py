"""Tables in host memory, of float32 or of int16, which the CPU kernel trains in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.backends.tables import Tables
from mindvec.kernels.layout import Floats, padded_columns, release_table, zero_table
from mindvec.kernels.parallel import parallel_for
from mindvec.model.table_layout import RandomChunk, TableLayout, random_chunks, row_chunks

_INT16 = np.iinfo(np.int16)
_VALUES_PER_THREAD = 1 << 21  # several huge pages, so that threads seldom fault in the same one


def fixed_point_scale(averages_rows: bool) -> int:
    """Returns the int16 value that represents 1.0.

    With 4096, values are within 8 of zero, in steps of 0.00024. Rows that are only ever used in a
    mean grow larger, so they get twice the range.
    """
    return 2048 if averages_rows else 4096


class _HostTables(Tables):
    arrays: dict[str, Floats]

    def release(self) -> None:
        """Gives the tables' memory back to the system, although MindSpore still refers to it."""
        for table in self.arrays.values():
            release_table(table)

    def randomize(self, seed: int) -> None:
        def fill(chunk: RandomChunk) -> None:
            self.write(chunk.table.name, chunk.rows, chunk.values(self.dimensions, seed))

        parallel_for(fill, random_chunks(self.layouts, self.dimensions))


class FloatTables(_HostTables):
    scale = 0  # tells the kernel that the tables hold floats

    def __init__(self, layouts: Sequence[TableLayout], dimensions: int) -> None:
        super().__init__(layouts, dimensions)
        columns = padded_columns(dimensions)
        self.arrays = {name: zero_table(rows, columns) for name, rows, _ in layouts}

    def read(self, name: str, rows: slice) -> Floats:
        return self.arrays[name][rows, : self.dimensions]

    def read_into(self, name: str, rows: slice, out: Floats) -> None:
        out[:] = self.read(name, rows)

    def write(self, name: str, rows: slice, values: Floats) -> None:
        self.arrays[name][rows, : self.dimensions] = values


class Int16Tables(_HostTables):
    """Fixed point. In `arrays`, as for the kernel, each float32 holds two int16 values."""

    def __init__(self, layouts: Sequence[TableLayout], dimensions: int, scale: int) -> None:
        super().__init__(layouts, dimensions)
        self.scale, columns = scale, padded_columns(-(-dimensions // 2))
        self.arrays = {name: zero_table(rows, columns) for name, rows, _ in layouts}

    def read_into(self, name: str, rows: slice, out: Floats) -> None:
        integers, step = self._integers(name)[rows], np.float32(1 / self.scale)
        if out.size <= _VALUES_PER_THREAD:
            np.multiply(integers, step, out=out)
            return
        parts = row_chunks(len(out), self.dimensions, _VALUES_PER_THREAD)
        parallel_for(lambda part: np.multiply(integers[part], step, out=out[part]), parts)

    def write(self, name: str, rows: slice, values: Floats) -> None:
        for chunk in row_chunks(*values.shape):
            self._integers(name)[rows][chunk] = self._nearest_integers(values[chunk])

    def stored(self, name: str, rows: slice) -> NDArray[np.int16]:
        return self._integers(name)[rows]

    def store(self, name: str, rows: slice, values: NDArray[np.int16]) -> None:
        self._integers(name)[rows] = values

    def _integers(self, name: str) -> NDArray[Any]:
        return self.arrays[name].view(np.int16)[:, : self.dimensions]

    def _nearest_integers(self, values: Floats) -> Floats:
        scaled = values * np.float32(self.scale)
        return np.clip(np.rint(scaled, out=scaled), _INT16.min, _INT16.max, out=scaled)
