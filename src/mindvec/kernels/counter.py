"""The native token counter of csrc/text/counter.cc."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import byref, c_int64, c_void_p

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Ids
from mindvec.kernels.library import check, library

_SPACES, _NOT_UTF8 = b"\t\n\v\f\r\x1c\x1d\x1e\x1f ", bytes(range(0xF6, 0x100))

INSIDE_TOKENS = bytes.maketrans(_SPACES, _NOT_UTF8)
"""Lets a token such as an id hold whitespace, as bytes that UTF-8 never uses."""

_AS_TYPED = bytes.maketrans(_NOT_UTF8 + b" ", _SPACES + b"\0")

NO_TOKEN = b"\xf5"
"""A spelling that no text has."""

BUCKETS = 256
"""`TokenCounter.buckets` divides all possible tokens into this many sets."""


def listed(words: Sequence[str]) -> bytes:
    """Returns words as `TokenCounter.listing` does: each in UTF-8, with a space after it."""
    spelled = (word.encode().translate(INSIDE_TOKENS) or NO_TOKEN for word in words)
    return b"".join(word + b" " for word in spelled)


class TokenCounter:
    """Numbers distinct tokens in the order in which they first appear, and counts them."""

    def __init__(self) -> None:
        self._native = native = library()
        native.mindvec_counter_new.restype = c_void_p
        native.mindvec_counter_counts.restype = c_void_p
        native.mindvec_counter_spell.restype = c_int64
        self._handle = c_void_p(native.mindvec_counter_new())
        # The counter is not freed at exit, when a thread of a failed job may still be counting.
        weakref.finalize(self, native.mindvec_counter_free, self._handle).atexit = False

    def __len__(self) -> int:
        return len(self._own_counts())

    def add(self, text: bytes) -> Ids:
        """Splits at ASCII whitespace. Returns each token's id, and NO_WORD for each line feed."""
        return self._add(text, None, len(text))

    def add_listing(self, listing: bytes, counts: NDArray[np.int64]) -> Ids:
        """Adds a count to each word of a `listing`, and returns the words' ids."""
        if listing.count(b" ") != len(counts):
            raise ValueError("a listing needs one count for each word")
        counts = np.require(counts, np.int64, ["C", "A"])
        return self._add(listing, c_void_p(counts.ctypes.data), len(counts) + 1)

    def _add(self, text: bytes, weights: c_void_p | None, room: int) -> Ids:
        ids, written = np.empty(room, np.int32), c_int64()
        arguments = text, c_int64(len(text)), weights, c_void_p(ids.ctypes.data), byref(written)
        check(self._native.mindvec_counter_add(self._handle, *arguments))
        return ids[: written.value]

    def counts(self) -> NDArray[np.int64]:
        return self._own_counts().copy()

    def recount(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        """Replaces the counts, and returns them cut to the number of distinct tokens."""
        own = self._own_counts()
        own[:] = counts[: len(own)]
        return own.copy()

    def _own_counts(self) -> NDArray[np.int64]:
        size = c_int64()
        address = self._native.mindvec_counter_counts(self._handle, byref(size))
        if not size.value:
            return np.zeros(0, np.int64)
        return np.ctypeslib.as_array((c_int64 * size.value).from_address(address))

    def find(self, words: Sequence[str]) -> Ids:
        """Returns each word's id, or NO_WORD for a word that has not been seen."""
        return self.find_listing(listed(words))

    def find_listing(self, listing: bytes) -> Ids:
        ids, written = np.empty(len(listing), np.int32), c_int64()
        arguments = listing, c_int64(len(listing)), c_void_p(ids.ctypes.data), byref(written)
        self._native.mindvec_counter_find(self._handle, *arguments)
        return ids[: written.value].copy()

    def buckets(self) -> NDArray[np.uint8]:
        """Returns each id's bucket. A token has the same bucket in every counter."""
        buckets = np.empty(len(self), np.uint8)
        self._native.mindvec_counter_buckets(self._handle, c_void_p(buckets.ctypes.data))
        return buckets

    def most_frequent(self, ids: Ids, count: int, in_order: bool = True) -> Ids:
        """Returns the `count` most frequent of the ids. Ties are broken by spelling."""
        ids, count = np.array(ids, np.int32), min(count, len(ids))
        arguments = c_void_p(ids.ctypes.data), c_int64(len(ids)), c_int64(count), in_order
        check(self._native.mindvec_counter_rank(self._handle, *arguments))
        return ids[:count]

    def listing(self, ids: Ids) -> bytes:
        """Returns the tokens' bytes, with a space after each."""
        ids, spell = np.ascontiguousarray(ids, np.int32), self._native.mindvec_counter_spell
        arguments = self._handle, c_void_p(ids.ctypes.data), c_int64(len(ids))
        text = ctypes.create_string_buffer(spell(*arguments, None))
        spell(*arguments, text)
        return text.raw

    def spellings(self, ids: Ids) -> list[str]:
        return self.listing(ids).translate(_AS_TYPED).decode().split("\0")[:-1]


def renumbered(ids: Ids, new_ids: Ids, after_word: bool) -> Ids:
    """Maps ids to `new_ids`. Drops tokens that map to NO_WORD, and the ends of empty lines."""
    kept, count = np.empty(len(ids), np.int32), c_int64(len(ids))
    arrays = (c_void_p(array.ctypes.data) for array in (ids, new_ids, kept))
    check(library().mindvec_renumber(*arrays, c_int64(len(new_ids)), after_word, byref(count)))
    return kept[: count.value]
