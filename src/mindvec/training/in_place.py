"""Trains tables that the caller holds. There is no run folder, and there are no checkpoints."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
from mindspore.train import Callback, RunContext
from numpy.typing import NDArray

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu.tables import FloatTables
from mindvec.backends.declared import backend_module
from mindvec.backends.devices import start_device
from mindvec.data.block_files import IdStream
from mindvec.data.prepared import PreparedCorpus, prepare_ids
from mindvec.distributed.interruption import StopRequest, handling_signals
from mindvec.distributed.ranks import Ranks
from mindvec.kernels.layout import Floats, WordSubwords
from mindvec.model.origin import Origin
from mindvec.model.table_layout import row_chunks
from mindvec.progress import notice
from mindvec.runs.history import History
from mindvec.settings.config import Config
from mindvec.training.callbacks import Accounting, Reporting
from mindvec.training.facts import first_facts, with_corpus, with_devices
from mindvec.training.loop import is_sinking, run_loop
from mindvec.training.process import one_run_at_a_time
from mindvec.training.resolving import resolve_run
from mindvec.training.state import TrainingState

HeldTables = Mapping[str, tuple[Floats, NDArray[np.intp]]]
"""For each of the model's tables, the caller's array and the row that each id has in it."""


@one_run_at_a_time()
def train_in_place(
    config: Config,
    stream: IdStream,
    held: HeldTables,
    on_epoch: Callable[[History], None] | None,
    subwords: WordSubwords | None = None,
    frozen: NDArray[np.bool_] | None = None,
) -> History:
    """Trains the `held` arrays on a stream of ids, and returns the history of the losses.

    The arrays are up to date when `on_epoch` is called after each epoch, and at the end.
    `subwords` and `frozen` are by word id, for a config with the settings `subwords` or `freeze`.
    """
    with tempfile.TemporaryDirectory(prefix="mindvec-") as folder:
        corpus = prepare_ids(stream, Path(folder, "blocks"))
        facts = with_corpus(with_devices(first_facts(config), config), config, corpus)
        spec = resolve_run(config, facts)
        notice(f"Training on {spec.device_target} in {spec.number_format}, from lr {spec.lr:.3g}")
        start_device(spec)
        blueprint, ranks, stop = _blueprint(corpus, held, subwords, frozen), Ranks(), StopRequest()
        opened = backend_module(spec.backend, "backend").Backend(spec, blueprint, ranks)
        with closing(opened) as backend, handling_signals(stop):
            state = TrainingState(spec, blueprint, backend, ranks, History(), None)
            copying = _Copying(state, held, on_epoch)
            callbacks = [Accounting(state, stop), Reporting(state), copying]
            try:
                copying.write_tables()
                run_loop(backend, state.schedule, callbacks, is_sinking(spec), 0)
            finally:
                if isinstance(backend.tables, FloatTables):  # which `close` does not release
                    backend.tables.release()
    return state.clock.history


def _blueprint(
    corpus: PreparedCorpus,
    held: HeldTables,
    subwords: WordSubwords | None,
    frozen: NDArray[np.bool_] | None,
) -> Blueprint:
    origin = hashes = None
    if frozen is not None:
        array, rows = held["input_table"]
        origin = Origin(array[rows], frozen.astype(np.uint8), np.zeros_like(array[0]))
    if subwords:  # the caller's row identifies a subword
        hashes = held["subword_table"][1].astype(np.uint64)
    return Blueprint(corpus, corpus.vocabulary, origin, hashes=hashes, subwords=subwords)


class _Copying(Callback):
    """Copies rows between the caller and the back end. It also ends a run that is to stop."""

    def __init__(
        self, state: TrainingState, held: HeldTables, on_epoch: Callable[[History], None] | None
    ) -> None:
        self._clock, self._tables, self._on_epoch = state.clock, state.backend.tables, on_epoch
        self._state = state
        self._chunks = [
            (name, ids, array, rows[ids])
            for name, (array, rows) in held.items()
            for ids in row_chunks(len(rows), array.shape[1])
        ]

    def write_tables(self) -> None:
        for name, ids, array, rows in self._chunks:
            self._tables.write(name, ids, array[rows])

    def on_train_step_end(self, run_context: RunContext) -> None:
        clock = self._clock
        is_watched = self._on_epoch and clock.at_epoch_end
        if is_watched or clock.is_stopping or clock.steps_done == clock.total_steps:
            self._read_tables()
        if clock.is_stopping:
            raise KeyboardInterrupt
        if self._on_epoch and is_watched:
            self._on_epoch(clock.history)
            self.write_tables()  # the caller may have changed its arrays

    def _read_tables(self) -> None:
        for name, ids, array, rows in self._chunks:
            if not np.isfinite(values := self._tables.read(name, ids)).all():
                raise self._state.diverged("the vectors are not finite")
            array[rows] = values
