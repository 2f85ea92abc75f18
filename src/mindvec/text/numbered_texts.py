"""`NumberedTexts`: many texts in flat arrays, with a number for each distinct word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.text.phrases import Phrases
from mindvec.text.tokenizers import encoding_tokenizer_named

Places = NDArray[np.int64]

_TEXTS_AT_ONCE = 1 << 12  # which bounds the temporary arrays


@dataclass(frozen=True, eq=False)
class NumberedTexts:
    words: Sequence[str]
    ids: Ids  # the tokens of all texts, as places in `words`
    lengths: Places  # the number of tokens in each text

    @classmethod
    def split(
        cls, texts: Sequence[str], tokenizer: str, phrases: Phrases | None = None
    ) -> NumberedTexts:
        """Tokenizes texts as training does. A line break does not end a text."""
        counter, tokenize = TokenCounter(), encoding_tokenizer_named(tokenizer)
        parts = [np.zeros(0, np.int32)]
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[first : first + _TEXTS_AT_ONCE]
            lines = (text.replace("\n", " ") + "\n" for text in some)
            tokens = tokenize("".join(lines).replace("\0", " "))
            if phrases:
                joined = (phrases.join(line.split()) for line in tokens.decode().split("\n"))
                tokens = "\n".join(map(" ".join, joined)).encode()
            parts.append(counter.add(tokens).copy())
        words = counter.spellings(np.arange(len(counter), dtype=np.int32))
        return cls.of_lines(words, np.concatenate(parts))

    @classmethod
    def of_lines(cls, words: Sequence[str], stream: Ids) -> NumberedTexts:
        """Takes a stream in which NO_WORD ends each text."""
        is_end = stream == NO_WORD
        return cls(words, stream[~is_end], np.diff(np.flatnonzero(is_end), prepend=-1) - 1)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Places:
        """Where each text starts in `ids`, and then where the last one ends."""
        return np.append(0, np.cumsum(self.lengths))

    @property
    def owners(self) -> Places:
        """The number of each token's text."""
        return np.arange(len(self)).repeat(self.lengths)

    def pieces(self, texts: NDArray[Any] | None = None) -> Iterator[NumberedTexts]:
        """Yields the texts with these numbers, or all, some thousands at a time."""
        texts = np.arange(len(self)) if texts is None else texts
        for first in range(0, max(len(texts), 1), _TEXTS_AT_ONCE):
            places, lengths = places_in(self.starts, texts[first : first + _TEXTS_AT_ONCE])
            yield NumberedTexts(self.words, self.ids[places], lengths)

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sums an integer for each word over each text's tokens. Unsigned sums wrap around."""
        running = (
            np.append(values.dtype.type(0), values[own.ids].cumsum())[own.starts]
            for own in self.pieces()
        )
        return np.concatenate(list(map(np.diff, running)))

    def terms(self, texts: NDArray[Any] | None = None) -> tuple[NumberedTexts, Ids]:
        """Returns the texts with each of their words once, and how often each occurred."""
        size, parts = max(len(self.words), 1), []
        for own in self.pieces(texts):
            cells, counts = np.unique(own.owners * size + own.ids, return_counts=True)
            lengths = np.bincount(cells // size, minlength=len(own))
            parts.append(((cells % size).astype(np.int32), lengths, counts.astype(np.int32)))
        ids, lengths, counts = map(np.concatenate, zip(*parts, strict=True))
        return NumberedTexts(self.words, ids, lengths), counts


def places_in(starts: NDArray[Any], rows: NDArray[Any]) -> tuple[Places, Places]:
    """Joins `range(starts[row], starts[row + 1])` for the rows. Also returns each one's length."""
    lengths = (starts[rows + 1] - starts[rows]).astype(np.int64)
    shifts = starts[rows] - (np.cumsum(lengths) - lengths)
    return np.arange(lengths.sum()) + shifts.repeat(lengths), lengths


def weight_of_repeats(counts: NDArray[Any]) -> NDArray[np.float32]:
    """Returns the weight of a word that a text has this often. Stored models depend on it."""
    return np.asarray(1 + np.log(counts, dtype=np.float32))
