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
        for name, rows, _ in layouts:
            self.write(name, slice(0, rows), np.broadcast_to(np.float32(0), (rows, dimensions)))

    def read_into(self, name: str, rows: slice, out: Floats) -> None:
        for chunk in row_chunks(*out.shape):
            padded = np.empty((len(out[chunk]), self._gpu.shape.columns), np.float32)
            self._gpu.read_rows(name, rows.start + chunk.start, padded)
            out[chunk] = padded[:, : self.dimensions]

    def write(self, name: str, rows: slice, values: Floats) -> None:
        for chunk in row_chunks(*values.shape):
            padded = np.zeros((len(values[chunk]), self._gpu.shape.columns), np.float32)
            padded[:, : self.dimensions] = values[chunk]
            self._gpu.write_rows(name, rows.start + chunk.start, padded)
