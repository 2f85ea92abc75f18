"""Where a run stands in its plan. The callbacks share one clock."""

from __future__ import annotations

import time

from mindvec.backends.interface import BaseBackend
from mindvec.data.plan import Place
from mindvec.runs.history import History


class Clock:
    def __init__(
        self,
        backend: BaseBackend,
        history: History,
        ranks: int,
        start: Place | None,
        steps_per_sync: int,
    ) -> None:
        self.history = history
        self._plan, self._ranks = backend.plan, ranks
        self._steps_per_round = backend.steps_per_round
        self._steps_per_epoch = backend.plan.rounds_per_epoch * backend.steps_per_round
        self._steps_per_sync = steps_per_sync
        self.total_steps = backend.plan.epochs * self._steps_per_epoch
        # Steps of this plan. history.step counts all ever taken, also in a run on other ranks.
        self.steps_done = start.steps_done_with(backend.steps_per_round, ranks) if start else 0
        self.first_step = self._last_sync = self.steps_done
        self.is_stopping = False  # some rank got a signal before the ranks last synchronised
        self.restart_timer()

    def restart_timer(self) -> None:
        self._timer = time.perf_counter()

    def count_time(self) -> None:
        """Adds the time since the last call, or since `restart_timer`, to the training time."""
        self.history.train_seconds += time.perf_counter() - self._timer
        self.restart_timer()

    def move_to(self, steps_since_start: int) -> None:
        if self.at_sync:
            self._last_sync = self.steps_done
        taken = self.first_step + steps_since_start - self.steps_done  # sinking takes many at once
        self.steps_done += taken
        self.history.step += taken

    @property
    def at_sync(self) -> bool:
        """Whether the ranks synchronise after this step. Reports and checkpoints wait for that."""
        return self.steps_done % self._steps_per_sync == 0

    @property
    def rounds_done(self) -> int:
        return self.steps_done // self._steps_per_round

    @property
    def epoch(self) -> int:
        """The epoch of the last step taken, from 0."""
        return (self.steps_done - 1) // self._steps_per_epoch

    @property
    def at_epoch_end(self) -> bool:
        return self.steps_done % self._steps_per_epoch == 0

    @property
    def place(self) -> Place:
        return Place(
            self._plan.rounds_per_epoch, self._steps_per_round, self._ranks, self.steps_done
        )

    def is_due(self, interval: int | None) -> bool:
        return interval is not None and self.steps_done // interval > self._last_sync // interval
