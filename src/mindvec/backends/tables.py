"""A model's tables, wherever they live and whatever their number format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from mindvec.backends.host_merger import HostMerger
from mindvec.distributed.merging import Merger
from mindvec.distributed.packing import StoredRows
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats
from mindvec.model.table_layout import TableLayout, random_rows


class Tables(ABC):
    """Rows go in and out as float32, without the spare columns that a kernel may need."""

    def __init__(self, layouts: Sequence[TableLayout], dimensions: int) -> None:
        self.layouts, self.dimensions = layouts, dimensions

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

    def stored(self, name: str, rows: slice) -> StoredRows:
        """Like `read`, in the table's own number format."""
        return self.read(name, rows)

    def store(self, name: str, rows: slice, values: StoredRows) -> None:
        """Like `write`, in the table's own number format."""
        self.write(name, rows, values)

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
        return HostMerger(self, {name: rows for name, rows, _ in self.layouts}, ranks, boost)
