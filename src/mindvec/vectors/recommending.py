"""The methods of WordVectors that recommend items and links, and that add items or nodes."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from mindvec.errors import InputError, UnknownItemWarning
from mindvec.kernels.layout import Floats, Ids
from mindvec.recommend.blend import Method
from mindvec.recommend.item_filter import Wishes
from mindvec.recommend.links import LinkModel, LinkRanker, paired_products
from mindvec.recommend.ranking import ItemRanker
from mindvec.search.scaled_rows import with_means
from mindvec.text.keys import keys_of
from mindvec.vectors.text_tokens import item_key

if TYPE_CHECKING:
    from mindvec.vectors.word_vectors import Neighbours, WordVectors

Keys = Iterable[object]
"""Ids, as text or integers. One id alone counts as a list of that id."""


def recommend(
    vectors: WordVectors,
    history: Keys,
    topn: int = 10,
    exclude_seen: bool = False,
    candidates: Keys | None = None,
    exclude: Keys = (),
    *,
    method: Method = "blend",
) -> Neighbours:
    """Returns the items most likely to follow the history, which lists the oldest item first.

    Only `candidates` are returned, if they are given, and never the items of `exclude` or, with
    `exclude_seen`, of the history. Unknown items are skipped with a warning, and a history with no
    known item gets the most popular items. A graph's model returns the nodes' likeliest new links.
    """
    return next(
        _recommended(vectors, [history], topn, exclude_seen, candidates, exclude, method, 4)
    )


def recommend_many(
    vectors: WordVectors,
    histories: Iterable[Keys],
    topn: int = 10,
    exclude_seen: bool = False,
    candidates: Keys | None = None,
    exclude: Keys = (),
    *,
    method: Method = "blend",
) -> Iterator[Neighbours]:
    """Yields `recommend` for each history, faster than one call each."""
    return _recommended(vectors, histories, topn, exclude_seen, candidates, exclude, method, 3)


def link_scores(vectors: WordVectors, pairs: Iterable[Keys]) -> Floats:
    """Returns a score for each `(node, node)`. The higher it is, the likelier is that link.

    Vectors with no link model, such as those of a text file, give cosines.
    """
    listed = pairs.itertuples(index=False) if hasattr(pairs, "itertuples") else pairs
    rows: list[int] = []
    for pair in listed:
        if len(keys := _keys(pair)) != 2:
            raise InputError(f"link_scores takes a list of pairs of nodes, but one is {pair!r}")
        rows += map(vectors.index, keys)
    sources, targets = np.array(rows, np.int64).reshape(-1, 2).T
    if isinstance(vectors.recommender, LinkModel):
        ranker = _ranker(vectors)
        assert isinstance(ranker, LinkRanker)
        return ranker.scores(sources, targets)
    unit = vectors._unit_for_links
    return paired_products(unit, sources, unit, targets)


def with_keys(vectors: WordVectors, likes: Mapping[object, Keys]) -> WordVectors:
    """Returns a model that also has new keys, each with the mean vector of its known keys.

    Give a new node the nodes that it is linked to, and a new item the items that it is like. The
    new keys can be looked up, recommended and saved. This model stays as it is.
    """
    finder, placed = _RowFinder(vectors), dict[str, Ids]()
    for given, like in likes.items():
        (key,) = keys_of([item_key(given)], "with_keys", "new")
        if key in vectors or key in placed:
            raise InputError(f"the model already has {key!r}, so with_keys cannot add it")
        rows = np.unique(finder.rows(like))
        placed[key] = rows[vectors.table[rows].any(axis=1)]
        if not len(placed[key]):
            raise InputError(f"cannot place {key!r}, because none of its keys has a vector")
    finder.warn_once(stacklevel=3)
    grown = copy.copy(vectors)  # which leaves out all that is derived from the words and rows
    if not placed:
        return grown
    keys, groups = list(placed), list(placed.values())
    grown.words, grown.matrix = vectors.words + keys, with_means(vectors.table, groups)
    if vectors.counts is not None:
        grown.counts = np.pad(vectors.counts, (0, len(keys)))
    if vectors.recommender:
        grown.recommender = vectors.recommender.with_likes(len(vectors), groups)
    grown.pooling = vectors.pooling and vectors.pooling.with_likes(groups)
    return grown


def _recommended(
    vectors: WordVectors,
    histories: Iterable[Keys],
    topn: int,
    exclude_seen: bool,
    candidates: Keys | None,
    exclude: Keys,
    method: Method,
    stacklevel: int,
) -> Iterator[Neighbours]:
    if topn < 0:
        raise ValueError("topn must be at least 0")
    finder = _RowFinder(vectors)
    allowed = None if candidates is None else finder.rows(candidates)
    wishes = Wishes(
        exclude_seen, allowed, _RowFinder(vectors).rows(() if exclude is None else exclude)
    )
    for rows, scores in _ranker(vectors).rank(map(finder.rows, histories), topn, method, wishes):
        finder.warn_once(stacklevel)
        yield list(zip(map(vectors.words.__getitem__, rows.tolist()), scores.tolist(), strict=True))


class _RowFinder:
    """Turns ids into rows. It skips unknown ids, and remembers the first for a warning."""

    def __init__(self, vectors: WordVectors) -> None:
        self._vectors, self._has_warned = vectors, False
        self._unknown: str | None = None

    def rows(self, listed: Keys) -> Ids:
        keys = _keys(listed)
        rows = list(map(self._vectors._rows.get, keys))
        if None in rows:
            rows = [
                self._row(key) if row is None else row for key, row in zip(keys, rows, strict=True)
            ]
            rows = [row for row in rows if row is not None]
        return np.array(rows, np.int32)

    def warn_once(self, stacklevel: int) -> None:
        if self._unknown is None or self._has_warned:
            return
        self._has_warned, padded = True, self._vectors._unpadded.get(self._unknown.lstrip("0"))
        hint = f". Ids are text, such as {padded!r}" if padded else ""
        message = f"unknown items are skipped, such as {self._unknown!r}{hint}"
        warnings.warn(message, UnknownItemWarning, stacklevel=stacklevel)

    def _row(self, key: str) -> int | None:
        row = self._vectors._row(key.strip())
        if row is None and self._unknown is None:
            self._unknown = key
        return row


def _keys(listed: Keys) -> list[str]:
    is_one = isinstance(listed, str) or not isinstance(listed, Iterable)
    return [key if type(key) is str else item_key(key) for key in ([listed] if is_one else listed)]


def _ranker(vectors: WordVectors) -> ItemRanker | LinkRanker:
    """Returns the vectors' ranker, which is made once for each table and recommender."""
    model, ranker = vectors.recommender or vectors._recommender_by_cosine, vectors._ranker
    if not ranker or ranker.model is not model:
        if isinstance(model, LinkModel):
            ranker = LinkRanker(model, vectors.table)
        else:
            ranker = ItemRanker(model, vectors.table)
        vectors._ranker = ranker
    return ranker
