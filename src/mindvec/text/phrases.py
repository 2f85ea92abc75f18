"""Collocations: pairs of tokens that are joined into one, such as new_york."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import NO_WORD, Ids

FILE_NAME = "phrases.tsv"
_HEADER = "first\tsecond\tscore\tcount\n"

# Beyond this many distinct pairs, the rarest pairs are dropped and their counts restart.
_MOST_PAIRS = 30_000_000

# Subtracted from each pair's count: rare words that co-occur by chance look like a perfect phrase.
_DISCOUNT = 3

Numbers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Phrases:
    """Token pairs with their scores and counts, the highest score first."""

    pairs: list[tuple[str, str]]
    scores: list[float]
    counts: list[int]

    @cached_property
    def tsv(self) -> str:
        rows = zip(self.pairs, self.scores, self.counts, strict=True)
        return _HEADER + "".join(f"{a}\t{b}\t{score:.4f}\t{n}\n" for (a, b), score, n in rows)

    @classmethod
    def from_tsv(cls, text: str) -> Phrases:
        """Parses the text of phrases.tsv, and raises ValueError for any other text."""
        fields = text.split()  # no word holds whitespace
        if fields[:4] != _HEADER.split() or len(fields) % 4:
            raise ValueError(f"its columns are not {', '.join(_HEADER.split())}")
        first, second, scores, counts = (fields[4 + at :: 4] for at in range(4))
        pairs = list(zip(first, second, strict=True))
        return cls(pairs, list(map(float, scores)), list(map(int, counts)))

    def followed_by(self, more: Phrases) -> Phrases:
        """Returns these phrases, and after them the new phrases of `more`."""
        new = [at for at, pair in enumerate(more.pairs) if pair not in self._known]
        return Phrases(
            self.pairs + [more.pairs[at] for at in new],
            self.scores + [more.scores[at] for at in new],
            self.counts + [more.counts[at] for at in new],
        )

    def join(self, tokens: Sequence[str]) -> list[str]:
        """Joins the phrases from left to right. A token is part of at most one phrase."""
        joined: list[str] = []
        is_free = False
        for token in tokens:
            if is_phrase := is_free and (joined[-1], token) in self._known:
                joined[-1] += f"_{token}"
            else:
                joined.append(token)
            is_free = not is_phrase
        return joined

    def join_ids(self, stream: Iterable[Ids], counter: TokenCounter) -> Iterator[Ids]:
        """Like `join`, on ids. Adds the phrases to the counter, which then needs a recount."""
        parts = counter.find([word for pair in self.pairs for word in pair]).reshape(-1, 2)
        seen = np.flatnonzero((parts != NO_WORD).all(axis=1))
        seen = seen[np.argsort(_codes(*parts[seen].T))]
        codes = np.append(_codes(*parts[seen].T), np.iinfo(np.int64).max)
        new_ids = counter.add(" ".join("_".join(self.pairs[at]) for at in seen).encode())
        is_part = np.zeros((2, len(counter.counts()) + 1), bool)  # the last column is NO_WORD's
        is_part[0, parts[seen, 0]] = is_part[1, parts[seen, 1]] = True

        rest = np.zeros(0, np.int32)
        for more in stream:
            ids = np.concatenate([rest, more])
            positions = np.flatnonzero(is_part[0, ids[:-1]] & is_part[1, ids[1:]])
            found = np.searchsorted(codes, wanted := _codes(ids[positions], ids[positions + 1]))
            positions, found = positions[codes[found] == wanted], found[codes[found] == wanted]
            run_starts = np.maximum.accumulate(positions * (np.diff(positions, prepend=-2) > 1))
            is_taken = (positions - run_starts) % 2 == 0  # of pairs that overlap, every other one
            positions = positions[is_taken]
            ids[positions] = new_ids[found[is_taken]]
            end = (
                len(ids)
                if len(positions) and positions[-1] == len(ids) - 2
                else max(len(ids) - 1, 0)
            )
            rest = ids[end:]
            yield np.delete(ids[:end], positions + 1)
        yield rest

    @cached_property
    def _known(self) -> set[tuple[str, str]]:
        return set(self.pairs)


def find_phrases(
    stream: Iterable[Ids], counter: TokenCounter, total: int, min_count: int, threshold: float
) -> Phrases:
    """Finds the pairs whose normalised pointwise mutual information reaches the threshold.

    NPMI = log(p(a, b) / (p(a) p(b))) / -log p(a, b): 0 by chance, and 1 for words never apart.
    `total` is the number of tokens, of which the counter may lack those below `min_count`.
    """
    word_counts = counter.counts()
    lowest = max(min_count, _DISCOUNT + 1)
    codes, counts = _count_pairs(stream, np.append(word_counts >= lowest, False))
    codes, counts = codes[counts >= lowest], counts[counts >= lowest]
    first, second = codes >> 32, codes & 0xFFFFFFFF
    log_joint = np.log((counts - _DISCOUNT) / total)
    scores = np.log(word_counts[first] / total * word_counts[second] / total) / log_joint - 1
    chosen = np.flatnonzero((scores >= threshold) & (first != second))
    pairs = zip(*(counter.spellings(ids[chosen]) for ids in (first, second)), strict=True)
    rows = sorted(zip((-scores[chosen]).tolist(), pairs, counts[chosen].tolist(), strict=True))
    return Phrases([row[1] for row in rows], [-row[0] for row in rows], [row[2] for row in rows])


def _count_pairs(stream: Iterable[Ids], is_common: NDArray[np.bool_]) -> tuple[Numbers, Numbers]:
    """Counts adjacent pairs of common words. New pairs are merged into the counts in batches."""
    codes = counts = np.zeros(0, np.int64)
    last, pending, waiting = np.zeros(0, np.int32), [codes], 0
    for more in stream:
        ids, last = np.concatenate([last, more]), more[-1:]
        counted = is_common[ids[:-1]] & is_common[ids[1:]]
        pending.append(_codes(ids[:-1][counted], ids[1:][counted]))
        if (waiting := waiting + len(pending[-1])) > max(len(codes), _MOST_PAIRS // 8):
            codes, counts = _merged(codes, counts, pending)
            pending, waiting = pending[:1], 0
    return _merged(codes, counts, pending)


def _merged(codes: Numbers, counts: Numbers, pending: list[Numbers]) -> tuple[Numbers, Numbers]:
    new_codes, new_counts = np.unique(np.concatenate(pending), return_counts=True)
    codes, positions = np.unique(np.concatenate([codes, new_codes]), return_inverse=True)
    counts = np.bincount(positions, np.concatenate([counts, new_counts])).astype(np.int64)
    is_kept = counts > (np.median(counts) if len(codes) > _MOST_PAIRS else 0)
    return codes[is_kept], counts[is_kept]


def _codes(first: Ids, second: Ids) -> Numbers:
    """Packs each pair of ids into one int64, with the first id in the high bits."""
    return first.astype(np.int64) << 32 | second
