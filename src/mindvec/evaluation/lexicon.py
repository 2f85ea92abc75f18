"""Looks test words up as gensim's evaluators do: in any letter case, among the most frequent."""

from __future__ import annotations

from mindvec.vectors.word_vectors import WordVectors, unit_rows

DEFAULT_RESTRICT_VOCAB = 300_000


class Lexicon:
    def __init__(self, vectors: WordVectors, restrict_vocab: int = DEFAULT_RESTRICT_VOCAB) -> None:
        self.unit = unit_rows(vectors.matrix[:restrict_vocab])
        self._rows: dict[str, int] = {}
        self.first_row = [
            self._rows.setdefault(word.upper(), row)
            for row, word in enumerate(vectors.words[:restrict_vocab])
        ]
        """For each row, the first row whose word differs from its own only in case."""

    def rows(self, words: list[str]) -> list[int] | None:
        """The words' rows, or None if one is unknown."""
        rows = [self._rows.get(word.upper(), -1) for word in words]
        return None if -1 in rows else rows
