"""Merges the ranks' tables on the host, at once or in the background."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import chain
from typing import Protocol

import numpy as np

from mindvec.distributed.merging import Due
from mindvec.distributed.packing import StoredRows, add_merged_changes, catch_up
from mindvec.distributed.ranks import Ranks

_VALUES_AT_ONCE = 1 << 23  # of each table

_Chunk = list[tuple[str, slice]]


class StoredTables(Protocol):
    """The part of `Tables` that merging needs."""

    dimensions: int

    def stored(self, name: str, rows: slice) -> StoredRows: ...

    def store(self, name: str, rows: slice, values: StoredRows) -> None: ...


class HostMerger:
    """A Merger. It keeps the rows that the ranks last agreed on, and those that it has sent."""

    def __init__(self, tables: StoredTables, all_rows: Due, ranks: Ranks, boost: float) -> None:
        self._tables, self._ranks, self._boost = tables, ranks, boost
        self._agreed = {n: tables.stored(n, slice(0, rows)).copy() for n, rows in all_rows.items()}
        self._sent = {name: np.empty_like(rows) for name, rows in self._agreed.items()}
        self._started: tuple[Due, Future[None]] | None = None
        self.bytes_summed = 0

    def merge(self, due: Due) -> None:
        for chunk in self._chunks(due):
            self._agree(chunk, self._tables.stored, self._ranks)
            for name, rows in chunk:
                self._tables.store(name, rows, self._agreed[name][rows])

    def start(self, due: Due) -> None:
        def exchange(ranks: Ranks) -> None:
            for chunk in self._chunks(due):
                self._agree(chunk, lambda name, rows: self._sent[name][rows], ranks)

        for name, rows in chain.from_iterable(self._chunks(due)):
            self._sent[name][rows] = self._tables.stored(name, rows)
        self._started = due, self._ranks.in_background(exchange)

    def finish(self) -> None:
        if not self._started:
            return
        (due, exchange), self._started = self._started, None
        exchange.result()
        for name, rows in chain.from_iterable(self._chunks(due)):
            own = self._tables.stored(name, rows)
            catch_up(own, self._sent[name][rows], self._agreed[name][rows])
            self._tables.store(name, rows, own)

    def _agree(self, chunk: _Chunk, own: Callable[[str, slice], StoredRows], ranks: Ranks) -> None:
        before = ranks.bytes_summed
        parts = [(own(name, rows), self._agreed[name][rows]) for name, rows in chunk]
        add_merged_changes(parts, ranks, self._boost)
        self.bytes_summed += ranks.bytes_summed - before

    def _chunks(self, due: Due) -> Iterator[_Chunk]:
        most = max(_VALUES_AT_ONCE // self._tables.dimensions, 1)
        for first in range(0, max(due.values()), most):
            ends = {name: min(first + most, count) for name, count in due.items()}
            yield [(name, slice(first, end)) for name, end in ends.items() if end > first]
