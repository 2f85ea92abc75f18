"""Nearest rows by cosine, for many queries at once and in bounded memory."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats
from mindvec.vectors.scaled_rows import Table, products

SCORES_AT_ONCE = 1 << 25
_ROWS_PER_GROUP = 64


def unit_rows(matrix: Floats) -> Floats:
    """Returns the rows scaled to length 1. A row of zeros stays zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", matrix, matrix))[..., None]
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1), np.float32)


def are_unit(rows: Floats) -> bool:
    """Tells whether `unit_rows` would leave the rows as they are."""
    return not (np.abs(rows - unit_rows(rows)) > 1e-5).any()


def nearest_rows(queries: Floats, unit: Table, count: int) -> tuple[NDArray[np.int64], Floats]:
    """Returns the nearest rows of `unit` and their cosines, [queries, count]. Ties go by row."""
    count = min(count, len(unit))
    rows = np.empty((len(queries), count), np.int64)
    cosines = np.empty(rows.shape, np.float32)
    size = SCORES_AT_ONCE // len(unit) + 1
    for first in range(0, len(queries) if count else 0, size):
        chunk = products(unit_rows(queries[first : first + size]), unit)
        for query, scores in enumerate(chunk, first):
            rows[query] = highest(scores, count)
            cosines[query] = scores[rows[query]]
    return rows, cosines


def highest(scores: Floats, count: int) -> NDArray[np.int64]:
    """Returns the places of the highest scores, best first. Ties go by place."""
    candidates = np.flatnonzero(~(scores < _lower_bound(scores, count)))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


def _lower_bound(scores: Floats, count: int) -> float:
    """Returns a quick lower bound of the count-th highest score, from the maxima of groups."""
    if not 0 < count < len(scores):
        return -np.inf
    if (groups := len(scores) // _ROWS_PER_GROUP) >= count:
        scores = scores[: groups * _ROWS_PER_GROUP].reshape(_ROWS_PER_GROUP, groups).max(axis=0)
    return float(np.partition(np.nan_to_num(scores, nan=-np.inf), -count)[-count])
