"""Sums of rounded values over the ranks, several to a float, for a slow AllReduce.

A float32 holds every whole number up to 2^24, so its sums are exact. It can therefore carry three
signed digits of base 256, or two of base 4096, as long as no digit's sum outgrows the base.
"""

from __future__ import annotations

import numpy as np

from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats

_EXACT_BITS = 24

# Each rank gets about this many steps up to its row's largest value. With 31, rounding changes a
# row by under 3% of its length, which is far below the noise of the gradients that made it.
_FEWEST_STEPS = 31


def values_per_float(ranks: int) -> int:
    """Returns how many rounded values one float32 can carry through AllReduce."""
    return next((n for n in (3, 2) if _largest_digit(n, ranks) >= _FEWEST_STEPS * ranks), 1)


def rounded_sum(rows: Floats, bounds: Floats, ranks: Ranks) -> Floats:
    """Returns the sum of the ranks' rounded rows.

    Overwrites `rows`. `bounds` is the sum over the ranks of each row's largest magnitude.
    """
    digits = values_per_float(ranks.size)
    base = np.float32(1 << _EXACT_BITS // digits)
    steps = np.maximum(bounds / _largest_digit(digits, ranks.size), 1e-30)[:, None]
    np.rint(np.divide(rows, steps, out=rows), out=rows)

    packed, *lower = np.array_split(rows.reshape(-1), digits)  # views; the first is the longest
    for digit in lower:
        packed *= base
        packed[: len(digit)] += digit
    rest = ranks.sum(packed)
    for digit in reversed(lower):
        rest /= base
        np.rint(rest, out=packed)
        np.subtract(rest[: len(digit)], packed[: len(digit)], out=digit)
        digit *= base
        rest[:] = packed
    rows *= steps
    return rows


def _largest_digit(digits: int, ranks: int) -> float:
    """Returns the largest sum that a digit may hold, with room for every rank to round up."""
    return (1 << _EXACT_BITS // digits - 1) - 1 - ranks / 2
