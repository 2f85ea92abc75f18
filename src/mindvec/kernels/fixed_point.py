"""Tables of 16-bit fixed-point values, on which the CPU kernel is fastest."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats, padded_columns, zero_table

Shorts = NDArray[np.int16]

_LIMITS = np.iinfo(np.int16)
_VALUES_AT_ONCE = 1 << 16  # which stay in cache


def one_for(inputs_are_means: bool) -> int:
    """What stands for 1. With 4096, values are within 8 of zero, in steps of 0.00024.

    Rows that are only ever used in a mean grow larger, so they get twice the range.
    """
    return 2048 if inputs_are_means else 4096


def fixed_table(rows: int, dimensions: int) -> Shorts:
    """Zeros, in rows of whole cache lines."""
    return zero_table(rows, padded_columns(-(-dimensions // 2))).view(np.int16)


def round_into(table: Shorts, values: Floats, one: int) -> None:
    """Fills the table's first rows and columns with the nearest that it can hold."""
    step = max(1, _VALUES_AT_ONCE // values.shape[1])
    for first in range(0, len(values), step):
        part = values[first : first + step] * np.float32(one)
        np.clip(np.rint(part, out=part), _LIMITS.min, _LIMITS.max, out=part)
        table[first : first + len(part), : part.shape[1]] = part


def widen_into(values: Floats, table: Shorts, one: int) -> None:
    """The reverse, which is exact."""
    np.multiply(table[: len(values), : values.shape[1]], np.float32(1 / one), out=values)
