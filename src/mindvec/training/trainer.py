"""Trains a prepared corpus: joins the engine, the loop and the callbacks."""

from __future__ import annotations

from dataclasses import dataclass

from mindvec.config import Config
from mindvec.data.prepared import PreparedCorpus
from mindvec.training.callbacks import Accounting, Clock, Reporting, Saving
from mindvec.training.checkpoints import Checkpoint
from mindvec.training.devices import start_device
from mindvec.training.engine import Engine
from mindvec.training.fused import FusedEngine
from mindvec.training.graph import GraphEngine
from mindvec.training.history import History
from mindvec.training.loop import is_sinking, run_loop
from mindvec.training.run_folder import RunFolder
from mindvec.training.schedule import PolynomialDecay


@dataclass(frozen=True)
class Trained:
    checkpoint: Checkpoint
    engine: str
    kernel: str


def train_prepared(config: Config, corpus: PreparedCorpus, folder: RunFolder) -> Trained:
    """`config` must be resolved."""
    assert config.lr is not None and config.end_lr is not None
    start_device(config)
    engine: Engine = (FusedEngine if config.engine == "fused" else GraphEngine)(config, corpus)
    history = History()
    clock = Clock(engine, history)
    decay_step = config.decay_step or clock.total_steps
    schedule = PolynomialDecay(config.lr, config.end_lr, decay_step, config.power)

    def snapshot() -> Checkpoint:
        arrays = engine.model.tables()
        return Checkpoint(arrays, corpus.vocabulary, config.model_dump(), corpus.identity, history)

    callbacks = [
        Accounting(config, engine, clock),
        Reporting(config, clock, schedule, corpus.tokens_read * config.passes),
        Saving(config, clock, folder, snapshot),
    ]
    run_loop(engine, schedule, callbacks, is_sinking(config))
    return Trained(snapshot(), engine.name, engine.kernel)
