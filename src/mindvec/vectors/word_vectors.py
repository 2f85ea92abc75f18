"""WordVectors: words, their vectors, and nearest neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]


class WordVectors:
    """Row i of `matrix` is the vector of `words[i]`."""

    def __init__(self, words: Sequence[str], matrix: ArrayLike) -> None:
        self.words = list(words)
        self.matrix: Floats = np.ascontiguousarray(matrix, dtype=np.float32)
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.words):
            raise ValueError(f"{len(self.words)} words need as many rows, not {self.matrix.shape}")

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._rows

    def __getitem__(self, word: str) -> Floats:
        return np.asarray(self.matrix[self._row(word)])

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.matrix.shape[1]} dimensions>"

    def most_similar(
        self, positive: str | Iterable[str] = (), negative: str | Iterable[str] = (), topn: int = 10
    ) -> list[tuple[str, float]]:
        """The words nearest by cosine to the positive unit vectors less the negative ones."""
        added, taken = (
            [self._row(word) for word in ([words] if isinstance(words, str) else words)]
            for words in (positive, negative)
        )
        if not added + taken or topn < 0:
            raise ValueError("most_similar needs at least one word, and a topn of at least 0")
        query = self._unit[added].sum(axis=0) - self._unit[taken].sum(axis=0)
        cosines = self._unit @ unit_rows(query)
        cosines[added + taken] = -np.inf
        best = np.argsort(-cosines, kind="stable")[:topn]
        return [(self.words[row], float(cosines[row])) for row in best if cosines[row] > -np.inf]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.matrix)

    def _row(self, word: str) -> int:
        if word not in self._rows:
            raise KeyError(f"{word!r} has no vector")
        return self._rows[word]


def unit_rows(matrix: Floats) -> Floats:
    """Each row scaled to length 1. A row of zeros stays one."""
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1), dtype=np.float32)
