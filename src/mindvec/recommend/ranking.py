"""Ranks items for histories, in batches: a shortlist for each, and then the blend's best."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.recommend.blend import COUNTING, POPULARITY, Blend, Method, chosen_by
from mindvec.recommend.item_filter import Ranking, Wishes
from mindvec.recommend.recommender import Recommender
from mindvec.recommend.shortlists import Shortlister, Shortlists
from mindvec.recommend.sparse_rows import Mask
from mindvec.search.scaled_rows import Table

# A batch has a table with a cell for each history and item, and two rows for each candidate.
_CELLS_AT_ONCE, _VALUES_AT_ONCE = 1 << 22, 1 << 20


class ItemRanker:
    def __init__(self, recommender: Recommender, matrix: Table) -> None:
        self.model, self._matrix = recommender, matrix
        self._shortlister = Shortlister(recommender, matrix)

    def rank(
        self, histories: Iterable[Ids], count: int, method: Method, wishes: Wishes
    ) -> Iterator[Ranking]:
        """Yields each history's ranking. An empty history gets the most popular items.

        An item that was never trained counts as unknown, except to the plain baselines.
        """
        blends = self._blends(method)
        is_eligible = self._shortlister.is_trained
        if method in ("counts", "popularity"):
            is_eligible = np.ones_like(is_eligible)
        only = wishes.among(is_eligible, len(self._matrix))
        for batch in self._batches(histories, self._shortlister.width(count, only), is_eligible):
            rankings: dict[int, Ranking] = {}
            for kind, blend in enumerate(blends):
                if places := [at for at, own in enumerate(batch) if min(len(own), 2) == kind]:
                    asked = [batch[at] for at in places]
                    lists = self._shortlister.shortlists(asked, count, only, blend)
                    for at, rows, scores in zip(places, *lists.best(blend, count), strict=True):
                        rankings[at] = rows[rows != NO_WORD], scores[rows != NO_WORD]
            yield from map(rankings.__getitem__, range(len(batch)))

    def shortlists(
        self, histories: Iterable[Ids], count: int, blend: Blend, wishes: Wishes
    ) -> Iterator[Shortlists]:
        """Yields the shortlists that `rank` would take for this blend, a batch at a time."""
        is_trained = self._shortlister.is_trained
        only = wishes.among(is_trained, len(self._matrix))
        for batch in self._batches(histories, self._shortlister.width(count, only), is_trained):
            yield self._shortlister.shortlists(batch, count, only, blend)

    def _batches(self, histories: Iterable[Ids], width: int, is_known: Mask) -> Iterator[list[Ids]]:
        values, remaining = width * max(self._matrix.shape[1], 64), iter(histories)
        size = min(_CELLS_AT_ONCE // len(is_known), _VALUES_AT_ONCE // values) + 1
        while batch := list(islice(remaining, size)):
            yield [own[is_known[own]] for own in batch]

    def _blends(self, method: Method) -> tuple[Blend, Blend, Blend]:
        """Returns the blends for no item, for one item, and for a longer history."""
        weights = {"recent": 1, "popularity": self.model.noise_exponent}
        vectors = Blend(weights, searches_all=True)
        blends = {
            "blend": (self.model.for_one_item, self.model.for_history),
            "vectors": (vectors, vectors),
            "counts": (COUNTING, COUNTING),
            "popularity": (POPULARITY, POPULARITY),
        }
        return POPULARITY, *chosen_by(method, blends)
