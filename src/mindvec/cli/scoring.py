"""The command `mindvec eval`.

Each kind of test imports its own modules, so that analogies and pairs are scored without scipy,
scikit-learn, DuckDB or MindSpore.
"""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from mindvec.cli.default_tests import default_test_sets, stored_scores
from mindvec.cli.opening import (
    DEFAULT_RUN,
    READING_SETTINGS,
    event_log_settings,
    given_flags,
    matches_files,
    open_vectors,
    results_of_run,
    settings_of_run,
)
from mindvec.cli.score_table import Result, print_table
from mindvec.errors import InputError
from mindvec.evaluation.evaluate import compare, grouped_by_test, read_test_sets
from mindvec.io.files import user_path
from mindvec.io.tables.part import Reading
from mindvec.progress import notice
from mindvec.recommend.recommender import Recommender
from mindvec.settings.config import Config
from mindvec.settings.losses import LOSSES
from mindvec.text.keys import underscored
from mindvec.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from mindvec.data.seen.fingerprints import Fingerprints
    from mindvec.evaluation.heldout import HeldOut
    from mindvec.inputs.graph.graph import Graph
    from mindvec.runs.checkpoints import Checkpoint

_TESTS = "eval_data_dir", "heldout", "events", "probe", "node_labels", "heldout_edges", "pairs"
_COLUMNS = "source_field", "target_field", "weight_field"
_Scorer = Callable[[list[WordVectors]], list[list[Result]]]


def evaluate(arguments: Namespace) -> None:
    arguments.vectors = [*map(user_path, arguments.runs), *(arguments.vectors or [])]
    if not arguments.probe and (arguments.probe_kind or arguments.l2sp or arguments.question_field):
        raise InputError(
            "--question_field, --probe_kind and --l2sp need labelled data. Name it with --probe"
        )
    if not arguments.heldout_edges and (arguments.edges or arguments.directed):
        raise InputError(
            "--edges and --directed need held-out edges. Name them with --heldout_edges"
        )
    if not arguments.pairs and (arguments.query_field or arguments.answer_field):
        raise InputError("--query_field and --answer_field need pairs. Name them with --pairs")
    names_a_test = any(getattr(arguments, name) for name in _TESTS)
    _print(_scores(arguments) if names_a_test else _default_scores(arguments), arguments.json)


def _default_scores(arguments: Namespace) -> list[list[Result]]:
    sources = arguments.vectors or [arguments.checkpoint_path or DEFAULT_RUN]
    arguments.eval_data_dir = default_test_sets(sources)
    try:
        return _scores(arguments) if arguments.eval_data_dir else stored_scores(sources)
    except InputError as error:
        if len(sources) == 1 or settings_of_run(sources[-1]):
            raise
        advice = f"If {sources[-1]} is a test set, write --eval_data_dir {sources[-1]}"
        raise InputError(f"{error}. {advice}") from None


def _print(groups: list[list[Result]], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"results": [result for group in groups for result in group]}, indent=2))
    else:
        print_table(groups)


def _scores(arguments: Namespace) -> list[list[Result]]:
    """Returns, for each test, the result of each set of vectors."""
    checked = Config(**given_flags(arguments, (*READING_SETTINGS, "tokenizer", "l2sp")))
    reading = Reading.of(checked)

    # The tests' files are read first, so that a bad file is refused before the vectors load.
    has_labels = arguments.probe or arguments.node_labels or arguments.pairs
    rating = None if has_labels else arguments.label_field
    test_sets = (
        read_test_sets(arguments.eval_data_dir, reading, rating) if arguments.eval_data_dir else {}
    )
    scorers = [_probe_scorer(arguments, checked)] if arguments.probe else []
    scorers += [_node_label_scorer(arguments, checked)] if arguments.node_labels else []

    paths, checkpoint = arguments.vectors or [None], None
    sources = [path or arguments.checkpoint_path or DEFAULT_RUN for path in paths]
    if arguments.pairs:
        from mindvec.cli.searching import search_scorer

        scorers.append(search_scorer(arguments, sources, _training_data(sources)))
    if arguments.checkpoint_path and not arguments.vectors:
        from mindvec.runs.run_folder import open_checkpoint

        compared = [(checkpoint := open_checkpoint(arguments.checkpoint_path)).vectors()]
    else:
        compared = [open_vectors(path, arguments) for path in paths]
    for vectors in compared if arguments.tokenizer else []:
        vectors.tokenizer = checked.tokenizer

    groups = compare(compared, test_sets, arguments.restrict_vocab)
    is_held_out = arguments.heldout or arguments.events or arguments.heldout_edges
    trained = _training_data(sources) if is_held_out else []
    if arguments.heldout:
        groups += _held_out_text(arguments, reading, compared, checkpoint, trained)
    if arguments.events:
        events = _event_log(arguments, compared, sources[0], trained)
        groups += _next_items(arguments, compared, events)
    for score in scorers:
        groups += score(compared)
    if arguments.heldout_edges:
        runs = [checkpoint.config] if checkpoint else filter(None, map(settings_of_run, paths))
        groups += _links(arguments, compared, sources, list(runs), trained)
    if len(paths) > 1:
        groups = [[r | {"vectors": str(p)} for r, p in zip(g, paths, strict=True)] for g in groups]
    return groups


def _probe_scorer(arguments: Namespace, checked: Config) -> _Scorer:
    """Reads the probe's examples, and returns a function that scores vectors on them."""
    from mindvec.evaluation.probes.examples import read_examples

    fields = arguments.text_field, arguments.label_field, arguments.question_field
    examples = read_examples(arguments.probe, arguments.probe_kind, *fields, Reading.of(checked))

    def score(compared: list[WordVectors]) -> list[list[Result]]:
        from mindvec.evaluation.probes.scoring import score_probe

        l2sp = None if arguments.l2sp is None else checked.l2sp
        return grouped_by_test(score_probe(vectors, examples, l2sp) for vectors in compared)

    return score


def _node_label_scorer(arguments: Namespace, checked: Config) -> _Scorer:
    """Reads the node labels, and returns a function that scores vectors on them."""
    from mindvec.evaluation.node_labels import read_node_labels

    path = arguments.node_labels
    labels = read_node_labels(path, Reading.of(checked), arguments.label_field)

    def score(compared: list[WordVectors]) -> list[list[Result]]:
        from mindvec.evaluation.nodes import node_results

        return node_results(compared, labels, path)

    return score


def _held_out_text(
    arguments: Namespace,
    reading: Reading,
    compared: list[WordVectors],
    checkpoint: Checkpoint | None,
    trained: list[Fingerprints],
) -> list[list[Result]]:
    from mindvec.evaluation.heldout import HeldOut, score_recall
    from mindvec.evaluation.leaks import without_training_data
    from mindvec.inputs.text.sources import open_source

    how = reading, (), compared[0].tokenizer, arguments.text_field
    text = HeldOut.read(open_source(arguments.heldout, *how), compared[0].phrases)
    text = without_training_data(text, compared, trained)
    recalls = score_recall(compared, text, arguments.recall_at, arguments.restrict_vocab)
    groups = [recalls, *(_cross_entropy(checkpoint, text) if checkpoint else [])]
    if any(isinstance(vectors.recommender, Recommender) for vectors in compared):
        groups += _next_items(arguments, compared, text)
    elif (recalls[0]["score"] or 0) > (recalls[0]["baseline"]["score"] or 0):  # unlike in prose
        notice(
            "Hint: counting adjacent items often beats these guesses. To compare with counting, "
            "train with --recommender and give the run folder"
        )
    return groups


def _training_data(sources: list[Path]) -> list[Fingerprints]:
    """Returns what any of the compared vectors were trained on, as far as that is known."""
    from mindvec.runs.training_data import training_data_of

    found = list(map(training_data_of, sources))
    for source, data in zip(sources, found, strict=True):
        if not data.is_complete:
            notice(
                f"Warning: not all that {source} was trained on is known, and any overlap with the "
                "test data raises the scores. Run folders and model files record it"
            )
    return [run for data in found for run in data.runs]


def _event_log(
    arguments: Namespace, compared: list[WordVectors], source: Path, trained: list[Fingerprints]
) -> HeldOut:
    from mindvec.evaluation.heldout import HeldOut
    from mindvec.evaluation.leaks import without_training_data
    from mindvec.inputs.events.event_log import EventLog

    settings, run = event_log_settings(arguments, source), settings_of_run(source)
    log = EventLog(settings.events, settings, results=results_of_run(source))
    text = HeldOut.read(log)
    path = user_path(arguments.events).resolve()
    is_own = run and run.events and Path(run.events).resolve() == path
    if is_own and not trained:  # with no fingerprints, new events cannot be told from the old ones
        raise text.trained_on()
    return without_training_data(text, compared, trained, log.as_arrays.keys())


def _next_items(
    arguments: Namespace, compared: list[WordVectors], text: HeldOut
) -> list[list[Result]]:
    from mindvec.evaluation.next_item import score_next_items

    how = text, arguments.recall_at, arguments.exclude_seen
    return grouped_by_test(score_next_items(vectors, *how) for vectors in compared)


def _cross_entropy(checkpoint: Checkpoint, text: HeldOut) -> list[list[Result]]:
    from mindvec.evaluation.cross_entropy import Predictor, score_cross_entropy

    config = checkpoint.config
    if config.pairs or LOSSES[config.loss].is_ranking:
        what = "a run on pairs" if config.pairs else f"loss {config.loss}"
        notice(f"No cross-entropy is reported, because {what} learns no probabilities")
        return []
    outputs = checkpoint.arrays["output_table"]
    model = Predictor(
        config, checkpoint.vocabulary, checkpoint.inputs, outputs, checkpoint.subwords
    )
    return [[score_cross_entropy(model, text)]]


def _links(
    arguments: Namespace,
    compared: list[WordVectors],
    sources: list[Path],
    runs: list[Config],
    trained: list[Fingerprints],
) -> list[list[Result]]:
    """Scores link prediction. The training graph is that of --edges, or else the stored one."""
    from mindvec.cli.link_models import recover_link_model
    from mindvec.evaluation.leaks import require_new_edges
    from mindvec.evaluation.links import link_results
    from mindvec.inputs.graph.fingerprints import graph_of
    from mindvec.inputs.graph.reading import read_graph
    from mindvec.runs.run_folder import RunFolder

    run = next((run for run in runs if run.edges), None)
    names = "directed", "bipartite", *_COLUMNS
    as_trained = {name: getattr(run, name) for name in names if run}
    flags = given_flags(arguments, (*names, *READING_SETTINGS))

    def read(edges: Path) -> Graph:
        """Reads a file with the run's columns or, if it lacks them, with its own."""
        try:
            return read_graph(edges, Config(**as_trained | flags))
        except InputError:
            if not any(as_trained.get(name) for name in _COLUMNS):
                raise
            return read_graph(edges, Config(**as_trained | dict.fromkeys(_COLUMNS) | flags))

    heldout = read(arguments.heldout_edges)
    seen = graph_of(trained, heldout.is_directed)
    training = read(arguments.edges) if arguments.edges else seen
    if run and run.edges and not training:
        if run.edges == "-" or not matches_files(run.edges):
            raise InputError(
                f"cannot find the run's training graph ({run.edges}). Name its file with --edges"
            )
        settings = {n: v for n in READING_SETTINGS if (v := getattr(run, n)) is not None}
        settings = flags | as_trained | settings | {"directed": heldout.is_directed}
        training = read_graph(run.edges, Config(**settings), RunFolder(run).folders)
        if not any(_has_the_nodes_of(vectors, training) for vectors in compared):
            raise InputError(
                f"{run.edges} is not the graph that the run was trained on. Name that with --edges"
            )
    require_new_edges(heldout, training, trained, str(arguments.heldout_edges))
    if not training:
        notice("Without the training graph (--edges), the AUC has no baseline")
    for vectors, source in zip(compared, sources, strict=True):
        recover_link_model(vectors, source, training)
    path, k = arguments.heldout_edges, arguments.recall_at
    return link_results(compared, heldout, training, seen, path, k)


def _has_the_nodes_of(vectors: WordVectors, graph: Graph) -> bool:
    """Tells whether training visited exactly the graph's nodes. Without counts, it may have."""
    if vectors.counts is None:
        return True
    visited = (word for word, count in zip(vectors.words, vectors.counts, strict=True) if count)
    return set(map(underscored, visited)) == set(map(underscored, graph.nodes))
