"""Tables of 16-bit fixed-point values, on which the CPU kernel is fastest."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats, padded_columns, zero_table

Shorts = NDArray[np.int16]

_LIMITS = np.iinfo(np.int16)
_VALUES_AT_ONCE = 1 << 16  # which stay in cache


def fixed_point_scale(inputs_are_means: bool) -> int:
    """What stands for 1. With 4096, values are within 8 of zero, in steps of 0.00024.

    Rows that are only ever used in a mean grow larger, so they get twice the range.
    """
    return 2048 if inputs_are_means else 4096


def fixed_table(rows: int, dimensions: int) -> Shorts:
    """Zeros, in rows of whole cache lines."""
    return zero_table(rows, padded_columns(-(-dimensions // 2))).view(np.int16)


def round_into(table: Shorts, values: Floats, one: int) -> None:
    """Fills the table's first rows and columns with the nearest that it can hold."""
    for rows, steps in _nearest_steps(values, one):
        table[rows, : steps.shape[1]] = steps


def round_in_place(values: Floats, one: int) -> None:
    """To the nearest that a table can hold."""
    for rows, steps in _nearest_steps(values, one):
        np.multiply(steps, np.float32(1 / one), out=values[rows])


def widen_into(values: Floats, table: Shorts, one: int) -> None:
    """The reverse of `round_into`, which is exact."""
    np.multiply(table[: len(values), : values.shape[1]], np.float32(1 / one), out=values)


def _nearest_steps(values: Floats, one: int) -> Iterator[tuple[slice, Floats]]:
    height = max(1, _VALUES_AT_ONCE // values.shape[1])
    for first in range(0, len(values), height):
        steps = values[first : first + height] * np.float32(one)
        np.clip(np.rint(steps, out=steps), _LIMITS.min, _LIMITS.max, out=steps)
        yield slice(first, first + len(steps)), steps
