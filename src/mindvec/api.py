"""Whole jobs, from text to a run folder. Bad input is refused before MindSpore is imported."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mindvec.backends.declared import BACKENDS
from mindvec.config import CHOSEN_BY_SIZE, Config, Settings
from mindvec.corpus.sources import Corpus
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.evaluation.evaluate import evaluate, read_test_sets
from mindvec.evaluation.lexicon import Lexicon
from mindvec.finetune.earlier_vectors import inherited_phrases, read_earlier
from mindvec.graphs.graph import Graph
from mindvec.graphs.smoothing import edge_arrays
from mindvec.progress import notice
from mindvec.recommending.held_out_events import hold_out_events
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.facts import Facts
from mindvec.spec.memory import require_room
from mindvec.spec.resolve import resolve
from mindvec.spec.run_spec import RunSpec
from mindvec.spec.small_corpora import subsampling_warning
from mindvec.training.facts import (
    demo_corpus,
    first_facts,
    resolve_on_ranks,
    usable_cores,
    with_corpus,
    with_devices,
)
from mindvec.training.preparing import (
    EVENTS_FROM_PYTHON,
    GRAPH_FROM_PYTHON,
    open_source_of,
    prepare_graph,
    prepare_text,
)
from mindvec.training.process import one_run_at_a_time
from mindvec.vectors.word_vectors import WordVectors


def train(
    corpus: Corpus | None = None, config: Config | None = None, **settings: Any
) -> WordVectors:
    """Trains vectors on a path, a list of paths, or any iterable of sentences.

    A sentence is a text, a list of tokens or of integer ids, or a dict with the key `text_field`.
    A DataFrame gives its column `text_field`. Missing values are skipped and counted.

    `settings` are fields of `Config`, and override `config`. Unless either names an `output_dir`,
    the run folder is a temporary one. In place of a corpus, `edges` may be a graph: the path of an
    edge list, a NetworkX graph, a scipy sparse matrix, or an array, DataFrame or list of pairs.
    Or `events` may be an event log: a path or a DataFrame.
    """
    if corpus is not None:
        is_path = isinstance(corpus, str | os.PathLike)
        settings["train_data_dir"] = corpus if is_path else "the corpus given from Python"
    if not isinstance(edges := settings.get("edges"), str | os.PathLike | None):
        corpus, settings["edges"] = edges, GRAPH_FROM_PYTHON
        own = edges.is_directed() if hasattr(edges, "is_directed") else None  # of NetworkX
        if own is not None and settings.setdefault("directed", own) != own:
            raise InputError(f"directed contradicts the {type(edges).__name__}. Leave it out")
    if not isinstance(events := settings.get("events"), str | os.PathLike | None):
        corpus, settings["events"] = events, EVENTS_FROM_PYTHON
    config = (config or Config()).replace(**settings)
    if "output_dir" in config.model_fields_set or config.record.run_id:
        return run(config, corpus)
    with tempfile.TemporaryDirectory(prefix="mindvec-") as folder:
        return run(config.replace(output_dir=folder), corpus)


@one_run_at_a_time()
def run(config: Config, corpus: Corpus | None = None) -> WordVectors:
    """Resolves the settings, prepares the text, trains, and writes the run folder."""
    started = time.perf_counter()
    if config.run_distribute and os.environ.get("MS_ROLE") == "MS_SCHED":
        from mindvec.distributed.cluster import serve_as_scheduler

        serve_as_scheduler()

    # Resolve what can be known at once. Ranks must meet before any of them writes a file.
    facts = first_facts(config)
    draft = resolve(config, facts, BACKENDS)
    ranks, folder = _join(draft) if draft.run_distribute else Ranks(), RunFolder(draft)

    # Prepare.
    source = ranks.together(lambda: open_source_of(draft, corpus, facts.demo_corpus))
    facts = replace(facts, nodes=len(source) if isinstance(source, Graph) else None)
    score = ranks.together(lambda: _scorer(draft.eval_data_dir if ranks.is_first else None))
    saved = ranks.on_first(lambda: draft.resume and folder.checkpoints_to_resume())
    earlier = ranks.together(lambda: read_earlier(draft, ranks.is_first and not saved))
    phrases = (
        inherited_phrases(earlier.get("pre_trained"), folder, ranks) if draft.pre_trained else None
    )
    carried, size = (
        earlier["pre_trained"].vectors.matrix.shape if "pre_trained" in earlier else (0, 0)
    )
    lengths = earlier["pre_trained"].ngram_lengths if "pre_trained" in earlier else None
    facts = replace(facts, pre_trained_size=size, pre_trained_ngrams=lengths)

    def check_size(words: int) -> None:
        require_room(resolve(config, facts, BACKENDS), words, pre_trained_words=carried)

    with ExitStack() as claim:
        ranks.on_first(lambda: claim.enter_context(folder.claimed()))
        if isinstance(source, Graph):
            ranks.together(lambda: check_size(facts.nodes or 0))
            data = ranks.together(partial(prepare_graph, resolve(config, facts, BACKENDS), source))
        else:
            data = ranks.together(partial(prepare_text, draft, source, check_size, phrases))

        from mindvec.backends.devices import start_device
        from mindvec.recommending.building import build_recommender
        from mindvec.runs.results import write_results
        from mindvec.runs.resuming import newest_undamaged
        from mindvec.training.starting import open_run
        from mindvec.training.trainer import train_tables

        # Resolve the rest, now that the text, the devices and any checkpoint are known.
        ranks.together(lambda: check_size(len(data.vocabulary)))  # MindSpore has taken memory too
        facts = ranks.together(lambda: with_corpus(with_devices(facts, config), draft, data))
        resumed = ranks.on_first(
            lambda: newest_undamaged(folder.checkpoints_to_resume() if draft.resume else [])
        )
        spec = resolve_on_ranks(config, facts, ranks, draft, resumed)
        _announce(spec)

        # Train.
        start_device(spec)
        prepare_seconds = time.perf_counter() - started
        held_out = hold_out_events(data) if spec.recommender else None
        blueprint, start = open_run(
            spec, held_out.rest if held_out else data, ranks, earlier, resumed
        )
        if isinstance(source, Graph) and spec.neighbour_weight:
            blueprint = replace(blueprint, edges=edge_arrays(source, blueprint.vocabulary.words))
        del source  # a graph takes memory
        trained, vectors, kernel = train_tables(spec, blueprint, start, ranks, score)

        # Write.
        vectors = trained.vectors() if vectors is None else vectors
        if ranks.is_first:
            further = {}
            if held_out:
                vectors.recommender, further["recommender"] = build_recommender(
                    trained, vectors.matrix, held_out
                )
            write_results(
                spec, trained, kernel, vectors, data.tokens_read, prepare_seconds, further
            )
    return vectors


def prepare(config: Config) -> Path:
    """Only prepares the corpus. Returns the folder of the blocks, or of the stored samples."""
    source = open_source_of(config, None, demo_corpus(config))
    settings: Settings
    if isinstance(source, Graph):
        settings = resolve(config, Facts(cores=usable_cores(), nodes=len(source)), BACKENDS)
        data = prepare_graph(settings, source)
    else:
        settings = (
            resolve(config, Facts(cores=usable_cores()), BACKENDS) if config.events else config
        )
        data = prepare_text(settings, source)
    is_fixed = config.samples or "sample" in config.given  # or else a run chooses it
    if is_fixed and (warning := subsampling_warning(data.vocabulary.counts, settings.sample)):
        notice(f"Warning: {warning}")
    if not config.samples:
        return data.folder
    from mindvec.data.samples import store_samples

    return store_samples(
        settings, hold_out_events(data).rest if settings.recommender else data
    ).folder


def _scorer(path: str | None) -> Callable[[WordVectors], list[dict[str, Any]]]:
    test_sets = read_test_sets(Path(path)) if path else {}
    return lambda vectors: evaluate(Lexicon(vectors), test_sets)


def _join(spec: RunSpec) -> Ranks:
    from mindvec.backends.devices import start_device
    from mindvec.distributed.cluster import join_job

    start_device(spec)
    return join_job(spec)


def _announce(spec: RunSpec) -> None:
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
