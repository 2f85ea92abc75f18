"""The CUDA kernel's step where an input is a mean of rows: with subwords, in CBOW, or both."""

from __future__ import annotations

import numpy as np

from mindvec.backends.reference import skipgram
from mindvec.backends.reference.skipgram import Reals
from mindvec.kernels.layout import NO_WORD, Anchors, Samples, Tally, WordSubwords


def rows_of(word: int, subwords: WordSubwords | None) -> list[int]:
    """Lists a word's input rows. The subwords' rows are numbered after the words' rows."""
    if not subwords:
        return [word]
    starts, rows = subwords
    return [word, *(len(starts) - 1 + rows[starts[word] : starts[word + 1]]).tolist()]


def update(
    input_table: Reals,
    output_table: Reals,
    samples: Samples,
    rate: float,
    smoothing: float = 0,
    anchors: Anchors | None = None,
    is_cbow: bool = False,
    subwords: WordSubwords | None = None,
) -> Tally:
    """Each window's means take a skip-gram update, and then all their rows take the same change.

    CBOW's mean counts every copy of a word, but a word's rows take the change only once.
    """
    if not (is_cbow or subwords):
        return skipgram.update(input_table, output_table, samples, rate, smoothing, anchors)
    tally = Tally()
    for slots, center, negatives in zip(*samples, strict=True):
        contexts = slots[slots != NO_WORD]
        words, places = np.unique(contexts, return_inverse=True)
        parts = [contexts] if is_cbow else words[:, None]
        rows = [[row for word in part for row in rows_of(word, subwords)] for part in parts]
        before = np.array([input_table[own].mean(axis=0) for own in rows])
        inputs = np.zeros(1, np.int32) if is_cbow else places.astype(np.int32)
        after, window = before.copy(), Samples(inputs[None], center[None], negatives[None])
        tally += skipgram.update(after, output_table, window, rate, smoothing)
        changes = np.broadcast_to(after - before, (len(words), before.shape[1]))
        for word, change in zip(words, changes, strict=True):
            np.add.at(input_table, rows_of(word, subwords), change)
            skipgram.regularise(input_table, anchors, word, rate, 1)
    return tally
