"""What happens between steps: keeping count, reporting, and saving."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from mindspore.train import Callback, RunContext

from mindvec.config import Config
from mindvec.errors import DivergedError
from mindvec.files import publishing
from mindvec.kernels.layout import Tally
from mindvec.progress import Progress
from mindvec.training.checkpoints import Checkpoint
from mindvec.training.engine import Engine
from mindvec.training.history import History
from mindvec.training.run_folder import RunFolder
from mindvec.training.schedule import PolynomialDecay

# A loss this many times that of untrained tables does not come down again.
_DIVERGED_RATIO = 3


class Clock:
    """Where a run stands in its plan. The callbacks share one."""

    def __init__(self, engine: Engine, history: History) -> None:
        self.history = history
        self.steps_per_epoch = engine.plan.rounds_per_epoch * engine.steps_per_round
        self.total_steps = engine.plan.epochs * self.steps_per_epoch
        self.latest = Tally()
        self.previous_step = (
            history.step
        )  # of the callback before; sinking takes many steps at once

    @property
    def epoch(self) -> int:
        """The epoch of the last step taken, from 0."""
        return (self.history.step - 1) // self.steps_per_epoch

    @property
    def at_epoch_end(self) -> bool:
        return self.history.step % self.steps_per_epoch == 0

    def is_due(self, interval: int | None) -> bool:
        return (
            interval is not None and self.history.step // interval > self.previous_step // interval
        )


class Accounting(Callback):
    """Advances the clock, and stops a run that has diverged. It comes first."""

    def __init__(self, config: Config, engine: Engine, clock: Clock) -> None:
        self._config, self._engine, self._clock = config, engine, clock
        self._last_time = time.perf_counter()

    def on_train_step_end(self, run_context: RunContext) -> None:
        clock, history = self._clock, self._clock.history
        clock.previous_step = history.step
        history.step = run_context.original_args().cur_step_num
        clock.latest = self._engine.take_tally()
        history.add(clock.epoch, clock.latest)
        self._count_time()
        untrained_loss = (1 + self._config.neg_sample_num) * math.log(2)
        loss = clock.latest.mean_loss or 0.0
        if not loss < _DIVERGED_RATIO * untrained_loss:
            raise diverged(self._config, history.step, f"the loss is {loss:.3g}")

    def on_train_end(self, run_context: RunContext) -> None:
        self._count_time()

    def _count_time(self) -> None:
        now = time.perf_counter()
        self._clock.history.train_seconds += now - self._last_time
        self._last_time = now


class Reporting(Callback):
    def __init__(
        self, config: Config, clock: Clock, schedule: PolynomialDecay, total_words: int
    ) -> None:
        self._config, self._clock, self._schedule = config, clock, schedule
        self._total_words = total_words
        self._progress = Progress("training", total_words, "words", self._words_done())

    def __exit__(self, *error: object) -> None:
        self._progress.__exit__(*error)

    def on_train_step_end(self, run_context: RunContext) -> None:
        clock, interval = self._clock, self._config.print_interval
        epoch = f"epoch {clock.epoch + 1}/{self._config.passes}"
        rate = self._schedule.at(clock.history.step)
        tally = clock.history.epochs[-1] if clock.at_epoch_end else clock.latest
        loss = "no pairs" if tally.mean_loss is None else f"loss {tally.mean_loss:.4f}"
        print_line = clock.at_epoch_end or (clock.is_due(interval) if interval else None)
        self._progress.show(self._words_done(), f"{epoch}, rate {rate:.3g}, {loss}", print_line)

    def _words_done(self) -> int:
        return self._total_words * self._clock.history.step // self._clock.total_steps


class Saving(Callback):
    """Writes checkpoints. Training goes on while one reaches the disk; then an old one goes."""

    def __init__(
        self, config: Config, clock: Clock, folder: RunFolder, snapshot: Callable[[], Checkpoint]
    ) -> None:
        self._config, self._clock, self._folder, self._snapshot = config, clock, folder, snapshot
        self._background = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None

    def __exit__(self, *error: object) -> None:
        self._wait()
        self._background.shutdown()

    def on_train_end(self, run_context: RunContext) -> None:
        self._wait()

    def on_train_step_end(self, run_context: RunContext) -> None:
        clock = self._clock
        if not (clock.at_epoch_end or clock.is_due(self._config.save_checkpoint_steps)):
            return
        checkpoint = self._snapshot()
        if not all(np.isfinite(array.max() - array.min()) for array in checkpoint.arrays.values()):
            raise diverged(self._config, clock.history.step, "the vectors are not finite")
        self._wait()
        with ExitStack() as unpublished:
            path = self._folder.checkpoint_at(clock.history.step)
            checkpoint.write(unpublished.enter_context(publishing(path)))
            self._pending = self._background.submit(self._publish, unpublished.pop_all())

    def _wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def _publish(self, unpublished: ExitStack) -> None:
        unpublished.close()
        for old in self._folder.saved_checkpoints()[: -self._config.keep_checkpoint_max]:
            old.unlink()


def diverged(config: Config, step: int, sign: str) -> DivergedError:
    return DivergedError(
        f"training diverged at step {step}: {sign}. No vectors were written. "
        f"Try an lr well below {config.lr:g}"
    )
