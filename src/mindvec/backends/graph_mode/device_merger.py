"""Merges the ranks' tables on their devices, by the rules of distributed/merging.py."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from mindspore import nn, ops
from mindspore.mint import distributed

from mindvec.distributed.merging import Due
from mindvec.distributed.ranks import Ranks

# Each size of message is compiled once for each table, so there are few. The largest is 64 MB.
_MESSAGE_FLOATS = 1 << 24, 1 << 21, 1 << 18


class _RowCell(nn.Cell):
    """Works on a fixed number of neighbouring rows from `start` on, of which only some need be due.

    `is_due` is a boolean [size, 1].
    """

    def __init__(
        self, table: ms.Parameter, agreed: ms.Parameter, size: int, ranks: int, boost: float
    ) -> None:
        super().__init__(auto_prefix=False)
        self.table, self.agreed = table, agreed
        self.all_reduce = ops.AllReduce() if ranks > 1 else nn.Identity()
        self.offsets = ms.Tensor(np.arange(size, dtype=np.int32))
        self.boost = ms.Tensor(boost, ms.float32)
        self.tiny = ms.Tensor(np.finfo(np.float32).tiny, ms.float32)
        self.row_sum, self.set_rows = ops.ReduceSum(keep_dims=True), ops.ScatterUpdate()

    def read(self, start: ms.Tensor, is_due: ms.Tensor) -> tuple[ms.Tensor, ...]:
        rows = self.offsets + start
        own, agreed = ops.gather(self.table, rows, 0), ops.gather(self.agreed, rows, 0)
        return rows, own, agreed, ops.broadcast_to(is_due, own.shape)

    def message(self, own: ms.Tensor, agreed: ms.Tensor, is_due: ms.Tensor) -> ms.Tensor:
        """The squared lengths travel as a last column, so that there is only one message."""
        change = ops.select(is_due, own, agreed) - agreed
        return ops.concat((change, self.row_sum(change * change, 1)), 1)

    def merged(self, agreed: ms.Tensor, sums: ms.Tensor) -> ms.Tensor:
        size, columns = agreed.shape
        total = ops.Slice()(sums, (0, 0), (size, columns))
        separate = ops.Slice()(sums, (0, columns), (size, 1))
        return agreed + self.shortened(total, self.boost * separate)

    def shortened(self, total: ms.Tensor, limit: ms.Tensor) -> ms.Tensor:
        together = ops.maximum(self.row_sum(total * total, 1), self.tiny)
        return total * (ops.minimum(limit, together) / together)


class MergeRows(_RowCell):
    def construct(self, start: ms.Tensor, is_due: ms.Tensor) -> ms.Tensor:
        rows, own, agreed, is_due = self.read(start, is_due)
        agreed = self.merged(agreed, self.all_reduce(self.message(own, agreed, is_due)))
        self.set_rows(self.agreed, rows, agreed)
        self.set_rows(self.table, rows, ops.select(is_due, agreed, own))
        return start


class SendRows(_RowCell):
    def construct(self, start: ms.Tensor, is_due: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
        """Returns the rows as they are now, and this rank's message."""
        _, own, agreed, is_due = self.read(start, is_due)
        return own, self.message(own, agreed, is_due)


class CatchUpRows(_RowCell):
    def construct(
        self, start: ms.Tensor, is_due: ms.Tensor, sent: ms.Tensor, sums: ms.Tensor
    ) -> ms.Tensor:
        rows, own, agreed, is_due = self.read(start, is_due)
        agreed = self.merged(agreed, sums)
        since, news = own - sent, agreed - sent
        separate = self.row_sum(since * since + news * news, 1)
        caught_up = sent + self.shortened(since + news, separate)
        self.set_rows(self.agreed, rows, agreed)
        self.set_rows(self.table, rows, ops.select(is_due, caught_up, own))
        return start


class _Cells(NamedTuple):
    """The cells for one size of message. Each is compiled when it is first called."""

    merge: MergeRows
    send: SendRows
    catch_up: CatchUpRows


class DeviceMerger:
    """A Merger on the device, where it keeps a copy of each table as of the last merge."""

    def __init__(self, tables: Mapping[str, ms.Parameter], ranks: Ranks, boost: float) -> None:
        self._has_peers, self.bytes_summed = ranks.size > 1, 0
        self._cells: dict[str, dict[int, _Cells]] = {}
        self._started: list[tuple[Any, CatchUpRows, tuple[ms.Tensor, ...]]] = []
        for name, table in tables.items():
            agreed = ms.Parameter(table.asnumpy().copy(), f"agreed_{name}", requires_grad=False)
            kinds = MergeRows, SendRows, CatchUpRows
            self._cells[name] = {
                size: _Cells._make(kind(table, agreed, size, ranks.size, boost) for kind in kinds)
                for size in message_sizes(*table.shape)
            }

    def merge(self, due: Due) -> None:
        for cells, rows in self._messages(due):
            cells.merge(*rows)

    def start(self, due: Due) -> None:
        """A graph would wait for its own AllReduce. An eager one can run in a stream of its own."""
        for cells, rows in self._messages(due):
            sent, sums = cells.send(*rows)
            summing = distributed.all_reduce(sums, async_op=True) if self._has_peers else None
            self._started.append((summing, cells.catch_up, (*rows, sent, sums)))

    def finish(self) -> None:
        for summing, catch_up, arguments in self._started:
            if summing:
                summing.wait()
            catch_up(*arguments)
        self._started.clear()

    def _messages(self, due: Due) -> Iterator[tuple[_Cells, tuple[ms.Tensor, ms.Tensor]]]:
        """Yields each message's cells, with their arguments `start` and `is_due`."""
        for name, count in due.items():
            cells = self._cells[name]
            for first, size in messages(count, list(cells)):
                rows, columns = cells[size].merge.table.shape
                start = min(first, rows - size)  # a message never reaches beyond the table
                is_due = np.zeros((size, 1), bool)
                is_due[first - start : count - start] = True
                self.bytes_summed += 4 * size * (columns + 1)
                yield cells[size], (ms.Tensor(start, ms.int32), ms.Tensor(is_due))


def message_sizes(rows: int, columns: int) -> list[int]:
    """Returns the numbers of rows that a table's messages may have, from the largest down."""
    return sorted({min(rows, max(1, n // columns)) for n in _MESSAGE_FLOATS}, reverse=True)


def messages(count: int, sizes: list[int]) -> Iterator[tuple[int, int]]:
    """Yields each message's first due row and its size, which is the largest that is half used."""
    first = 0
    while first < count:
        size = next((size for size in sizes if size <= 2 * (count - first)), sizes[-1])
        yield first, size
        first += size
