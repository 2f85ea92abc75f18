"""Trains a prepared corpus: joins the back end, the loop and the callbacks."""

from __future__ import annotations

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.declared import backend_module
from mindvec.distributed.interruption import StopRequest, handling_signals
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.saving import Saver, is_finite
from mindvec.settings.run_spec import RunSpec
from mindvec.training.callbacks import (
    Accounting,
    Merging,
    Plotting,
    Reporting,
    Saving,
    Scorer,
    Scoring,
    StartingLateMerge,
)
from mindvec.training.loop import is_sinking, run_loop
from mindvec.training.starting import Start
from mindvec.training.state import TrainingState
from mindvec.vectors.word_vectors import WordVectors


def train_tables(
    spec: RunSpec, blueprint: Blueprint, start: Start, ranks: Ranks, score: Scorer
) -> tuple[Checkpoint, WordVectors | None, str]:
    """Returns the trained model, its vectors if they are ready, and a description of the kernel."""
    module = backend_module(spec.backend, "pair_backend" if spec.pairs else "backend")
    opened = module.Backend(spec, blueprint, ranks)
    with closing(opened) as backend:
        state = TrainingState(spec, blueprint, backend, ranks, start.history, start.place)
        if start.place or start.origin:
            state.restore(start.arrays)
        is_unfinished = state.clock.steps_done < state.clock.total_steps
        saved, vectors = _take_steps(state, score) if is_unfinished else (None, None)
        if not any(tally.pairs for tally in state.clock.history.epochs):
            raise InputError("subsampling left no pair of words to train on. Use --sample 0")
        trained = replace(saved, history=state.clock.history) if saved else state.snapshot()
        return trained, vectors, backend.kernel


def _take_steps(
    state: TrainingState, score: Scorer
) -> tuple[Checkpoint | None, WordVectors | None]:
    """Returns the last checkpoint once it is on disk, and any vectors that were made meanwhile."""
    stop, saver = StopRequest(), Saver(state.spec, state.checkpoint_bytes())
    state.clock.restart_timer()
    merging = Merging(state) if state.trains_apart else None
    callbacks = [
        Accounting(state, stop),
        *([merging] if merging else []),
        Reporting(state),
        *([Scoring(state, score)] if state.spec.eval_data_dir else []),
        *([Plotting(state)] if state.spec.tensorboard and state.ranks.is_first else []),
        saving := Saving(state, saver),
        *([StartingLateMerge(state, merging)] if merging else []),
    ]
    of_ranks = [signal.SIGUSR1] if state.spec.run_distribute else []
    with ThreadPoolExecutor(1) as pool:
        with handling_signals(stop, *of_ranks), closing(saver):
            sink, skip = is_sinking(state.spec), state.clock.first_step
            run_loop(state.backend, state.schedule, callbacks, sink, skip)
            vectors = pool.submit(_finite_vectors, saving.final if saver.is_writing else None)
        if stop.is_made:  # after the last step, whose checkpoint is safe
            raise KeyboardInterrupt
        state.clock.count_time()
    return saving.final, vectors.result()


def _finite_vectors(checkpoint: Checkpoint | None) -> WordVectors | None:
    """Returns the checkpoint's vectors, or None if its tables are not finite.

    The saver reports such tables, and numpy's warnings would bury its message.
    """
    return checkpoint.vectors() if checkpoint and is_finite(checkpoint) else None
