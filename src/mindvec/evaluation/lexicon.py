"""Looks test words up as gensim's evaluators do: in any letter case, among the most frequent."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats
from mindvec.vectors.search import unit_rows
from mindvec.vectors.word_vectors import WordVectors

DEFAULT_RESTRICT_VOCAB = 300_000


class Lexicon:
    def __init__(self, vectors: WordVectors, restrict_vocab: int = DEFAULT_RESTRICT_VOCAB) -> None:
        self.vectors, self.rivals = vectors, list[WordVectors]()
        self._matrix = vectors.matrix[:restrict_vocab]
        self._rows: dict[str, int] = {}
        words = enumerate(vectors.words[:restrict_vocab])
        self.first_row = np.array([self._rows.setdefault(word.upper(), row) for row, word in words])
        """For each row, the first row whose word differs from its own only in case."""

    def __len__(self) -> int:
        return len(self._matrix)

    def rows(self, words: list[str]) -> list[int] | None:
        """Returns the words' rows, or None if any word is unknown."""
        rows = [self._rows.get(word.upper(), -1) for word in words]
        return None if -1 in rows else rows

    def unit(self, rows: slice | list[int] | NDArray[np.int64]) -> Floats:
        return unit_rows(self._matrix[rows])

    def cover_only_shared(self, others: Sequence[Lexicon]) -> None:
        """Stops covering the words that another lexicon lacks. They can still be wrong answers."""
        self.rivals = [other.vectors for other in others if other is not self]
        self._rows = {w: row for w, row in self._rows.items() if all(w in o._rows for o in others)}
