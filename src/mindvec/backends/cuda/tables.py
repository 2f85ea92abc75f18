"""Tables in the memory of a GPU. The host keeps no copy of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mindvec.backends.cuda.binding import GpuModel
from mindvec.backends.tables import Tables
from mindvec.kernels.layout import Floats
from mindvec.model.table_layout import TableLayout, row_chunks


class GpuTables(Tables):
    def __init__(self, layouts: Sequence[TableLayout], dimensions: int, gpu: GpuModel) -> None:
        super().__init__(layouts, dimensions)
        self._gpu = gpu
        self._untrained = {
            name: np.zeros((rows - gpu.words, dimensions), np.float32)
            for name, rows, _ in layouts
            if name != "subword_table"
        }  # the rows of earlier words that the text lacks, for which the GPU has no room
        for name, rows, _ in layouts:
            self.write(name, slice(0, rows), np.broadcast_to(np.float32(0), (rows, dimensions)))

    def read_into(self, name: str, rows: slice, out: Floats) -> None:
        count, untrained = self._split(name, rows)
        out[count:] = untrained
        out = out[:count]
        for chunk in row_chunks(*out.shape):
            padded = np.empty((len(out[chunk]), self._gpu.shape.columns), np.float32)
            self._gpu.read_rows(name, rows.start + chunk.start, padded)
            out[chunk] = padded[:, : self.dimensions]

    def write(self, name: str, rows: slice, values: Floats) -> None:
        count, untrained = self._split(name, rows)
        untrained[:], values = values[count:], values[:count]
        for chunk in row_chunks(*values.shape):
            padded = np.zeros((len(values[chunk]), self._gpu.shape.columns), np.float32)
            padded[:, : self.dimensions] = values[chunk]
            self._gpu.write_rows(name, rows.start + chunk.start, padded)

    def _split(self, name: str, rows: slice) -> tuple[int, Floats]:
        """Returns how many of the rows are on the GPU, and a view of the others."""
        if name not in self._untrained:
            return rows.stop - rows.start, np.zeros((0, self.dimensions), np.float32)
        first, end = (max(row - self._gpu.words, 0) for row in (rows.start, rows.stop))
        return rows.stop - rows.start - (end - first), self._untrained[name][first:end]
