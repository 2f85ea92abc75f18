"""A word's character n-grams, as 64-bit hashes. The hashes are stored, so they may never change."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats, WordSubwords

Hashes = NDArray[np.uint64]

LENGTHS = range(3, 7)
"""The lengths of n-grams, counting the boundary marks before and after a word."""

# A longer word is cut to this many characters: half from its start and half from its end.
_LONGEST_WORD = 20
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORDS_AT_ONCE = 1 << 12


def choose_subwords(
    words: Sequence[str], counts: NDArray[np.int64], most: int
) -> tuple[Hashes, WordSubwords]:
    """Returns the hashes of the `most` most frequent n-grams, and each word's subword rows."""
    owners, hashes = _ngrams(words)
    distinct, positions = np.unique(hashes, return_inverse=True)
    chosen = np.argsort(-np.bincount(positions, counts[owners]), kind="stable")[:most]
    rows = np.full(len(distinct), -1)
    rows[chosen] = np.arange(len(chosen))
    return distinct[chosen], _rows_by_word(owners, rows[positions], len(words))


class SubwordIndex:
    """Finds the subword rows of any word, given the hash of each row."""

    def __init__(self, hashes: Hashes) -> None:
        self._rows = np.argsort(hashes)
        self._sorted = hashes[self._rows]

    def subwords_of(self, words: Sequence[str]) -> WordSubwords:
        owners, hashes = _ngrams(words)
        positions = np.searchsorted(self._sorted, hashes) % len(self._sorted)
        rows = np.where(self._sorted[positions] == hashes, self._rows[positions], -1)
        return _rows_by_word(owners, rows, len(words))


def compose(word_rows: Floats, subword_rows: Floats, subwords: WordSubwords) -> Floats:
    """Returns each word's vector: the mean of its own row and its subword rows."""
    from scipy.sparse import csr_array

    means = np.empty(word_rows.shape, np.float32)
    for first in range(0, len(means), _WORDS_AT_ONCE):
        starts = subwords.starts[first : first + _WORDS_AT_ONCE + 1]
        rows = subword_rows[subwords.rows[starts[0] : starts[-1]]]
        ones = np.ones(len(rows), np.float32), np.arange(len(rows)), starts - starts[0]
        sums = csr_array(ones, (len(starts) - 1, len(rows))) @ rows
        part = slice(first, first + _WORDS_AT_ONCE)
        means[part] = (word_rows[part] + sums) / (1 + np.diff(starts)[:, None])
    return means


def _ngrams(words: Sequence[str]) -> tuple[NDArray[np.int64], Hashes]:
    """Returns each n-gram's word index and its polynomial hash modulo 2^64."""
    half = _LONGEST_WORD // 2
    marked = [f"\t{w if len(w) <= _LONGEST_WORD else w[:half] + w[-half:]}\n" for w in words]
    text = "".join(marked).encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(text, "<u4").astype(np.uint64)
    owner = np.repeat(np.arange(len(marked)), list(map(len, marked)))
    owners, hashes, rolling = [], [], np.zeros(len(codes) + 1, np.uint64)
    for length in range(1, LENGTHS[-1] + 1):
        rolling = (rolling[:-1] + codes[length - 1 :]) * _MULTIPLIER
        if length in LENGTHS:
            is_inside = owner[: len(rolling)] == owner[length - 1 :]
            owners.append(owner[: len(rolling)][is_inside])
            hashes.append(rolling[is_inside])
    return np.concatenate(owners), np.concatenate(hashes)


def _rows_by_word(owners: NDArray[np.int64], rows: NDArray[np.int64], words: int) -> WordSubwords:
    """Groups subword rows by the word that owns them, leaving out rows of -1."""
    owners, rows = owners[rows >= 0], rows[rows >= 0]
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=words)))
    order = np.argsort(owners, kind="stable")
    return WordSubwords(starts.astype(np.int32), rows[order].astype(np.int32))
