"""Which tables a model has, and the values that they start with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mindvec.kernels.layout import Floats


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
) -> list[TableLayout]:
    """The arguments are those of `SkipGram`."""
    bound = (0.5 / dimensions) ** 0.5 if wide_start else 1 / dimensions
    bound = (3 / dimensions) ** 0.5 if unit_rows else bound
    return [
        TableLayout("input_table", words, bound),
        TableLayout("output_table", words, bound * (unit_rows or random_outputs)),
        *([TableLayout("subword_table", subwords, bound)] if subwords else []),
    ]


def random_rows(
    layouts: Sequence[TableLayout], dimensions: int, seed: int
) -> Iterator[tuple[str, slice, Floats]]:
    """Yields the rows that do not start at zero, in chunks, so that no second table is needed."""
    generator = np.random.default_rng(seed)
    for name, height, bound in layouts:
        for rows in row_chunks(height if bound else 0, dimensions):
            uniform = generator.random((rows.stop - rows.start, dimensions), np.float32)
            yield name, rows, (2 * uniform - 1) * bound


def row_chunks(height: int, dimensions: int) -> list[slice]:
    """Cuts a table's rows into slices of about a megabyte."""
    size = max(1, 2**18 // dimensions)
    return [slice(first, min(first + size, height)) for first in range(0, height, size)]
