"""Trains a prepared corpus: joins the engine, the loop and the callbacks."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu.backend import FixedPointEngine, FusedEngine
from mindvec.backends.cuda.backend import CudaEngine
from mindvec.backends.graph.backend import GraphEngine
from mindvec.backends.interface import Engine
from mindvec.config import Config
from mindvec.data.plan import Place, Plan
from mindvec.data.prepared import PreparedCorpus
from mindvec.distributed.ranks import Ranks
from mindvec.finetune.earlier_vectors import Earlier
from mindvec.interruption import StopRequest, handling_signals
from mindvec.runs.checkpoints import HASHES, Checkpoint
from mindvec.runs.history import History
from mindvec.runs.resuming import restore
from mindvec.runs.run_folder import RunFolder
from mindvec.runs.saving import Saver
from mindvec.spec.resolve import training_settings
from mindvec.training.callbacks import Accounting, Merging, Reporting, Saving, Scorer, Scoring
from mindvec.training.clock import Clock
from mindvec.training.loop import is_sinking, run_loop
from mindvec.training.schedule import PolynomialDecay
from mindvec.training.starting import open_run


@dataclass(frozen=True)
class Trained:
    checkpoint: Checkpoint
    engine: str
    kernel: str


def train_prepared(
    config: Config,
    corpus: PreparedCorpus,
    folder: RunFolder,
    ranks: Ranks,
    score: Scorer,
    earlier: dict[str, Earlier],
) -> Trained:
    """`config` must be resolved, and its device started."""
    _require_agreement(config, corpus, ranks, earlier.get("teacher"))
    blueprint, start = open_run(config, corpus, folder, ranks, earlier)
    with closing(_new_engine(config, blueprint, ranks, start.place)) as engine:
        if start.place or start.origin:
            restore(engine, start.arrays, ranks)
        history, place = start.history or History(), start.place
        del start  # a second copy of the optimizer's state
        checkpoint = _train(config, blueprint, ranks, score, engine, history, place)
    return Trained(checkpoint, engine.name, engine.kernel)


def _train(
    config: Config,
    blueprint: Blueprint,
    ranks: Ranks,
    score: Scorer,
    engine: Engine,
    history: History,
    place: Place | None,
) -> Checkpoint:
    assert config.lr is not None and config.end_lr is not None
    corpus, origin = blueprint.corpus, blueprint.origin
    trains_apart = ranks.size > 1 and config.optimizer != "adam"
    clock = Clock(engine, history, ranks.size, place, engine.steps_per_round if trains_apart else 1)
    decay_step = config.decay_step or clock.total_steps
    schedule = PolynomialDecay(config.lr, config.end_lr, decay_step, config.power)

    def snapshot() -> Checkpoint:
        engine.download()
        return checkpoint_of(engine.model.tables())

    def snapshot_to_write() -> Checkpoint:
        return replace(checkpoint_of(engine.trained_tables()), fixed_one=engine.fixed_one)

    def checkpoint_of(tables: dict[str, NDArray[Any]]) -> Checkpoint:
        arrays = tables | {p.name: p.asnumpy() for p in engine.optimizer_state()}
        if blueprint.hashes is not None:
            arrays[HASHES] = blueprint.hashes.astype("<u8").view(np.uint8)
        if origin:
            arrays |= origin.as_arrays()
            if config.l2sp and clock.at_epoch_end:
                history.penalties[str(clock.epoch + 1)] = origin.penalty(arrays["input_table"])
        return Checkpoint(
            arrays,
            blueprint.vocabulary,
            config.model_dump(),
            corpus.identity,
            history,
            clock.place,
            corpus.phrases,
            blueprint.teacher_identity,
            blueprint.pieces,
        )

    if clock.steps_done < clock.total_steps:
        shared, stop = (config, clock, ranks), StopRequest()
        accounting = Accounting(*shared, engine, stop)
        callbacks = [
            accounting,
            *([Merging(*shared, engine, blueprint.row_counts())] if trains_apart else []),
            Reporting(*shared, accounting, schedule, corpus.tokens_read * config.passes),
            *([Scoring(*shared, score, snapshot)] if config.eval_data_dir else []),
            Saving(*shared, Saver(config, RunFolder(config)), snapshot_to_write),
        ]
        with handling_signals(stop):
            run_loop(engine, schedule, callbacks, is_sinking(config), skip=clock.first_step)
        if stop.is_made:  # after the last step, whose checkpoint is safe
            raise KeyboardInterrupt
        clock.count_time()
    return snapshot()


def _require_agreement(
    config: Config, corpus: PreparedCorpus, ranks: Ranks, teacher: Earlier | None
) -> None:
    loop_settings = "save_checkpoint_steps", "dataset_sink_mode", "device_target", "fixed_point"
    facts = training_settings(config) | {name: getattr(config, name) for name in loop_settings}
    facts["whether eval_data_dir is set"] = bool(config.eval_data_dir)
    facts["their teacher's vectors"] = teacher and teacher.identity
    text = f"{len(corpus.vocabulary):,} words, {corpus.tokens_read:,} tokens, {corpus.identity}"
    ranks.require_equal(facts | {"their vocabulary or text": text})


def _new_engine(config: Config, blueprint: Blueprint, ranks: Ranks, place: Place | None) -> Engine:
    corpus = blueprint.corpus

    def planner(round_size: int) -> Plan:
        if place:  # the rounds must hold the same blocks as before, whatever the ranks and threads
            return Plan(corpus.block_count, config.passes, place.rounds_per_epoch, config.seed)
        return Plan.with_round_size(corpus.block_count, config.passes, round_size, config.seed)

    on_cpu = FixedPointEngine if config.fixed_point else FusedEngine
    fused = CudaEngine if config.device_target == "GPU" else on_cpu
    return (fused if config.engine == "fused" else GraphEngine)(config, blueprint, ranks, planner)
