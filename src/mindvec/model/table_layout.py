"""Which tables a model has, and the values that they start with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mindvec.kernels.layout import Floats
from mindvec.settings.losses import LOSSES

if TYPE_CHECKING:  # the benchmark of the bare kernels runs without pydantic
    from mindvec.settings.declarations import Settings


class TableLayout(NamedTuple):
    name: str
    rows: int
    bound: float  # its values start uniform within this distance of zero


def table_layouts(
    words: int,
    dimensions: int,
    subwords: int = 0,
    unit_rows: bool = False,
    wide_start: bool = False,
    random_outputs: bool = False,
    joint: bool = False,
    outputs: bool = True,
) -> list[TableLayout]:
    """Lists a model's tables. The arguments are those of `SkipGram`."""
    bound = (0.5 / dimensions) ** 0.5 if wide_start else 1 / dimensions
    bound = (3 / dimensions) ** 0.5 if unit_rows else bound
    return [
        TableLayout("input_table", words, bound),
        *[TableLayout("output_table", words, bound * (unit_rows or random_outputs))] * outputs,
        *([TableLayout("subword_table", subwords, bound)] if subwords else []),
        *([TableLayout("cbow_table", words, 0)] if joint else []),
    ]


def table_options(spec: Settings) -> dict[str, Any]:
    """Returns those arguments of `table_layouts` that follow from the settings."""
    return {
        "unit_rows": LOSSES[spec.loss].is_ranking or bool(spec.teacher or spec.pairs),
        # In fixed point the first updates would round to nothing, and a mean of rows is short.
        "wide_start": spec.fixed_point or spec.inputs_are_means,
        # A mean of hundreds of rows is too short to move output rows away from zero.
        "random_outputs": spec.subwords and spec.model == "cbow",
        "joint": spec.model == "joint",
        "outputs": not spec.pairs,  # whose queries and answers share their rows
    }


class RandomChunk(NamedTuple):
    """Rows that start at random. All tables draw from one stream, which a chunk enters midway."""

    table: TableLayout
    rows: slice
    drawn_before: int

    def values(self, dimensions: int, seed: int) -> Floats:
        # A step of the generator gives two floats.
        generator = np.random.Generator(np.random.PCG64(seed).advance(self.drawn_before // 2))
        generator.random(self.drawn_before % 2, np.float32)
        values = generator.random((self.rows.stop - self.rows.start, dimensions), np.float32)
        values *= 2
        values -= 1
        values *= self.table.bound
        return values


def random_chunks(layouts: Sequence[TableLayout], dimensions: int) -> Iterator[RandomChunk]:
    drawn = 0
    for table in layouts:
        for rows in row_chunks(table.rows if table.bound else 0, dimensions):
            yield RandomChunk(table, rows, drawn)
            drawn += (rows.stop - rows.start) * dimensions


def random_rows(
    layouts: Sequence[TableLayout], dimensions: int, seed: int
) -> Iterator[tuple[str, slice, Floats]]:
    """Yields the rows that do not start at zero, in chunks, so that no second table is needed."""
    for chunk in random_chunks(layouts, dimensions):
        yield chunk.table.name, chunk.rows, chunk.values(dimensions, seed)


def row_chunks(height: int, dimensions: int, values: int = 2**18) -> list[slice]:
    """Cuts a table's rows into slices of about this many values, by default a megabyte."""
    size = max(1, values // dimensions)
    return [slice(first, min(first + size, height)) for first in range(0, height, size)]
