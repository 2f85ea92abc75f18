"""Trains a prepared corpus: joins the back end, the loop and the callbacks."""

from __future__ import annotations

from contextlib import closing

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.declared import backend_module
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.interruption import StopRequest, handling_signals
from mindvec.runs.checkpoints import Checkpoint
from mindvec.spec.run_spec import RunSpec
from mindvec.training.callbacks import Accounting, Merging, Reporting, Saving, Scorer, Scoring
from mindvec.training.loop import is_sinking, run_loop
from mindvec.training.starting import Start
from mindvec.training.state import TrainingState


def train_tables(
    spec: RunSpec, blueprint: Blueprint, start: Start, ranks: Ranks, score: Scorer
) -> tuple[Checkpoint, str]:
    """Returns the trained model, and a description of the kernel that trained it."""
    opened = backend_module(spec.backend, "backend").Backend(spec, blueprint, ranks)
    with closing(opened) as backend:
        state = TrainingState(spec, blueprint, backend, ranks, start.history, start.place)
        if start.place or start.origin:
            state.restore(start.arrays)
        if state.clock.steps_done < state.clock.total_steps:
            _take_steps(state, score)
        if not any(tally.pairs for tally in state.clock.history.epochs):
            raise InputError("subsampling left no pair of words to train on. Use --sample 0")
        return state.snapshot(), backend.kernel


def _take_steps(state: TrainingState, score: Scorer) -> None:
    stop = StopRequest()
    state.clock.restart_timer()
    callbacks = [
        Accounting(state, stop),
        *([Merging(state)] if state.trains_apart else []),
        Reporting(state),
        *([Scoring(state, score)] if state.spec.eval_data_dir else []),
        Saving(state),
    ]
    with handling_signals(stop):
        run_loop(
            state.backend, state.schedule, callbacks, is_sinking(state.spec), state.clock.first_step
        )
    if stop.is_made:  # after the last step, whose checkpoint is safe
        raise KeyboardInterrupt
    state.clock.count_time()
