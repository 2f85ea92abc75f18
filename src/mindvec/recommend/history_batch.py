"""Several histories as arrays: their last items with weights, and the items that they hold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.recommend.cell_set import CellSet
from mindvec.recommend.sparse_rows import places_in_rows

# Each row weighs a history's items, newest first, for one of the blend's DECAYS.
_AGES = np.arange(50)
_DECAYS = np.array([_AGES == 0, 0.6**_AGES * (_AGES < 8), 0.95**_AGES], np.float32)

# [a history's length up to 50, DECAYS, ages]: the same, cut to that length and summing to 1.
_MEANS = _DECAYS * (np.arange(len(_AGES) + 1)[:, None, None] > _AGES)
_MEANS[1:] /= _MEANS[1:].sum(axis=2, keepdims=True)

# What an event adds to its item's `times` and `recency`, by its age.
_OF_SEEN = np.array([np.ones(len(_AGES) + 1), np.append(0.8**_AGES, 0)])


class HistoryBatch:
    """Each history lists rows below `items`, oldest first."""

    def __init__(self, histories: Sequence[Ids], items: int) -> None:
        self.shape, self.numbers = (len(histories), items), np.arange(len(histories))
        self.lengths = np.array(list(map(len, histories)))
        self.longest = int(self.lengths.max())
        events = np.concatenate([own[::-1] for own in histories], dtype=np.int64)
        owners, ages = self.numbers.repeat(self.lengths), places_in_rows(self.lengths)

        # [histories, ages], newest first and padded with NO_WORD; and [histories, DECAYS, ages].
        width = min(max(self.longest, 1), len(_AGES))
        self.last = np.full((len(histories), width), NO_WORD, np.int64)
        self.last[_AGES[:width] < self.lengths[:, None]] = events[ages < width]
        self.weights = _MEANS.take(self.lengths, axis=0, mode="clip")[..., :width]

        self.seen = CellSet(owners, events, self.shape)
        self.times, self.recency = self.seen.sums(_OF_SEEN.take(ages, axis=1, mode="clip"))
