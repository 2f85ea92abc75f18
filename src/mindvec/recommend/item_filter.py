"""Which items a request may return, and the form of its answer."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats, Ids
from mindvec.recommend.sparse_rows import Places
from mindvec.search.exact import highest

Ranking = tuple[Places, Floats]
"""The best rows for one history, with their scores."""


@dataclass(frozen=True, eq=False)
class Wishes:
    """What the caller asks for, in rows of the vectors."""

    excludes_seen: bool = False
    candidates: Ids | None = None
    excluded: Ids = field(default_factory=lambda: np.zeros(0, np.int32))

    def among(self, is_eligible: NDArray[np.bool_], rows: int) -> ItemFilter:
        """Allows the wanted items that are eligible and among the first `rows`."""
        is_allowed = np.zeros(len(is_eligible), bool)
        wanted = slice(rows) if self.candidates is None else self.candidates
        is_allowed[wanted] = is_eligible[wanted]
        is_allowed[self.excluded] = False
        if self.candidates is None:
            return ItemFilter(is_allowed, self.excludes_seen, None)
        return ItemFilter(is_allowed, self.excludes_seen, np.flatnonzero(is_allowed))


@dataclass(frozen=True, eq=False)
class ItemFilter:
    is_allowed: NDArray[np.bool_]  # for each item
    excludes_seen: bool
    candidates: Places | None  # the allowed items, if the caller listed any

    def first_allowed(self, ordered: Places, scores: Floats, count: int) -> Places:
        """Returns the first allowed items of `ordered`, which lists all by falling `scores`."""
        if self.candidates is not None:
            return self.candidates[highest(scores[self.candidates], count)]
        first = ordered[: count + len(self.is_allowed) - np.count_nonzero(self.is_allowed)]
        return np.asarray(first[self.is_allowed[first]][:count])
