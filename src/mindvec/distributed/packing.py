"""Merges rows on the host with csrc/merge/changes.cc, several rounded values to a float.

AllReduce is slow there. A float32 holds every whole number up to 2^24, so its sums are exact. It
can therefore carry four signed digits of base 64, three of base 256 or two of base 4096, as long as
no digit's sum outgrows the base.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_float, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats
from mindvec.kernels.library import check, library
from mindvec.kernels.structures import address

StoredRows = NDArray[Any]
"""Rows in a table's own number format, float32 or int16. They may lie apart in memory."""

_BITS_PER_DIGIT = {4: 6, 3: 8, 2: 12, 1: 22}

# Each rank gets about this many steps up to its row's largest value. With 15, rounding changes a
# row by about 5% of its length, which is far below the noise of the gradients that made it.
_FEWEST_STEPS = 15


class _Rows(ctypes.Structure):
    _fields_ = (
        ("values", c_void_p),
        *((name, c_int64) for name in ("count", "columns", "stride", "is_int16")),
    )


def values_per_float(ranks: int) -> int:
    """Returns how many rounded values one float32 can carry through AllReduce."""
    return next((n for n in (4, 3, 2) if _largest_digit(n, ranks) >= _FEWEST_STEPS * ranks), 1)


def add_merged_changes(
    parts: Sequence[tuple[StoredRows, StoredRows]], ranks: Ranks, boost: float
) -> None:
    """Adds to each `agreed` of the pairs (own, agreed) the `merged_change` of `own - agreed`.

    All parts travel in the same two messages, since each message has a delay.
    """
    kernels, digits = library(), values_per_float(ranks.size)
    base = c_float(1 << _BITS_PER_DIGIT[digits])
    *starts, rows = np.cumsum([0, *(len(own) for own, _ in parts)]).tolist()
    described = list(zip(starts, (_described(*pair) for pair in parts), strict=True))

    measures = np.empty((rows, 2), np.float32)
    for at, pair in described:
        check(kernels.mindvec_measure_changes(*pair, _address(measures[at:])))
    separate, bounds = ranks.sum(measures).T
    steps = np.maximum(bounds / np.float32(_largest_digit(digits, ranks.size)), np.float32(1e-30))

    packed = np.empty((rows, -(-parts[0][0].shape[1] // digits)), np.float32)
    for at, pair in described:
        packing = _address(steps[at:]), digits, base, _address(packed[at:])
        check(kernels.mindvec_pack_changes(*pair, *packing))
    sums, limits = ranks.sum(packed), np.float32(boost) * separate
    for at, (_, agreed) in described:
        packing = _address(steps[at:]), digits, base, _address(sums[at:])
        check(kernels.mindvec_add_changes(agreed, _address(limits[at:]), *packing))


def catch_up(own: StoredRows, sent: StoredRows, agreed: StoredRows) -> None:
    """Sets `own` to `caught_up(own, sent, agreed)`."""
    check(library().mindvec_catch_up(*_described(own, sent, agreed)))


def _described(*arrays: StoredRows) -> list[Any]:
    """Describes arrays of one shape and type to the kernel."""
    first, size = arrays[0], arrays[0].itemsize
    is_alike = all(
        (a.shape, a.dtype, a.strides[1]) == (first.shape, first.dtype, size) for a in arrays
    )
    if first.dtype not in (np.float32, np.int16) or not is_alike:
        raise ValueError("rows that are merged need one shape, and float32 or int16 values")
    return [byref(_Rows(a.ctypes.data, *a.shape, a.strides[0] // size, size == 2)) for a in arrays]


def _address(array: Floats) -> c_void_p:
    return c_void_p(address(array, np.float32))


def _largest_digit(digits: int, ranks: int) -> float:
    """Returns the largest sum that a digit may hold, with room for every rank to round up."""
    return (1 << _BITS_PER_DIGIT[digits] - 1) - 1 - ranks / 2
