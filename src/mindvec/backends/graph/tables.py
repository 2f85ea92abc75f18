"""The tables of a SkipGram cell: MindSpore Parameters, on any device."""

from __future__ import annotations

import mindspore as ms

from mindvec.backends.tables import Tables
from mindvec.kernels.layout import Floats
from mindvec.model.skipgram import SkipGram


class ParameterTables(Tables):
    """On the host a Parameter's own memory is used. A device exchanges only the rows asked for."""

    def __init__(self, model: SkipGram, on_host: bool) -> None:
        super().__init__(model.layouts, model.emb_size)
        self._model, self._on_host = model, on_host

    def read(self, name: str, rows: slice) -> Floats:
        table = getattr(self._model, name)
        is_whole = self._on_host or rows.stop - rows.start == table.shape[0]
        values: Floats = table.asnumpy()[rows] if is_whole else table[rows].asnumpy()
        return values

    def read_into(self, name: str, rows: slice, out: Floats) -> None:
        out[:] = self.read(name, rows)

    def write(self, name: str, rows: slice, values: Floats) -> None:
        table = getattr(self._model, name)
        if self._on_host:
            table.asnumpy()[rows] = values
        elif len(values) == table.shape[0]:
            self._model.set_table(name, values)
        else:
            table[rows] = ms.Tensor(values)
