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
    is_lonely = np.append(np.ones(len(corpus.vocabulary), bool), False)  # the last is NO_WORD's
    last = np.int32(NO_WORD)
    for chunk in stream_of(corpus):
        ids, last = np.append(last, chunk), chunk[-1]
        places = np.flatnonzero(is_lonely.take(ids, mode="wrap"))  # which soon become few
        for side in np.maximum(places - 1, 0), np.minimum(places + 1, len(ids) - 1):
            words, beside = ids[places], ids[side]
            is_lonely[words[(beside != words) & (beside != NO_WORD)]] = False
        if not is_lonely.any():
            break
    return np.flatnonzero(is_lonely).astype(np.int32)
