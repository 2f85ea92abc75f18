"""Chooses which of a text's tokens get a vector."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.io.files import read_lines
from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.progress import notice
from mindvec.text.phrases import Phrases
from mindvec.text.tokenizers import tokenizer_named


@dataclass(frozen=True)
class WordLimits:
    """The settings that shape the vocabulary, besides min_count."""

    max_vocab: int | None = None
    keep_words: tuple[str, ...] = ()
    phrase_threshold: float | None = None  # None looks for no phrases
    known_phrases: Phrases | None = None  # joined whatever their scores in this corpus

    @classmethod
    def read(
        cls, max_vocab: int | None, keep_file: str | None, tokenizer: str, has_ids: bool = False
    ) -> WordLimits:
        """Reads `keep_file`: a word on each line, perhaps before a tab as in vocab.tsv."""
        lines = read_lines(Path(keep_file)) if keep_file else []
        words = [line.strip().partition("\t")[0] for line in lines if line.strip()]
        if not has_ids:  # which may hold spaces
            text = " ".join(words)
            words = (tokenizer_named("words")(text) if tokenizer == "words" else text).split()
        return cls(max_vocab, tuple(sorted(set(words))))

    @property
    def has_phrases(self) -> bool:
        return bool(self.phrase_threshold or self.known_phrases)

    @property
    def key(self) -> str:
        """The limits' part of the prepared data's cache key, empty if there is no limit."""
        kept = hashlib.sha256(" ".join(self.keep_words).encode()).hexdigest()
        key = f" {self.max_vocab} {kept}" if self.max_vocab or self.keep_words else ""
        if self.known_phrases:
            key += f" {hashlib.sha256(self.known_phrases.tsv.encode()).hexdigest()}"
        return f"{key} phrases {self.phrase_threshold}" if self.phrase_threshold else key


def choose_words(
    counter: TokenCounter, counts: NDArray[np.int64], min_count: int, limits: WordLimits
) -> Ids:
    """Returns the counter's ids of the chosen words, the most frequent first.

    Ties are broken by spelling, so the result does not depend on the order of the text.
    `keep_words` count towards max_vocab before any other word.
    """
    listed = counter.find(limits.keep_words)
    listed[counts[listed] == 0] = NO_WORD  # such a word occurs only inside phrases
    if len(absent := np.flatnonzero(listed == NO_WORD)):
        notice(
            f"Warning: {len(absent):,} of keep_words, such as {limits.keep_words[absent[0]]!r}, "
            "are not in the training data and get no vector"
        )
    listed = listed[listed != NO_WORD]
    is_candidate = counts >= min_count
    is_candidate[listed] = False
    others = np.flatnonzero(is_candidate).astype(np.int32)
    room = len(others) if limits.max_vocab is None else limits.max_vocab - len(listed)
    if room < 0:
        raise InputError(
            f"the training data has {len(listed):,} of keep_words, but max_vocab is "
            f"{limits.max_vocab:,}"
        )
    chosen = counter.most_frequent(others, room)
    if not len(listed):
        return chosen
    return counter.most_frequent(np.concatenate([listed, chosen]), len(listed) + len(chosen))
