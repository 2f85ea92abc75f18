"""What happens between steps: keeping count, merging, reporting, scoring and saving."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from mindspore.train import Callback, RunContext
from numpy.typing import NDArray

from mindvec.backends.devices import graph_device
from mindvec.backends.interface import Engine
from mindvec.config import Config
from mindvec.distributed.merging import Merger, is_full_merge, rows_due, rule_for
from mindvec.distributed.ranks import Ranks
from mindvec.interruption import StopRequest
from mindvec.kernels.layout import Tally
from mindvec.progress import Progress, notice
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.saving import Saver, diverged
from mindvec.training.clock import Clock
from mindvec.training.schedule import PolynomialDecay
from mindvec.vectors.word_vectors import WordVectors

Scorer = Callable[[WordVectors], list[dict[str, Any]]]

# A loss this many times that of untrained tables does not come down again.
_DIVERGED_RATIO = 3

# The CPU kernel caps its rates, so too high an lr gives noise there and no infinite loss.
_DIVERGED_FUSED_EPOCH_RATIO = 1.25


def _untrained_loss(config: Config) -> float:
    """Other objectives, and someone else's vectors, may start anywhere."""
    if config.loss != "negative_sampling" or config.teacher or config.pre_trained:
        return math.inf
    return (1 + config.neg_sample_num) * math.log(2)


class _Ticking(Callback):
    def __init__(self, config: Config, clock: Clock, ranks: Ranks) -> None:
        self._config, self._clock, self._ranks = config, clock, ranks

    def on_train_step_end(self, run_context: RunContext) -> None:
        if self._clock.at_tick:
            self.on_tick()

    def on_tick(self) -> None:
        raise NotImplementedError

    def _is_checkpoint_asked_for(self) -> bool:
        """By a signal or by save_checkpoint_steps. Merging and saving must agree on it."""
        return self._clock.is_stopping or self._clock.is_due(self._config.save_checkpoint_steps)


class Accounting(_Ticking):
    """Moves the clock, sums the ranks' losses, and stops a diverged run. It comes first."""

    def __init__(
        self, config: Config, clock: Clock, ranks: Ranks, engine: Engine, stop: StopRequest
    ) -> None:
        super().__init__(config, clock, ranks)
        self._engine, self._stop = engine, stop
        self.latest = Tally()

    def on_train_step_end(self, run_context: RunContext) -> None:
        self._clock.move_to(run_context.original_args().cur_step_num)
        super().on_train_step_end(run_context)

    def on_tick(self) -> None:
        sums = [*self._engine.take_tally().sums, self._stop.is_made]
        if self._ranks.size > 1:
            sums = self._ranks.gather(sums).sum(axis=0, dtype=float).tolist()
        self.latest, self._clock.is_stopping = Tally.from_sums(sums[:-1]), bool(sums[-1])
        self._clock.history.add(self._clock.epoch, self.latest)
        self._clock.count_time()
        self._require_below(_DIVERGED_RATIO, self.latest)
        if self._clock.at_epoch_end and self._config.engine == "fused":
            self._require_below(_DIVERGED_FUSED_EPOCH_RATIO, self._clock.history.epochs[-1])

    def _require_below(self, ratio: float, tally: Tally) -> None:
        loss = tally.mean_loss or 0.0
        if not loss < ratio * _untrained_loss(self._config):
            raise diverged(self._config, self._clock.history.step, f"the loss is {loss:.3g}")


class Merging(_Ticking):
    """Its ticks are the ends of rounds."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        ranks: Ranks,
        engine: Engine,
        counts: dict[str, NDArray[np.int64]],
    ) -> None:
        super().__init__(config, clock, ranks)
        self._engine, self._counts = engine, counts
        self._rule = rule_for(engine.name, ranks.size)
        on_host = graph_device(config) == "CPU"
        self._merger = Merger(engine.model, ranks, self._rule.boost, on_host, engine.fixed_one)

    def on_tick(self) -> None:
        config, clock, before = self._config, self._clock, self._ranks.bytes_summed
        plan, words = self._engine.plan, self._counts["input_table"]
        # A checkpoint that was asked for holds all that every rank has learned.
        is_full = self._is_checkpoint_asked_for() or is_full_merge(
            words, config.emb_size, plan, clock.rounds_done
        )
        rows = {
            name: len(counts) if is_full else rows_due(counts, plan, self._rule, clock.rounds_done)
            for name, counts in self._counts.items()
        }
        self._engine.download(rows)
        self._merger.merge(rows)
        self._engine.upload(rows)
        self._clock.history.merges += 1
        self._clock.history.merged_bytes += self._ranks.bytes_summed - before


class Reporting(_Ticking):
    def __init__(
        self,
        config: Config,
        clock: Clock,
        ranks: Ranks,
        accounting: Accounting,
        schedule: PolynomialDecay,
        words: int,
    ) -> None:
        super().__init__(config, clock, ranks)
        self._accounting, self._schedule, self._words = accounting, schedule, words
        self._progress = Progress("training", words, "words", self._words_done())

    def __exit__(self, *error: object) -> None:
        self._progress.__exit__(*error)

    def on_tick(self) -> None:
        clock, interval = self._clock, self._config.print_interval
        epoch = f"epoch {clock.epoch + 1}/{self._config.passes}"
        rate = float(self._schedule.at(clock.steps_done))
        clock.history.add_to_curve(
            clock.steps_done / clock.total_steps, rate, self._accounting.latest
        )
        tally = clock.history.epochs[-1] if clock.at_epoch_end else self._accounting.latest
        loss = "no pairs" if tally.mean_loss is None else f"loss {tally.mean_loss:.4f}"
        print_line = clock.at_epoch_end or (clock.is_due(interval) if interval else None)
        self._progress.show(self._words_done(), f"{epoch}, rate {rate:.3g}, {loss}", print_line)

    def _words_done(self) -> int:
        return self._words * self._clock.steps_done // self._clock.total_steps


class Scoring(_Ticking):
    """Rank 0 scores each epoch's vectors. That does not count as time spent training."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        ranks: Ranks,
        score: Scorer,
        snapshot: Callable[[], Checkpoint],
    ) -> None:
        super().__init__(config, clock, ranks)
        self._score, self._snapshot = score, snapshot

    def on_tick(self) -> None:
        if not self._clock.at_epoch_end:
            return
        self._clock.count_time()
        history, epoch = self._clock.history, self._clock.epoch + 1
        vectors = self._snapshot().vectors() if self._ranks.is_first else None
        if results := self._ranks.together(lambda: self._score(vectors) if vectors else None):
            history.scores[str(epoch)] = results
            scores = ((result["name"], result["score"]) for result in results)
            listed = (f"{name} {'none' if s is None else f'{s:.4f}'}" for name, s in scores)
            notice(f"epoch {epoch}: {', '.join(listed)}")
        self._clock.restart_timer()


class Saving(_Ticking):
    """Rank 0 writes checkpoints. It comes last, because it ends a run that was asked to stop."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        ranks: Ranks,
        saver: Saver,
        snapshot: Callable[[], Checkpoint],
    ) -> None:
        super().__init__(config, clock, ranks)
        self._saver, self._snapshot = saver, snapshot

    def __exit__(self, *error: object) -> None:
        self._saver.close()

    def on_tick(self) -> None:
        clock, ranks = self._clock, self._ranks
        if clock.at_epoch_end or self._is_checkpoint_asked_for():
            checkpoint = self._snapshot() if ranks.is_first else None
            ranks.together(lambda: self._saver.save(checkpoint) if checkpoint else None)
        if clock.is_stopping:
            ranks.together(self._saver.wait)
            notice(f"Stopped with a checkpoint of step {clock.history.step}. Go on with --resume")
            raise KeyboardInterrupt
