"""Whole jobs, from text to a run folder. Bad input is refused before MindSpore is imported."""

from __future__ import annotations

import os
import tempfile
import time
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mindvec.backends.declared import BACKENDS
from mindvec.data.held_out_events import HeldOutEvents
from mindvec.data.lonely_words import LONELY_WORDS, lonely_words
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.sketches import sketched
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.evaluation.evaluate import evaluate, read_test_sets
from mindvec.evaluation.lexicon import Lexicon
from mindvec.evaluation.retrieval import Search
from mindvec.inputs.base import Input
from mindvec.inputs.kinds import KINDS
from mindvec.inputs.text.sources import Corpus
from mindvec.io.protection import own_protection, protect, protected_files
from mindvec.io.tables.part import Reading
from mindvec.progress import notice
from mindvec.settings.config import CHOSEN_BY_SIZE, Config
from mindvec.settings.facts import Facts
from mindvec.settings.memory import require_room
from mindvec.settings.run_spec import RunSpec
from mindvec.text.phrases import Phrases
from mindvec.training.beginning import Job, begin_job
from mindvec.training.facts import (
    resolve_on_ranks,
    with_corpus,
    with_devices,
)
from mindvec.training.finetune.pre_trained import (
    Earlier,
    inherited_phrases,
    inherited_tokenizer,
    read_earlier,
)
from mindvec.training.preparing import open_input, prepare_corpus
from mindvec.training.process import one_run_at_a_time
from mindvec.training.recording import hold_out_unseen, store_training_data, training_data_for
from mindvec.training.refreshing import Refresh, begin_refresh
from mindvec.training.resolving import resolve_run
from mindvec.training.searching import held_out_search, report_search
from mindvec.vectors.word_vectors import WordVectors

if TYPE_CHECKING:  # these modules import MindSpore
    from mindvec.runs.checkpoints import Checkpoint
    from mindvec.runs.resuming import Resumed
    from mindvec.training.callbacks import Scorer


def train(
    corpus: Corpus | None = None,
    config: Config | str | os.PathLike[str] | None = None,
    **settings: Any,
) -> WordVectors:
    """Trains vectors on a path, a list of paths, or any iterable of sentences.

    A sentence is a text, a list of tokens or of integer ids, or a dict with the key `text_field`.
    A DataFrame gives its column `text_field`. Missing values are skipped and counted.

    `config` may also be a recipe's name, such as `best`, or the path of a YAML file. `settings` are
    fields of `Config`, and override it. Unless either names an `output_dir`, the run folder is a
    temporary one.

    In place of a corpus, `edges` may be a graph: the path of an edge list, a NetworkX graph, a
    scipy sparse matrix, or an array, DataFrame or list of pairs. Or `events` may be an event log: a
    path or a DataFrame. Or `pairs` may be texts that belong together: a path, a DataFrame, or a
    list of tuples or dicts.
    """
    if corpus is not None:
        settings["train_data_dir"] = corpus
    given = _take_python_object(settings)
    if isinstance(config, str | os.PathLike):
        config = Config.from_yaml(config, **settings)
    else:
        config = (config or Config()).replace(**settings)
    if "output_dir" in config.model_fields_set or config.record.run_id:
        return run(config, given)
    with tempfile.TemporaryDirectory(prefix="mindvec-") as folder:
        return run(config.replace(output_dir=folder), given)


def _take_python_object(settings: dict[str, Any]) -> Any:
    """Takes an input that is no path out of the settings, which then only name its kind."""
    given = None
    for kind in KINDS:
        if not isinstance(settings.get(kind.setting), str | os.PathLike | None):
            given, settings[kind.setting] = settings[kind.setting], kind.from_python
            for name, value in kind.settings_implied_by(given).items():
                if settings.setdefault(name, value) != value:
                    raise InputError(f"{name} contradicts the {type(given).__name__}. Leave it out")
    return given


@one_run_at_a_time()
def run(config: Config, given: Any = None) -> WordVectors:
    """Resolves the settings, prepares the corpus, trains, and writes the run folder."""
    job = begin_job(config)
    with own_protection(), ExitStack() as claim:
        inputs = _open_inputs(job, given)
        job.ranks.together(lambda: job.folder.protect_inputs(job.draft))
        job.ranks.on_first(lambda: claim.enter_context(job.folder.claimed()))
        assert inputs.source is not None
        data = prepare_corpus(
            job, inputs.source, inputs.facts, inputs.phrases, inputs.pre_trained_words
        )
        spec, resumed = _resolve_with_all_facts(job, inputs, data)
        _announce(spec)
        trained = _train(job, spec, inputs, data, resumed)
        if job.ranks.is_first:
            _write_results(spec, trained, data.tokens_read)
        files_read = protected_files()
    # A program may update its model: it saves the result over the pre-trained vectors.
    protect(files_read - {Path(spec.pre_trained or "").absolute()})
    return trained.vectors


@dataclass
class _Inputs:
    """A run's opened inputs. The large ones are let go before training, to save memory."""

    source: Input | None
    score: Scorer
    earlier: dict[str, Earlier]  # the vectors that `pre_trained` and `teacher` name
    phrases: Phrases | None  # of the pre-trained vectors
    pre_trained_words: int
    facts: Facts  # the job's first facts, and the sizes of these inputs
    refresh: Refresh


class _Trained(NamedTuple):
    checkpoint: Checkpoint
    vectors: WordVectors
    held_out: HeldOutEvents | None
    search: Search | None  # among the held-out pairs
    refresh: Refresh
    kernel: str
    prepare_seconds: float


def _open_inputs(job: Job, given: Any) -> _Inputs:
    """Opens the corpus, and reads the test sets and any pre-trained or teacher's vectors."""
    draft, ranks, folder = job.draft, job.ranks, job.folder
    checkpoints = ranks.on_first(lambda: draft.resume and folder.checkpoints_to_resume())
    with own_protection():  # the pre-trained vectors' own corpus is no input of this run
        earlier = ranks.together(lambda: read_earlier(draft, ranks.is_first and not checkpoints))
    pre_trained, phrases, facts = earlier.get("pre_trained"), None, job.facts
    words, dimensions = pre_trained.vectors.matrix.shape if pre_trained else (0, 0)
    if draft.pre_trained:
        phrases = inherited_phrases(pre_trained, folder, ranks)
        tokenizer = inherited_tokenizer(pre_trained, folder, ranks)
        facts = replace(
            facts,
            pre_trained_size=dimensions,
            pre_trained_ngrams=pre_trained.ngram_lengths if pre_trained else None,
            pre_trained_tokenizer=tokenizer,
        )
        draft = ranks.together(lambda: resolve_run(job.config, facts))
    source = ranks.together(lambda: open_input(draft, given, facts))
    score = ranks.together(lambda: _scorer(draft, ranks))
    refresh = begin_refresh(draft, source, pre_trained, ranks)
    return _Inputs(source, score, earlier, phrases, words, source.with_own_facts(facts), refresh)


def _scorer(spec: RunSpec, ranks: Ranks) -> Scorer:
    path, reading = spec.eval_data_dir, Reading(spec.encoding, spec.encoding_errors)
    test_sets = read_test_sets(Path(path), reading) if path and ranks.is_first else {}
    return lambda vectors: evaluate(Lexicon(vectors), test_sets)


def _resolve_with_all_facts(
    job: Job, inputs: _Inputs, data: PreparedCorpus
) -> tuple[RunSpec, Resumed | None]:
    """Returns the final settings and, on rank 0, any checkpoint to resume from."""
    from mindvec.runs.resuming import newest_undamaged  # imports MindSpore

    config, draft, ranks = job.config, job.draft, job.ranks
    check_size = partial(require_room, resolve_run(config, inputs.facts), len(data.vocabulary))
    # The size is checked once more, because importing MindSpore has taken memory.
    ranks.together(partial(check_size, pre_trained_words=inputs.pre_trained_words))
    facts = ranks.together(lambda: with_corpus(with_devices(inputs.facts, config), draft, data))
    resumed = ranks.on_first(
        lambda: newest_undamaged(job.folder.checkpoints_to_resume() if draft.resume else [])
    )
    return resolve_on_ranks(config, facts, ranks, draft, resumed), resumed


def _announce(spec: RunSpec) -> None:
    """Prints the warnings, the values that a small corpus has changed, and the back end."""
    for warning in spec.warnings:
        notice(f"Warning: {warning}")
    unusual: dict[str, list[str]] = {}
    for name, (value, because) in spec.choices.items():
        if name in CHOSEN_BY_SIZE and value != getattr(Config(), name):
            unusual.setdefault(because, []).append(f"{name} {value}")
    for because, values in unusual.items():
        notice(f"Chose {', '.join(values)}, because {because}")
    title = next(backend.title for backend in BACKENDS if backend.name == spec.backend)
    why = (
        f", because {spec.reasons['engine']}"
        if spec.engine == "graph" and "engine" in spec.reasons
        else ""
    )
    products = " with float16 products" * spec.float16_products
    notice(f"Using {title} ({spec.device_target}, {spec.number_format}{products}){why}")


def _train(
    job: Job, spec: RunSpec, inputs: _Inputs, data: PreparedCorpus, resumed: Resumed | None
) -> _Trained:
    from mindvec.backends.devices import start_device
    from mindvec.training.starting import open_run
    from mindvec.training.trainer import train_tables

    start_device(spec)
    prepare_seconds = time.perf_counter() - job.started
    identity = resumed.checkpoint.corpus_identity if resumed else None
    source, refresh, ranks = inputs.source, inputs.refresh, job.ranks
    assert source is not None
    fingerprints = ranks.on_first(partial(training_data_for, spec, source, data, bool(resumed)))
    held_out = (
        hold_out_unseen(source, data, fingerprints, refresh, ranks, identity)
        if spec.recommender
        else None
    )
    pairs = source.held_out_pairs
    search = ranks.on_first(partial(held_out_search, pairs, fingerprints)) if pairs else None
    to_train = held_out.rest if held_out else data
    blueprint, start = open_run(spec, to_train, job.ranks, inputs.earlier, resumed)
    ranks.on_first(partial(store_training_data, spec, fingerprints, source, refresh))
    arrays = source.checkpoint_arrays(spec, blueprint.vocabulary.words)
    lonely = ranks.on_first(partial(lonely_words, to_train))
    if lonely is not None and len(lonely):
        arrays[LONELY_WORDS] = lonely
    blueprint = replace(blueprint, input_arrays=arrays)
    sketch = fingerprints and sketched(fingerprints, len(blueprint.vocabulary))
    inputs.source = source = fingerprints = pairs = None  # frees a graph's memory
    checkpoint, vectors, kernel = train_tables(spec, blueprint, start, job.ranks, inputs.score)
    vectors = checkpoint.vectors() if vectors is None else vectors
    vectors.read_sketch = partial(copy, sketch)  # unlike a lambda, this can be pickled
    return _Trained(checkpoint, vectors, held_out, search, refresh, kernel, prepare_seconds)


def _write_results(spec: RunSpec, trained: _Trained, tokens_read: int) -> None:
    """Builds any recommender or link model, and writes the vectors and the metrics."""
    from mindvec.runs.results import write_results
    from mindvec.training.counted_events import counted_events
    from mindvec.training.link_models import build_link_model
    from mindvec.training.recommending import build_recommender

    checkpoint, vectors, held_out, search, refresh, kernel, prepare_seconds = trained
    metrics: dict[str, Any] = {"search": report_search(search, vectors)} if search else {}
    if held_out:
        events = counted_events(vectors, held_out, refresh.kept.carried, refresh.continuation)
        vectors.recommender, metrics["recommender"] = build_recommender(checkpoint, vectors, events)
    elif spec.edges:
        vectors.recommender = build_link_model(spec, checkpoint, vectors)
    write_results(spec, checkpoint, kernel, vectors, tokens_read, prepare_seconds, metrics)
