"""Nearest rows by cosine, for many queries at once and in bounded memory."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats

_COSINES_AT_ONCE = 1 << 25
_ROWS_PER_GROUP = 64


def unit_rows(matrix: Floats) -> Floats:
    """Returns the rows scaled to length 1. A row of zeros stays zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", matrix, matrix))[..., None]
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1), np.float32)


def nearest_rows(queries: Floats, unit: Floats, count: int) -> tuple[NDArray[np.int64], Floats]:
    """Returns the nearest rows of `unit` and their cosines, [queries, count]. Ties go by row."""
    count = min(count, len(unit))
    rows = np.empty((len(queries), count), np.int64)
    cosines = np.empty(rows.shape, np.float32)
    size = _COSINES_AT_ONCE // len(unit) + 1
    for first in range(0, len(queries) if count else 0, size):
        chunk = unit_rows(queries[first : first + size]) @ unit.T
        for query, scores in enumerate(chunk, first):
            candidates = np.flatnonzero(~(scores < _lower_bound(scores, count)))
            rows[query] = candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
            cosines[query] = scores[rows[query]]
    return rows, cosines


def _lower_bound(cosines: Floats, count: int) -> float:
    """Returns a quick lower bound of the count-th largest cosine, from the maxima of groups."""
    groups = len(cosines) // _ROWS_PER_GROUP
    if groups < count:
        return -np.inf
    largest = cosines[: groups * _ROWS_PER_GROUP].reshape(_ROWS_PER_GROUP, groups).max(axis=0)
    return float(np.partition(largest, -count)[-count])
