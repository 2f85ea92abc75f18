"""Nearest rows by cosine, for many queries at once and in bounded memory."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats

_COSINES_AT_ONCE = 1 << 25
_ROWS_PER_GROUP = 64


def unit_rows(matrix: Floats) -> Floats:
    """Each row scaled to length 1. A row of zeros stays one."""
    lengths = np.sqrt(np.einsum("...d,...d->...", matrix, matrix))[..., None]
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1), np.float32)


def nearest_rows(queries: Floats, unit: Floats, count: int) -> tuple[NDArray[np.int64], Floats]:
    """The rows of `unit` and their cosines, [queries, count], nearest first. Ties go by row."""
    count = min(count, len(unit))
    rows, cosines = (
        np.empty((len(queries), count), np.int64),
        np.empty((len(queries), count), np.float32),
    )
    size = _COSINES_AT_ONCE // len(unit) + 1
    for first in range(0, len(queries) if count else 0, size):
        piece = unit_rows(queries[first : first + size]) @ unit.T
        for query, own in enumerate(piece, first):
            candidates = np.flatnonzero(~(own < _lower_bound(own, count)))
            rows[query] = candidates[np.argsort(-own[candidates], kind="stable")[:count]]
            cosines[query] = own[rows[query]]
    return rows, cosines


def _lower_bound(cosines: Floats, count: int) -> float:
    """Of the count-th largest: that of the groups' largest, which is far quicker to find."""
    groups = len(cosines) // _ROWS_PER_GROUP
    if groups < count:
        return -np.inf
    largest = cosines[: groups * _ROWS_PER_GROUP].reshape(_ROWS_PER_GROUP, groups).max(axis=0)
    return float(np.partition(largest, -count)[-count])
