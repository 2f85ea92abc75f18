"""Trains a prepared corpus: joins the engine, the loop and the callbacks."""

from __future__ import annotations

from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec import files
from mindvec.config import Config
from mindvec.data.prepared import PreparedCorpus
from mindvec.text.subwords import choose_subwords
from mindvec.text.vocabulary import Vocabulary
from mindvec.training.adapting import begin_from
from mindvec.training.blueprint import Blueprint
from mindvec.training.callbacks import Accounting, Merging, Reporting, Saving, Scorer, Scoring
from mindvec.training.checkpoints import HASHES, Checkpoint
from mindvec.training.clock import Clock
from mindvec.training.earlier_vectors import Earlier
from mindvec.training.engine import Engine
from mindvec.training.fused import FusedEngine
from mindvec.training.fused_cuda import CudaEngine
from mindvec.training.graph import GraphEngine
from mindvec.training.history import History
from mindvec.training.interruption import StopRequest, handling_signals
from mindvec.training.loop import is_sinking, run_loop
from mindvec.training.memory import require_room
from mindvec.training.origin import Origin
from mindvec.training.plan import Place, Plan
from mindvec.training.ranks import Ranks
from mindvec.training.resuming import find_start, restore
from mindvec.training.run_folder import RunFolder
from mindvec.training.saving import Saver
from mindvec.training.schedule import PolynomialDecay
from mindvec.training.settings import training_settings


@dataclass(frozen=True)
class Trained:
    checkpoint: Checkpoint
    engine: str
    kernel: str


class _Start(NamedTuple):
    """What rank 0 finds to start from. With no arrays the tables start at random."""

    vocabulary: Vocabulary
    arrays: dict[str, NDArray[Any]]
    origin: Origin | None = None
    history: History | None = None
    place: Place | None = None


def train_prepared(
    config: Config,
    corpus: PreparedCorpus,
    folder: RunFolder,
    ranks: Ranks,
    score: Scorer,
    earlier: dict[str, Earlier],
) -> Trained:
    """`config` must be resolved, and its device started.

    `earlier` has what `teacher` names, and on rank 0 of a fresh run what `pre_trained` names. It is
    emptied, to save memory.
    """
    _require_agreement(config, corpus, ranks)
    parts = ranks.together(lambda: _own_parts(config, corpus, earlier.pop("teacher", None)))
    start = ranks.together(
        lambda: (
            _open_folder(config, corpus, folder, earlier.pop("pre_trained", None))
            if ranks.is_first
            else _Start(corpus.vocabulary, {})
        )
    )
    start = _from_first(start, config, ranks)
    blueprint = Blueprint(corpus, start.vocabulary, start.origin, **parts)
    with closing(_new_engine(config, blueprint, ranks, start.place)) as engine:
        if start.place or start.origin:
            restore(engine, start.arrays, ranks)
        history, place = start.history or History(), start.place
        del start  # a second copy of the optimizer's state
        checkpoint = _train(config, blueprint, ranks, score, engine, history, place)
    return Trained(checkpoint, engine.name, engine.kernel)


def _own_parts(config: Config, corpus: PreparedCorpus, teacher: Earlier | None) -> dict[str, Any]:
    """Of the blueprint: those that every rank works out for itself."""
    vocabulary = corpus.vocabulary
    if not config.subwords:
        return {"teacher": teacher and teacher.as_teacher(vocabulary)}
    hashes, pieces = choose_subwords(vocabulary.words, vocabulary.counts, config.max_subwords)
    require_room(config, len(vocabulary), len(hashes))
    return {"hashes": hashes, "pieces": pieces}


def _from_first(start: _Start, config: Config, ranks: Ranks) -> _Start:
    """Rank 0's start, but for its arrays."""
    if ranks.size == 1:
        return start
    if told := ranks.from_first(
        start.place and [asdict(start.history or History()), asdict(start.place)]
    ):
        start = start._replace(history=History.from_dict(told[0]), place=Place(**told[1]))
    if not config.pre_trained:
        return start
    vocabulary = Vocabulary.from_tsv(ranks.from_first(start.vocabulary.tsv))
    shapes = (len(vocabulary), config.emb_size), (len(vocabulary),), (config.emb_size,)
    own = vars(start.origin).values() if start.origin else map(np.zeros, shapes)
    vectors, known, offset = map(ranks.array_from_first, own)
    return start._replace(vocabulary=vocabulary, origin=Origin(vectors, known.astype("u1"), offset))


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
        arrays = engine.model.tables() | {p.name: p.asnumpy() for p in engine.optimizer_state()}
        if blueprint.hashes is not None:
            arrays[HASHES] = blueprint.hashes.astype("<u8").view(np.uint8)
        if origin:
            arrays |= origin.as_arrays()
            if config.l2sp and clock.at_epoch_end:
                history.penalties[str(clock.epoch + 1)] = origin.penalty(arrays["input_table"])
        facts = config.model_dump(), corpus.identity, history, clock.place, corpus.phrases
        return Checkpoint(arrays, blueprint.vocabulary, *facts)

    if clock.steps_done < clock.total_steps:
        shared, stop = (config, clock, ranks), StopRequest()
        accounting = Accounting(*shared, engine, stop)
        callbacks = [
            accounting,
            *([Merging(*shared, engine, blueprint.row_counts())] if trains_apart else []),
            Reporting(*shared, accounting, schedule, corpus.tokens_read * config.passes),
            *([Scoring(*shared, score, snapshot)] if config.eval_data_dir else []),
            Saving(*shared, Saver(config, RunFolder(config)), snapshot),
        ]
        with handling_signals(stop):
            run_loop(engine, schedule, callbacks, is_sinking(config), skip=clock.first_step)
        if stop.is_made:  # after the last step, whose checkpoint is safe
            raise KeyboardInterrupt
        clock.count_time()
    return snapshot()


def _require_agreement(config: Config, corpus: PreparedCorpus, ranks: Ranks) -> None:
    loop_settings = "save_checkpoint_steps", "dataset_sink_mode", "device_target"
    facts = training_settings(config) | {name: getattr(config, name) for name in loop_settings}
    facts["whether eval_data_dir is set"] = bool(config.eval_data_dir)
    text = f"{len(corpus.vocabulary):,} words, {corpus.tokens_read:,} tokens, {corpus.identity}"
    ranks.require_equal(facts | {"their vocabulary or text": text})


def _new_engine(config: Config, blueprint: Blueprint, ranks: Ranks, place: Place | None) -> Engine:
    corpus = blueprint.corpus

    def planner(round_size: int) -> Plan:
        if place:  # the rounds must hold the same blocks as before, whatever the ranks and threads
            return Plan(corpus.block_count, config.passes, place.rounds_per_epoch, config.seed)
        return Plan.with_round_size(corpus.block_count, config.passes, round_size, config.seed)

    fused = CudaEngine if config.device_target == "GPU" else FusedEngine
    return (fused if config.engine == "fused" else GraphEngine)(config, blueprint, ranks, planner)


def _open_folder(
    config: Config, corpus: PreparedCorpus, folder: RunFolder, earlier: Earlier | None
) -> _Start:
    start = _Start(corpus.vocabulary, {})
    if found := find_start(config, corpus, folder) if config.resume else None:
        origin = Origin.from_arrays(found.arrays)
        start = _Start(found.vocabulary, found.arrays, origin, found.history, found.place)
    else:
        if earlier:
            vocabulary, origin, tables = begin_from(earlier, config, corpus)
            start = _Start(vocabulary, dict(tables), origin)
        folder.set_aside_earlier_run()
    # In full, so that the run folder leads to its moved parts from anywhere.
    places = {name: getattr(config, name) for name in ("ckpt_dir", "w2v_emb_save_dir")}
    moved = {name: Path(place).absolute() for name, place in places.items() if place}
    saved = config.replace(resume=False, run_distribute=False, **moved)
    files.write_text(folder.config, saved.to_yaml())
    files.write_text(folder.vocabulary, start.vocabulary.tsv)
    if corpus.phrases:
        files.write_text(folder.phrases, corpus.phrases.tsv)
    return start
