"""Finds the words that never stand beside another word, such as an item in the session `X X`.

Training moves such a word's row only away from the negatives. All those rows then point one way,
though their words have nothing in common.
"""

from __future__ import annotations

import numpy as np

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import stream_of
from mindvec.kernels.layout import NO_WORD, Ids

LONELY_WORDS = "lonely_words"  # the array of their ids in a checkpoint


def lonely_words(corpus: PreparedCorpus) -> Ids:
    is_lonely, last = np.ones(len(corpus.vocabulary), bool), np.int32(NO_WORD)
    for chunk in stream_of(corpus):
        ids = np.append(last, chunk)
        first, second, last = ids[:-1], ids[1:], ids[-1]
        is_pair = (first != second) & (first != NO_WORD) & (second != NO_WORD)
        is_lonely[first[is_pair]] = is_lonely[second[is_pair]] = False
        if not is_lonely.any():
            break
    return np.flatnonzero(is_lonely).astype(np.int32)
