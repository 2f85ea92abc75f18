"""The native hashing of character n-grams, in csrc/text/ngrams.cc."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import byref, c_int64, c_void_p

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Ids
from mindvec.kernels.library import check, library


def hash_ngrams(
    words: Sequence[str], lengths: range
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Returns the hashes of all n-grams, word by word, and how many n-grams each word has."""
    codes = "".join(words).encode("utf-32-le", "surrogatepass")
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    per_word = np.maximum(sizes - np.array(lengths)[:, None] + 1, 0).sum(axis=0)
    hashes = np.empty(per_word.sum(), np.uint64)
    numbers = map(c_int64, (len(words), lengths[0], lengths[-1]))
    library().mindvec_hash_ngrams(
        codes, c_void_p(sizes.ctypes.data), *numbers, c_void_p(hashes.ctypes.data)
    )
    return hashes, per_word


def number_hashes(hashes: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], Ids]:
    """Returns the distinct hashes in the order of their first appearance, and each hash's place."""
    hashes, count = np.ascontiguousarray(hashes, np.uint64), c_int64(len(hashes))
    places, distinct = np.empty(len(hashes), np.int32), np.empty_like(hashes)
    arrays = (c_void_p(array.ctypes.data) for array in (hashes, places, distinct))
    check(library().mindvec_number_hashes(*arrays, byref(count)))
    return distinct[: count.value], places
