"""What happens between steps: keeping count, merging, reporting, scoring and saving."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np
from mindspore.train import Callback, RunContext

from mindvec.distributed.interruption import StopRequest
from mindvec.distributed.merging import Due, MergeSchedule
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Tally
from mindvec.progress import Progress, notice, watching
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.run_folder import RunFolder
from mindvec.runs.saving import Saver
from mindvec.training.scalars import Scalars
from mindvec.training.state import TrainingState
from mindvec.vectors.word_vectors import WordVectors

Scorer = Callable[[WordVectors], list[dict[str, Any]]]

# A loss this many times that of untrained tables does not come down again.
_DIVERGED_RATIO = 3

# The CPU kernel caps its rates, so too high an lr gives noise there and no infinite loss.
_DIVERGED_FUSED_EPOCH_RATIO = 1.25

# Without a terminal, a run of many short epochs prints a line after only this many of them.
_MOST_EPOCH_LINES = 5

_SECONDS_BETWEEN_SCALARS = 2.0


class _AtSync(Callback):
    """A callback that acts after every step or, if ranks merge their tables, after every round."""

    def __init__(self, state: TrainingState) -> None:
        self._state, self._spec = state, state.spec
        self._clock, self._ranks = state.clock, state.ranks

    def on_train_step_end(self, run_context: RunContext) -> None:
        if self._clock.at_sync:
            self.on_sync()

    def on_sync(self) -> None:
        raise NotImplementedError

    def _is_checkpoint_asked_for(self) -> bool:
        """Whether a signal or a setting asks for a checkpoint now."""
        clock, spec = self._clock, self._spec
        is_epochs = clock.at_epoch_end and spec.checkpoints_every_epoch
        return clock.is_stopping or is_epochs or clock.is_due(spec.save_checkpoint_steps)


class Accounting(_AtSync):
    """Moves the clock, sums the ranks' losses, and stops a diverged run. It comes first.

    Where a thread merges, the sums come a round late too, so that no rank waits for the slowest.
    They are up to date at an epoch's end and for a checkpoint.
    """

    def __init__(self, state: TrainingState, stop: StopRequest) -> None:
        super().__init__(state)
        self._stop, self._may_be_late = (
            stop,
            self._spec.merges_late and self._spec.engine == "fused",
        )
        self._late: Future[list[float]] | None = None

    def on_train_step_end(self, run_context: RunContext) -> None:
        self._clock.move_to(run_context.original_args().cur_step_num)
        super().on_train_step_end(run_context)

    def on_sync(self) -> None:
        self._clock.count_time()
        if not (
            arrived := self._exchange([*self._state.backend.take_tally().sums, self._stop.is_made])
        ):
            self._state.latest = None
            return
        self._state.latest = Tally.from_sums(np.sum(arrived, axis=0)[:-1].tolist())
        self._clock.history.add(self._clock.epoch, self._state.latest)
        self._require_below(_DIVERGED_RATIO, self._state.latest)
        if self._clock.at_epoch_end and self._spec.engine == "fused":
            self._require_below(_DIVERGED_FUSED_EPOCH_RATIO, self._clock.history.epochs[-1])

    def _exchange(self, own: list[float]) -> list[list[float]]:
        """Returns the ranks' sums that have arrived. The last value counts the requests to stop."""

        def summed(ranks: Ranks) -> list[float]:
            return own if ranks.size == 1 else list(ranks.gather(own).sum(axis=0, dtype=float))

        clock, arrived = self._clock, [self._late.result()] if self._late else []
        clock.is_stopping, self._late = any(sums[-1] for sums in arrived), None
        if self._may_be_late and not (clock.at_epoch_end or self._is_checkpoint_asked_for()):
            self._late = self._ranks.in_background(summed)
        else:
            arrived.append(summed(self._ranks))
            clock.is_stopping = bool(arrived[-1][-1])
        return arrived

    def _require_below(self, ratio: float, tally: Tally) -> None:
        loss = tally.mean_loss or 0.0
        if not loss < ratio * (self._spec.untrained_loss or math.inf):
            raise self._state.diverged(f"the loss is {loss:.3g}")


class Merging(_AtSync):
    """Ends the merge that ran during the round, and merges at once if that is needed."""

    def __init__(self, state: TrainingState) -> None:
        super().__init__(state)
        counts = state.blueprint.row_counts(state.spec)
        self._schedule = MergeSchedule(counts, state.backend.plan, state.spec)
        self._merger = state.backend.tables.merger(state.ranks, state.spec.merge_boost)
        self._bytes_before = self._clock.history.merged_bytes
        self._due_late: Due | None = None

    def on_sync(self) -> None:
        clock, schedule = self._clock, self._schedule
        self._merger.finish()
        # A checkpoint that was asked for holds all that every rank has learned.
        if self._is_checkpoint_asked_for() or schedule.is_full(clock.rounds_done):
            before = self._merger.bytes_summed
            with watching("merging", None, "bytes", lambda: self._merger.bytes_summed - before):
                self._merger.merge(schedule.all_rows)
        elif self._spec.merges_late:
            self._due_late = schedule.due(clock.rounds_done)
        else:
            self._merger.merge(schedule.due(clock.rounds_done))
        clock.history.merges += 1
        clock.history.merged_bytes = self._bytes_before + self._merger.bytes_summed

    def start_late_merge(self) -> None:
        due, self._due_late = self._due_late, None
        if due:
            self._merger.start(due)


class StartingLateMerge(_AtSync):
    """Comes last, because any further message between the ranks would wait for the merge."""

    def __init__(self, state: TrainingState, merging: Merging) -> None:
        super().__init__(state)
        self._merging = merging

    def on_sync(self) -> None:
        self._merging.start_late_merge()


class Reporting(_AtSync):
    def __init__(self, state: TrainingState) -> None:
        super().__init__(state)
        self._words = state.blueprint.corpus.tokens_read * state.spec.passes
        self._progress = Progress("training", self._words, "words", self._words_done())

    def __exit__(self, *error: object) -> None:
        self._progress.__exit__(*error)

    def on_sync(self) -> None:
        clock, interval, latest = self._clock, self._spec.print_interval, self._state.latest
        if latest is None:
            return
        epoch = f"epoch {clock.epoch + 1}/{self._spec.passes}"
        rate = float(self._state.schedule.at(clock.steps_done))
        clock.history.add_to_curve(clock.steps_done / clock.total_steps, rate, latest)
        tally = clock.history.epochs[-1] if clock.at_epoch_end else latest
        loss = "no pairs" if tally.mean_loss is None else f"loss {tally.mean_loss:.4f}"
        print_line: bool | None = clock.at_epoch_end or clock.is_due(interval)
        if not interval:  # None leaves it to the time since the last line
            epochs_left = self._spec.passes - 1 - clock.epoch
            stride = math.ceil(self._spec.passes / _MOST_EPOCH_LINES)
            print_line = (clock.at_epoch_end and epochs_left % stride == 0) or None
        self._progress.show(self._words_done(), f"{epoch}, rate {rate:.3g}, {loss}", print_line)

    def _words_done(self) -> int:
        return self._words * self._clock.steps_done // self._clock.total_steps


class Scoring(_AtSync):
    """Rank 0 scores each epoch's vectors. That does not count as time spent training."""

    def __init__(self, state: TrainingState, score: Scorer) -> None:
        super().__init__(state)
        self._score = score

    def on_sync(self) -> None:
        if not self._clock.at_epoch_end:
            return
        self._clock.count_time()
        history, epoch = self._clock.history, self._clock.epoch + 1
        vectors = self._state.snapshot().vectors() if self._ranks.is_first else None
        if results := self._ranks.together(lambda: self._score(vectors) if vectors else None):
            history.scores[str(epoch)] = results
            scores = ((result["name"], result["score"]) for result in results)
            listed = (f"{name} {'none' if s is None else f'{s:.4f}'}" for name, s in scores)
            notice(f"epoch {epoch}: {', '.join(listed)}")
        self._clock.restart_timer()


class Plotting(_AtSync):
    """Rank 0 writes TensorBoard scalars: each epoch's, and a running mean every few seconds."""

    def __init__(self, state: TrainingState) -> None:
        super().__init__(state)
        self._scalars = Scalars(RunFolder(state.spec).tensorboard / state.spec.run_id)
        self._restart()

    def __exit__(self, *error: object) -> None:
        self._scalars.close()

    def on_sync(self) -> None:
        clock, history, state = self._clock, self._clock.history, self._state
        self._tally += state.latest or Tally()
        seconds, steps = history.train_seconds - self._seconds, clock.steps_done - self._steps
        if not (clock.at_epoch_end or clock.is_stopping or seconds > _SECONDS_BETWEEN_SCALARS):
            return
        words = state.blueprint.corpus.tokens_read * self._spec.passes * steps / clock.total_steps
        values = {
            "train/loss": self._tally.mean_loss,
            "train/rate": float(state.schedule.at(clock.steps_done)),
            "train/words_per_second": words / seconds,
        }
        if clock.at_epoch_end:
            values["epoch/loss"] = history.epochs[-1].mean_loss
            for result in history.scores.get(str(clock.epoch + 1), []):
                values[f"scores/{result['name']}"] = result["score"]
        self._scalars.write(history.step, values)
        self._restart()

    def _restart(self) -> None:
        clock = self._clock
        self._tally, self._seconds, self._steps = (
            Tally(),
            clock.history.train_seconds,
            clock.steps_done,
        )


class Saving(_AtSync):
    """Rank 0 writes checkpoints. It follows the reports, since it ends a run that is to stop."""

    def __init__(self, state: TrainingState, saver: Saver) -> None:
        super().__init__(state)
        self._saver = saver
        self._seconds_before = self._clock.history.train_seconds  # trained before resuming
        self.final: Checkpoint | None = None  # of the run's last step

    def on_sync(self) -> None:
        clock, ranks = self._clock, self._ranks
        if clock.at_epoch_end and ranks.is_first:
            self._state.record_penalty()
        if self._is_checkpoint_asked_for() or (clock.at_epoch_end and self._is_epoch_saved()):
            started = time.perf_counter()
            ranks.together(self._saver.wait)
            checkpoint = self._state.snapshot(self._saver.copies) if ranks.is_first else None
            ranks.together(lambda: self._saver.save(checkpoint) if checkpoint else None)
            self._saver.budget.add(time.perf_counter() - started, checkpoints=1)
            self.final = checkpoint if clock.steps_done == clock.total_steps else None
        if clock.is_stopping:
            ranks.together(self._saver.wait)
            notice(
                f"Stopped with a checkpoint of step {clock.history.step}. Continue with --resume"
            )
            raise KeyboardInterrupt

    def _is_epoch_saved(self) -> bool:
        clock = self._clock
        if clock.steps_done == clock.total_steps:
            return True
        seconds = clock.history.train_seconds - self._seconds_before
        progress = clock.steps_done / clock.total_steps
        answer = self._ranks.on_first(lambda: self._saver.is_affordable(seconds, progress))
        return bool(self._ranks.from_first(answer))
