"""Ranks train apart on their own blocks, and merge what each has changed after every round.

This module has the rules: which rows are merged when, and what a merge makes of their changes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from mindvec.data.plan import Plan
from mindvec.kernels.layout import Floats

if TYPE_CHECKING:  # the bare kernels' benchmarks run without pydantic
    from mindvec.settings.run_spec import RunSpec

Due = Mapping[str, int]
"""For each table, the number of its first rows that are to be merged."""

# A full merge costs as much as training some tens of tokens for each row.
_TOKENS_PER_ROW_PER_FULL_MERGE = 500

# Most rows gain nothing from more than 8 to 16 merges in an epoch. So the fused engine merges
# no more of a table more often than AllReduce can move while a round trains.
_ENOUGH_MERGES_PER_EPOCH, _VALUES_PER_ROUND = 16, 1 << 21


class Merger(Protocol):
    """Merges the ranks' tables. It must be made while they are equal."""

    bytes_summed: int  # that this rank has put into AllReduce

    def merge(self, due: Due) -> None:
        """Merges at once, so that all ranks then have the same rows."""

    def start(self, due: Due) -> None:
        """Sends the rows as they are now. Training may go on until `finish`."""

    def finish(self) -> None:
        """Waits for any merge that was started, and gives its rows their `caught_up` values."""


class MergeSchedule:
    """`counts` says how often the text uses each table's rows. The counts fall along a table."""

    def __init__(self, counts: Mapping[str, NDArray[np.int64]], plan: Plan, spec: RunSpec) -> None:
        self._plan, self._is_always_full = plan, spec.merges_whole_tables
        self.all_rows = {name: len(own) for name, own in counts.items()}
        words = counts["input_table"]
        epochs = -(-_TOKENS_PER_ROW_PER_FULL_MERGE * len(words) // int(words.sum()))
        self._rounds_per_full_merge = epochs * plan.rounds_per_epoch
        # The more ranks, the less of the text each has seen, so the more it pays to merge early.
        occurrences = max(2048 / spec.ranks**4, 8) if spec.engine == "fused" else 8
        least = occurrences * plan.rounds_per_epoch

        def rows_due(own: NDArray[np.int64], period: int) -> int:
            rows = int(np.count_nonzero(own >= least / period))
            is_often = period * _ENOUGH_MERGES_PER_EPOCH <= plan.rounds_per_epoch
            if is_often and spec.engine == "fused":
                return min(rows, period * _VALUES_PER_ROUND // spec.emb_size)
            return rows

        self._due_by_period = {
            period: {name: rows_due(own, period) for name, own in counts.items()}
            for period in (1 << power for power in range(plan.round_count.bit_length()))
        }

    def is_full(self, rounds_done: int) -> bool:
        """Whether all rows are merged after this round, and not only those of frequent words.

        That is so for small tables, after the last round, and after an epoch once enough tokens
        have been trained to justify the cost. The epoch's checkpoint is then complete.
        """
        is_time = rounds_done % self._rounds_per_full_merge == 0
        return is_time or rounds_done == self._plan.round_count or self._is_always_full

    def due(self, rounds_done: int) -> Due:
        """A row is merged every 1, 2, 4, ... rounds: the more frequent its word, the more often."""
        return self._due_by_period[rounds_done & -rounds_done]


def merged_change(changes: Floats, boost: float) -> Floats:
    """Returns sum(d) * min(1, boost * sum(|d|^2) / |sum(d)|^2) over the ranks' changes d to a row.

    `changes` is [ranks, rows, columns]. With a boost of 1, the result is the sum of the changes
    where the ranks learned different things, and their mean where they learned the same. A plain
    sum diverges, and a plain mean leaves rare words half trained.
    """
    total, separate = changes.sum(axis=0), np.square(changes).sum(axis=(0, 2))
    together = np.maximum(np.square(total).sum(axis=1), np.finfo(np.float32).tiny)
    return np.asarray(total * (np.minimum(boost * separate, together) / together)[:, None])


def caught_up(own: Floats, sent: Floats, agreed: Floats) -> Floats:
    """Returns a rank's rows once the merge of what it `sent` a round ago has given `agreed`.

    What the rank has learned since, and the news from the others, are merged by the same rule. A
    frequent row has often found that news by itself, and would overshoot if it got their sum.
    """
    return sent + merged_change(np.stack([own - sent, agreed - sent]), 1)
