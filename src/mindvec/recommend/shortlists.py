"""Finds each history's likely items by the counts, and gives them all the scores of a blend."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mindvec.kernels.layout import NO_WORD, Floats, Ids
from mindvec.recommend.blend import DECAYS, PAIR_SCORES, SCORES, VECTOR_SCORES, Blend
from mindvec.recommend.cell_set import CellSet
from mindvec.recommend.history_batch import HistoryBatch
from mindvec.recommend.item_counts import ADJACENT, AFTER, NEAR
from mindvec.recommend.item_filter import ItemFilter
from mindvec.recommend.recommender import Recommender
from mindvec.recommend.sparse_rows import Mask, Places, entries_of
from mindvec.search.exact import highest, unit_rows
from mindvec.search.scaled_rows import Table, products, top_of

# A shortlist takes this many of the seen items, of the neighbours and of their neighbours.
_SEEN, _ONE_HOP, _TWO_HOPS = 50, 100, 60
_SECOND_HOP_FROM = 30  # the strongest neighbours

# It also takes popular items: a few, or enough `candidates` to score a category whole.
_SPARE, _CANDIDATES = 10, 1000

# A sum of normalised counts is scored by log(1 + scale * sum). Two hops give smaller sums.
_ONE_HOP_SCALE, _TWO_HOPS_SCALE = 100, 1000

# A hop makes a sum for each of these columns of the counts, with each of these decays.
_COLUMNS_OF_SUMS = np.array([AFTER] * 3 + [NEAR] * 3 + [ADJACENT])
_DECAYS_OF_SUMS = np.array([0, 1, 2, 0, 1, 2, 1])
_STRENGTH_OF_SUMS = np.array([0, 1, 0.5, 0, 1, 0.5], np.float32)  # by which a shortlist is chosen
_POPULARITY = SCORES.index("popularity")


class Shortlists(NamedTuple):
    """The candidates of some histories. A list is padded with NO_WORD."""

    items: Places  # [histories, places]
    scores: Floats  # [histories, places, SCORES]
    has_vector: Mask  # [histories, places]
    is_newest: Mask  # [histories, places]

    def blended(self, blend: Blend) -> Floats:
        """Returns the items' total scores, or -inf where the blend cannot recommend them."""
        is_left_out = self.items == NO_WORD
        if not blend.may_repeat:
            is_left_out |= self.is_newest
        if blend.uses_vectors and not blend.uses_pairs:
            is_left_out |= ~self.has_vector
        return np.where(is_left_out, np.float32(-np.inf), self.scores @ blend.array)

    def best(self, blend: Blend, count: int) -> tuple[Places, Floats]:
        """Returns the best items of each list with their scores. Ties go by row."""
        totals = self.blended(blend)
        order = np.argsort(-totals, axis=1, kind="stable")[:, :count]
        own = np.arange(len(order))[:, None], order
        return np.where(totals[own] > -np.inf, self.items[own], NO_WORD), totals[own]

    def of(self, histories: Mask | Places | slice) -> Shortlists:
        return Shortlists._make(part[histories] for part in self)


class _Hop(NamedTuple):
    """The neighbours of some items."""

    cells: CellSet
    sums: Floats  # [sums, cells + 1]: weighted sums of the normalised counts
    strengths: Floats  # [cells]


class Shortlister:
    """A recommender with its vectors, which may be only its first rows."""

    def __init__(self, recommender: Recommender, matrix: Table) -> None:
        self._recommender, self._matrix, counts = recommender, matrix, recommender.counts
        self.items = len(counts.events)
        self._starts, self._neighbours, self._pairs = map(np.asarray, counts[3:])
        self._row_scales, self._column_scales = counts.scales()
        self._log_counts = np.log(np.maximum(counts.events, 0.5), dtype=np.float32)
        self._log_endings = np.log1p(counts.endings, dtype=np.float32)
        self._by_popularity = np.argsort(-self._log_counts[: len(matrix)], kind="stable")

    @cached_property
    def is_trained(self) -> Mask:
        """An untrained item has a vector of zeros, and never stood near another item."""
        is_trained = np.diff(self._starts) > 0
        alone = np.flatnonzero(~is_trained[: len(self._matrix)])
        for rows in np.array_split(alone, len(alone) * self._matrix.shape[1] // 100_000 + 1):
            is_trained[rows] = self._matrix[rows].any(axis=1)
        return np.asarray(is_trained)

    def width(self, count: int, only: ItemFilter) -> int:
        """Estimates the length of a shortlist."""
        fill = self._fill(count, only)
        return min(_SEEN + _ONE_HOP + _TWO_HOPS + 3 * count + fill, self.items)

    def shortlists(
        self, histories: Sequence[Ids], count: int, only: ItemFilter, blend: Blend
    ) -> Shortlists:
        """A list has at least `count` items, if `only` allows as many.

        The scores of a kind that `blend` does not use are zeros.
        """
        batch = HistoryBatch(histories, self.items)
        hops = self._hops(batch) if blend.uses_pairs else ()
        queries = self._queries(batch) if blend.uses_vectors else None
        lists = [*self._counted(batch, hops, count, only), self._popular(batch, count, only)]
        if queries and blend.searches_all:
            lists.append(self._searched(batch, queries[0], count, only, blend))
        items = _distinct(np.concatenate(lists, axis=1), self.items)

        scores = np.zeros((*items.shape, len(SCORES)), np.float32)
        has_vector, is_newest = items != NO_WORD, items == batch.last[:, :1]
        vectors_end, pairs_end = len(VECTOR_SCORES), len(VECTOR_SCORES) + len(PAIR_SCORES)
        if queries:
            scores[..., :vectors_end], has_vector = self._vector_scores(items, *queries)
        if hops:
            scores[..., vectors_end:pairs_end] = _pair_scores(batch, items, *hops)
        for at, own in enumerate(self._other_scores(batch, items, is_newest), pairs_end):
            scores[..., at] = own
        return Shortlists(items, scores, has_vector, is_newest)

    def _hops(self, batch: HistoryBatch) -> tuple[_Hop, ...]:
        """Reads the rows of the histories' items, and then those of their strongest neighbours."""
        histories, ages = (batch.last != NO_WORD).nonzero()
        weights = batch.weights[histories, _DECAYS_OF_SUMS[:, None], ages]
        first = self._hop(batch, histories, batch.last[histories, ages], weights)
        middle = first.cells.strongest(first.strengths, _SECOND_HOP_FROM)
        middle.sort(axis=1)  # so that the order of the sums does not depend on the batch
        histories, places = (middle != NO_WORD).nonzero()
        items = middle[histories, places]
        weights = first.sums[: len(_STRENGTH_OF_SUMS), first.cells.find(histories, items)]
        return first, self._hop(batch, histories, items, weights)

    def _hop(self, batch: HistoryBatch, histories: Places, items: Places, weights: Floats) -> _Hop:
        """`weights` is [sums, items]."""
        entries, lengths = entries_of(self._starts, items)
        neighbours = self._neighbours.take(entries).astype(np.int64)
        cells = CellSet(histories.repeat(lengths), neighbours, batch.shape)
        columns = _COLUMNS_OF_SUMS[: len(weights)]
        parts = (weights * self._row_scales[items].T[columns]).repeat(lengths, axis=1)
        parts *= self._pairs.take(entries, axis=0).T[columns]
        sums = cells.sums(parts)
        sums[:, :-1] *= self._column_scales.take(cells.items, axis=0).T[columns]
        strengths = np.einsum("s,sc->c", _STRENGTH_OF_SUMS, sums[: len(_STRENGTH_OF_SUMS), :-1])
        return _Hop(cells, sums, strengths)

    def _counted(
        self, batch: HistoryBatch, hops: Sequence[_Hop], count: int, only: ItemFilter
    ) -> list[Places]:
        """Lists the best items of each hop. Seen items would crowd those, so they come apart."""
        seen, lists = batch.seen, []
        of_seen = (batch.recency + np.float32(0.01) * batch.times)[:-1]
        for (cells, _, strengths), size in zip(hops, (_ONE_HOP, _TWO_HOPS), strict=False):
            wanted, numbers = (
                np.append(strengths, np.float32(0)),
                cells.find(seen.histories, seen.items),
            )
            of_seen += wanted[numbers]
            wanted[numbers] = 0
            lists.append(
                cells.strongest(wanted[:-1] * only.is_allowed[cells.items], max(size, count))
            )
        if not only.excludes_seen:
            lists.append(
                seen.strongest(of_seen * only.is_allowed[seen.items], max(_SEEN, count + 1))
            )
        return lists

    def _popular(self, batch: HistoryBatch, count: int, only: ItemFilter) -> Places:
        """Lists the most popular items that are allowed, down to a number of unseen ones."""
        fill = self._fill(count, only)
        items = only.first_allowed(self._by_popularity, self._log_counts, fill + batch.longest)
        is_unseen = batch.seen.find(batch.numbers[:, None], items) < 0
        is_taken = is_unseen.cumsum(axis=1) <= fill
        return np.where(is_taken & (is_unseen | (not only.excludes_seen)), items, NO_WORD)

    def _fill(self, count: int, only: ItemFilter) -> int:
        listed = 0 if only.candidates is None else min(len(only.candidates), _CANDIDATES)
        return max(count + _SPARE, listed)

    def _searched(
        self, batch: HistoryBatch, queries: Floats, count: int, only: ItemFilter, blend: Blend
    ) -> Places:
        """Lists the best of all items, by the blend's products and popularity."""
        rows = len(self._matrix)
        query = blend.array[: len(DECAYS)] @ queries
        scores = products(query, top_of(self._recommender.outputs, rows))
        scores += blend.array[_POPULARITY] * self._log_counts[:rows]
        scores[:, ~only.is_allowed[:rows]] = -np.inf
        lists = np.full((len(scores), min(count + _SPARE + batch.longest, rows)), NO_WORD)
        for own, listed, length in zip(scores, lists, batch.lengths, strict=True):
            best = highest(own, count + _SPARE + length)
            listed[: len(best)] = np.where(own[best] > -np.inf, best, NO_WORD)
        is_seen = batch.seen.find(batch.numbers[:, None], lists) >= 0
        return np.where(is_seen & only.excludes_seen, NO_WORD, lists)

    def _queries(self, batch: HistoryBatch) -> tuple[Floats, Floats]:
        """Returns the means of the histories' input rows and of their unit vectors."""
        rows, weights = self._matrix[np.maximum(batch.last, 0)], batch.weights
        means = weights @ rows + self._recommender.offset
        means = unit_rows(means) if self._recommender.has_unit_queries else means
        return means, weights @ unit_rows(rows)

    def _vector_scores(self, items: Places, means: Floats, units: Floats) -> tuple[Floats, Mask]:
        rows = np.maximum(items, 0)
        vectors = self._matrix[rows]
        lengths = np.sqrt(np.einsum("hpd,hpd->hp", vectors, vectors))
        has_vector = (lengths > 0) & (items != NO_WORD)
        cosines = vectors @ units.transpose(0, 2, 1) / np.where(has_vector, lengths, 1)[..., None]
        dots = self._recommender.outputs[rows] @ means.transpose(0, 2, 1)
        scores = np.concatenate([dots, cosines], axis=2)
        if (~has_vector & (items != NO_WORD)).any():  # zeros would beat most trained rows
            lowest = scores.min(axis=1, keepdims=True, where=has_vector[..., None], initial=0)
            scores = np.where(has_vector[..., None], scores, lowest)
        return scores, has_vector

    def _other_scores(self, batch: HistoryBatch, items: Places, is_newest: Mask) -> list[Any]:
        """Returns ITEM_SCORES and SEEN_SCORES."""
        popularity, lengths = self._log_counts[items], batch.lengths[:, None]
        numbers = batch.seen.find(batch.numbers[:, None], items)
        is_seen, times, recency = numbers >= 0, batch.times[numbers], batch.recency[numbers]
        distinct = np.bincount(batch.seen.histories, minlength=len(items))[:, None]
        return [
            popularity,
            popularity**2 / 5,  # the factors give the scores about the same spread
            popularity * (3 / (lengths + 1)),
            self._log_endings[items],
            is_seen,
            np.log1p(times),
            recency,
            is_seen * (1 - distinct / np.maximum(lengths, 1)),
            is_seen * np.log1p(lengths),
            is_newest,
        ]


def _pair_scores(batch: HistoryBatch, items: Places, first: _Hop, second: _Hop) -> Floats:
    one, two = (
        scale * hop.sums.take(hop.cells.find(batch.numbers[:, None], items), axis=1)
        for hop, scale in ((first, _ONE_HOP_SCALE), (second, _TWO_HOPS_SCALE))
    )
    return np.asarray(np.log1p(np.concatenate([one, two])).transpose(1, 2, 0))


def _distinct(lists: Places, items: int) -> Places:
    """Returns each list's distinct items in rising order, with the padding at the end."""
    ordered = np.sort(np.where(lists == NO_WORD, items, lists), axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = items
    ordered.sort(axis=1)
    ordered = ordered[:, : (ordered < items).sum(axis=1).max()]
    return np.where(ordered < items, ordered, NO_WORD)
