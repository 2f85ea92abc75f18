"""The tables of a SkipGram cell: MindSpore Parameters, on any device."""

from __future__ import annotations

from mindvec.backends.graph_mode.device_merger import DeviceMerger
from mindvec.backends.tables import Tables
from mindvec.distributed.merging import Merger
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats
from mindvec.model.skipgram import SkipGram


class ParameterTables(Tables):
    """On the host a Parameter's own memory is used. A device exchanges whole tables.

    A Parameter is never sliced: under numpy 2 that makes MindSpore print a false ImportError.
    """

    def __init__(self, model: SkipGram, on_host: bool) -> None:
        super().__init__(model.layouts, model.emb_size)
        self._model, self._on_host = model, on_host

    def read(self, name: str, rows: slice) -> Floats:
        values: Floats = getattr(self._model, name).asnumpy()[rows]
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
            whole = table.asnumpy().copy()
            whole[rows] = values
            self._model.set_table(name, whole)

    def merger(self, ranks: Ranks, boost: float) -> Merger:
        if self._on_host:  # where AllReduce is so slow that packing the values pays
            return super().merger(ranks, boost)
        tables = {name: getattr(self._model, name) for name in self._model.table_names}
        return DeviceMerger(tables, ranks, boost)
