"""Search: how high a model, and BM25, rank the documents that belong to each query."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mindvec.data.seen.hashing import Mask
from mindvec.data.text_pairs import TextPairs
from mindvec.evaluation.bm25 import Bm25
from mindvec.evaluation.result import Score
from mindvec.kernels.layout import Floats, Ids
from mindvec.search.exact import unit_rows
from mindvec.vectors.word_vectors import WordVectors

TOP = 10
BASELINE = "BM25"

_KINDS: list[dict[str, Any]] = [{"kind": "mrr"}, {"kind": "ndcg", "k": TOP}]
_MOST_QUERIES = 5000  # each is scored against all documents, so more of them are sampled
_SCORES_AT_ONCE = 1 << 22
_DISCOUNTS = 1 / np.log2(np.arange(TOP) + 2)


class Search:
    """The queries of some rows, and the documents of the same rows or of others.

    A document is an answer, or a text that is relevant to the other texts of its label. A query
    never finds its own text.
    """

    def __init__(self, queries: TextPairs, documents: TextPairs) -> None:
        generator, texts = np.random.default_rng(0), queries.texts
        held = documents.first if documents.has_labels else documents.second
        shape = len(texts), 1 + max(own.second.max(initial=0) for own in (queries, documents))
        wanted, had = (
            _marks(queries.first, queries.second, shape),
            _marks(held, documents.second, shape),
        )
        is_answered = wanted @ had.sum(axis=0) > wanted.multiply(had).sum(axis=1)
        self.total = len(np.unique(queries.first))
        self._queries = generator.permutation(np.flatnonzero(is_answered))[:_MOST_QUERIES]
        self._documents = np.unique(held)
        self._wanted, self._had = wanted[self._queries], had[self._documents].T.tocsr()
        self.queries = [texts[at] for at in self._queries]
        self.documents = [texts[at] for at in self._documents]

    @property
    def is_possible(self) -> bool:
        return bool(self.queries) and len(self.documents) > 1

    def results(self, vectors: WordVectors, name: str) -> list[dict[str, Any]]:
        """Returns the MRR over all documents, and the NDCG of the top ten, each beside BM25's."""
        own = self.of_encodings(*self._encoded(vectors))
        baseline = self._measured(Bm25(self.queries, self.documents, vectors.tokenizer).scores)
        shared = {"name": name, "file": name, "documents": len(self.documents)}
        return [
            shared | kind | asdict(score) | {"baselines": {BASELINE: asdict(other)}}
            for kind, score, other in zip(_KINDS, own, baseline, strict=True)
        ]

    def of_encodings(self, queries: Floats, documents: Floats) -> list[Score]:
        """Returns the MRR and the NDCG of a search by cosine."""
        queries, documents = unit_rows(queries), unit_rows(documents)
        return self._measured(lambda some: queries[some] @ documents.T)

    def of_popularity(self) -> list[Score]:
        """Returns the MRR and the NDCG of one ranking for all queries, the most wanted first."""
        wanted = (self._wanted.sum(axis=0) @ self._had).astype(np.float32)
        return self._measured(lambda some: np.tile(wanted, (len(self.queries[some]), 1)))

    def _encoded(self, vectors: WordVectors) -> tuple[Floats, Floats]:
        if vectors.pooling:  # as TextEncoder would, which takes a second to import
            return vectors.text_vectors(self.queries), vectors.text_vectors(self.documents)
        from mindvec.vectors.text_encoder import TextEncoder

        documents = (encoder := TextEncoder(vectors)).fit_transform(self.documents)
        return encoder.transform(self.queries), documents

    def _measured(self, scores_of: Callable[[slice], NDArray[Any]]) -> list[Score]:
        values, count = np.array(list(self._of_each_query(scores_of))), len(self.queries)
        return [
            Score.of_estimate(float(own.mean()), float(own.std() / count**0.5), count, self.total)
            for own in values.T
        ]

    def _of_each_query(
        self, scores_of: Callable[[slice], NDArray[Any]]
    ) -> Iterator[tuple[float, float]]:
        at_once = max(_SCORES_AT_ONCE // len(self.documents), 1)
        for first in range(0, len(self.queries), at_once):
            some = slice(first, first + at_once)
            marks = (self._wanted[some] @ self._had).toarray() > 0
            for query, scores, is_relevant in zip(
                self._queries[some], scores_of(some), marks, strict=True
            ):
                is_itself = self._documents == query
                scores[is_itself], is_relevant[is_itself] = -np.inf, False
                yield _reciprocal_rank(scores, is_relevant), _ndcg(scores, is_relevant)


def _reciprocal_rank(scores: NDArray[Any], is_relevant: Mask) -> float:
    """Returns the mean over all orders of equal scores, so that no one order can be lucky."""
    best = scores[is_relevant].max()
    tied = is_relevant[scores == best]
    relevant = np.count_nonzero(tied)
    hits = relevant / np.arange(len(tied), relevant - 1, -1)  # at each rank, if none came earlier
    chances = hits * np.append(1, np.cumprod(1 - hits[:-1]))
    return float(np.sum(chances / (np.count_nonzero(scores > best) + 1 + np.arange(len(hits)))))


def _ndcg(scores: NDArray[Any], is_relevant: Mask) -> float:
    """Documents with equal scores share their gain evenly (McSherry and Najork, 2008)."""
    top = min(TOP, len(scores))
    leading = scores >= np.partition(scores, -top)[-top]
    _, ties, sizes = np.unique(-scores[leading], return_inverse=True, return_counts=True)
    gains = (np.bincount(ties, is_relevant[leading]) / sizes).repeat(sizes)[:top]
    return float(gains @ _DISCOUNTS[:top] / _DISCOUNTS[: np.count_nonzero(is_relevant)].sum())


def _marks(rows: Ids, columns: Ids, shape: tuple[int, int]) -> Any:
    """Returns a sparse matrix with a 1 in each of these cells, however often it is listed."""
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.int32)
