"""fastText's subwords: the hash of an n-gram picks a bucket, whose row other n-grams may share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats

Integers = NDArray[np.int64]

_END_OF_LINE = b"</s>"  # a word with no n-grams
_FNV_BASIS, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
_VALUES_IN_CACHE = 1 << 18


class Ngrams(NamedTuple):
    """The n-grams of some words, in fastText's order: by word, by position, and then by length."""

    hashes: NDArray[np.uint32]
    lengths: Integers
    per_word: Integers


class BucketRows(NamedTuple):
    rows: Any  # a row for each bucket; anything that an array of indices can index
    lengths: range

    def add_to(self, sums: Floats, words: Sequence[bytes]) -> Floats:
        """Adds the rows of each word's n-grams to its sum. Returns [words, 1] n-gram counts."""
        if not self.lengths:
            return np.zeros((len(words), 1), np.float32)
        hashes, _, per_word = ngrams_of(words, self.lengths)
        is_plain = np.fromiter((word != _END_OF_LINE for word in words), bool, len(words))
        starts, per_word = np.cumsum(per_word) - per_word, per_word * is_plain
        buckets = (hashes % len(self.rows)).astype(np.int64)
        # Words with equally many n-grams are summed together, in fastText's order of additions.
        for size in np.unique(per_word[per_word > 0]):
            alike = np.flatnonzero(per_word == size)
            step = _VALUES_IN_CACHE // (size * sums.shape[1]) + 1
            for first in range(0, len(alike), step):
                part = alike[first : first + step]
                places = (np.arange(size)[:, None] + starts[part]).ravel()
                terms = np.asarray(self.rows[buckets[places]], np.float32)
                terms[: len(part)] += sums[part]
                sums[part] = terms.reshape(size, len(part), -1).sum(axis=0)
        return np.asarray(per_word[:, None], np.float32)

    def vector(self, word: str) -> Floats | None:
        """Returns the mean of the word's n-grams, or None if the word is too short to have one."""
        encoded = word.encode(errors="surrogatepass")
        hashes = ngrams_of([encoded], self.lengths).hashes
        if not len(hashes) or encoded == _END_OF_LINE:
            return None
        rows = np.asarray(self.rows[(hashes % len(self.rows)).astype(np.int64)], np.float32)
        return np.asarray(rows.sum(axis=0) * np.float32(1 / len(rows)))


def ngrams_of(words: Sequence[bytes], lengths: range) -> Ngrams:
    """Hashes the n-grams of each `<word>` with 32-bit FNV-1a, over sign-extended UTF-8 bytes."""
    text = np.frombuffer(b"<%s>" % b"><".join(words), np.int8)
    octets = text.astype(np.uint32)
    starts = np.flatnonzero(text >= -0x40)  # of characters: all bytes but 0b10xxxxxx
    widths = np.diff(starts, append=len(text))
    ends = np.searchsorted(starts, np.cumsum(np.fromiter(map(len, words), int, len(words)) + 2))
    sizes = np.diff(ends, prepend=0)  # of the marked words, in characters
    room = np.repeat(ends, sizes) - np.arange(len(starts))  # characters up to the word's end

    # Column k holds the hash of the k + 1 characters from each position on.
    longest = min(lengths.stop - 1, sizes.max())
    hashes = np.zeros((len(starts), longest), np.uint32)
    running, leading = np.full(len(starts), _FNV_BASIS), octets[starts]
    for k in range(longest):
        running = (running[: len(starts) - k] ^ leading[k:]) * _FNV_PRIME
        wide, byte = np.flatnonzero(widths[k:] > 1), 1
        while len(wide):
            running[wide] = (running[wide] ^ octets[starts[wide + k] + byte]) * _FNV_PRIME
            byte += 1
            wide = wide[widths[wide + k] > byte]
        hashes[: len(running), k] = running

    length = np.arange(1, longest + 1)
    is_ngram = (length >= lengths.start) & (length <= room[:, None])
    is_ngram[ends - 1, :1] = is_ngram[ends - sizes, :1] = False  # a lone mark
    per_word = np.add.reduceat(is_ngram.sum(axis=1), ends - sizes)
    return Ngrams(hashes[is_ngram], np.broadcast_to(length, hashes.shape)[is_ngram], per_word)
