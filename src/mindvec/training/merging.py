"""Ranks train apart on their own blocks, and merge what each has changed after every round."""

from __future__ import annotations

import mindspore as ms
import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats
from mindvec.model.skipgram import SkipGram
from mindvec.training.plan import Plan
from mindvec.training.ranks import MESSAGE_FLOATS, Ranks

# Going a little past the ranks' mean makes up for their having seen only a share of the text each.
# At 2 or more the merges would swing ever wider.
BOOST = 1.4

# A full merge costs about as much as training 50 tokens for each row.
_TOKENS_A_ROW_A_FULL_MERGE = 500
_SMALL_TABLE_FLOATS = 1 << 21


def rows_due(
    counts: NDArray[np.int64], dimensions: int, plan: Plan, ranks: int, rounds_done: int
) -> int:
    """How many rows, from the most frequent word on, are merged after this many rounds.

    Each row is merged every 1, 2, 4, ... rounds. All are merged after the last round, and after an
    epoch if the text since then has paid for it, so that the epoch's checkpoint is complete.
    """
    epochs_a_full_merge = -(-_TOKENS_A_ROW_A_FULL_MERGE * len(counts) // int(counts.sum()))
    if (
        rounds_done == plan.round_count
        or rounds_done % (epochs_a_full_merge * plan.rounds_per_epoch) == 0
        or len(counts) * dimensions <= _SMALL_TABLE_FLOATS
    ):
        return len(counts)
    # The more ranks, the less of a word's text each has seen when its rows are merged.
    sightings_a_merge = max(512 / ranks**2, 8)
    longest_period = rounds_done & -rounds_done
    return int(
        np.count_nonzero(counts * longest_period >= sightings_a_merge * plan.rounds_per_epoch)
    )


def merged_change(change: Floats, ranks: Ranks) -> Floats:
    """sum(d) * min(1, BOOST * sum(|d|^2) / |sum(d)|^2) for each row, over the ranks' changes d.

    That is their sum where the ranks learned different things, and about their mean where they
    learned the same. A plain sum diverges, and a plain mean leaves rare words half trained.
    """
    summed = ranks.sum(np.column_stack([change, _squared_lengths(change)]))
    total, separate = summed[:, :-1], summed[:, -1]
    together = np.maximum(_squared_lengths(total), np.finfo(np.float32).tiny)
    return np.asarray(total * (np.minimum(BOOST * separate, together) / together)[:, None])


class Merger:
    """Keeps a copy of the rows as they last stood on every rank."""

    def __init__(self, model: SkipGram, ranks: Ranks, on_host: bool) -> None:
        self._ranks, self._on_host = ranks, on_host
        self._parameters = model.input_table, model.output_table
        self._agreed = [table.copy() for table in model.tables().values()]

    def merge(self, rows: int) -> None:
        for parameter, agreed in zip(self._parameters, self._agreed, strict=True):
            dimensions = agreed.shape[1]
            step = max(1, MESSAGE_FLOATS // (dimensions + 1))
            # On the host the parameter's own memory is written; a card gets only the rows due.
            table = parameter.asnumpy()[:, :dimensions] if self._on_host else parameter
            for first in range(0, rows, step):
                part = slice(first, min(first + step, rows))
                own = table[part] if self._on_host else table[part].asnumpy()
                agreed[part] += merged_change(own - agreed[part], self._ranks)
                table[part] = agreed[part] if self._on_host else ms.Tensor(agreed[part])


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("rd,rd->r", rows, rows))
