"""Tables whose rows become float32 only as they are read, so that no large copy is made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mindvec.io.checked_array import CheckedArray
from mindvec.kernels.layout import Floats

_VALUES_AT_ONCE = 1 << 17  # as float32, they stay in a core's own cache


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """Row i is `values[i] * scales[i]`. Indexing by rows gives a float32 array."""

    values: NDArray[Any]  # possibly a CheckedArray; int8, float16 or float32
    scales: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Floats:
        return np.asarray(self.values[rows] * self.scales[rows][..., None], np.float32)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


Table = Floats | ScaledRows
"""A large table of a model file is a CheckedArray, which stands in for its Floats."""


def as_table(rows: Any) -> Table:
    """Converts rows to float32, but leaves a stored table unread."""
    if isinstance(rows, CheckedArray) and rows.dtype == np.float32:
        return cast(Floats, rows)
    return rows if isinstance(rows, ScaledRows) else np.ascontiguousarray(rows, np.float32)


def row_chunks(table: Table, values_at_once: int = _VALUES_AT_ONCE) -> Iterator[slice]:
    """Yields slices of whole rows, each with about `values_at_once` values."""
    size = values_at_once // max(table.shape[1], 1) + 1
    return (slice(first, first + size) for first in range(0, len(table), size))


def top_of(table: Table, count: int | None) -> Table:
    """Returns the first `count` rows, without copying them."""
    if isinstance(table, ScaledRows):
        return ScaledRows(_top(table.values, count), _top(table.scales, count))
    return _top(table, count)


def _top(array: Any, count: int | None) -> NDArray[Any]:
    top = array.top(count) if isinstance(array, CheckedArray) else array[:count]
    return cast(NDArray[Any], top)


def quantized(table: Table, dtype: str) -> ScaledRows:
    """Rounds to int8 or float16. Each row is scaled so that its largest value becomes 127."""
    if isinstance(table, ScaledRows) and table.values.dtype == dtype:
        return table
    values, scales = np.empty(table.shape, dtype), np.empty(len(table), np.float32)
    for chunk in row_chunks(table):
        scales[chunk] = np.abs(table[chunk]).max(axis=1) / 127
        rows = table[chunk] / np.where(scales[chunk] > 0, scales[chunk], 1)[:, None]
        values[chunk] = np.rint(rows).clip(-127, 127) if dtype == "int8" else rows
    return ScaledRows(values, scales)


def with_means(table: Table, groups: Sequence[NDArray[Any]]) -> Table:
    """Returns the table, in its own number format, with a further row for each group's mean."""
    means = np.array([table[rows].mean(axis=0) for rows in groups], np.float32)
    if not isinstance(table, ScaledRows):
        return np.asarray(np.concatenate([table, means]))
    added = quantized(means, table.values.dtype.name)
    return ScaledRows(
        np.concatenate([table.values, added.values]), np.concatenate([table.scales, added.scales])
    )


def unit_table(table: Table) -> ScaledRows:
    """Like `unit_rows`, but shares the table's values and keeps only a number for each row."""
    values = table.values if isinstance(table, ScaledRows) else table
    lengths = np.empty(len(values), np.float32)
    for chunk in row_chunks(values):
        rows = _as_floats(values[chunk])
        lengths[chunk] = np.sqrt(np.einsum("wd,wd->w", rows, rows))
    return ScaledRows(values, np.asarray(1 / np.where(lengths > 0, lengths, 1), np.float32))


def zero_rows(table: Table) -> NDArray[np.bool_]:
    return np.concatenate([~table[chunk].any(axis=1) for chunk in row_chunks(table)])


def products(queries: Floats, table: Table) -> Floats:
    """Returns `queries @ table.T`."""
    if not isinstance(table, ScaledRows):
        return queries @ table.T
    if table.values.dtype == np.float32:
        scores = queries @ table.values.T
    else:
        scores = np.empty((len(queries), len(table)), np.float32)
        for chunk in row_chunks(table):
            np.matmul(queries, _as_floats(table.values[chunk]).T, out=scores[:, chunk])
    scores *= np.asarray(table.scales)
    return np.asarray(scores)


def _as_floats(values: NDArray[Any]) -> Floats:
    if values.dtype != np.float16:
        return np.asarray(values, np.float32)
    # numpy converts float16 one value at a time. Moving the bits of finite values is far faster:
    # the sign stays on top, and the factor corrects the exponent's bias from 15 to 127.
    bits = values.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~0x70000000
    floats = bits.view(np.float32)
    floats *= np.float32(2.0**112)
    return floats
