"""The commands and their flags."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from mindvec.cli.parser import Parser
from mindvec.files import user_path


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parses the command line. `command` names the mindvec.cli module and function to run."""
    parser = Parser(prog="mindvec", description="word2vec on MindSpore")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for name, (module, add_flags, meaning) in _COMMANDS.items():
        command = commands.add_parser(name, help=meaning, description=meaning)
        command.set_defaults(command=(module, "evaluate" if name == "eval" else name))
        if name in argv[:1]:
            add_flags(command)
    return parser.parse_args(argv)


def _add_settings(parser: Parser, *names: str) -> None:
    from mindvec.cli.settings import add_settings  # pydantic is too slow for `mindvec --help`

    add_settings(parser, names)


def _add_launch(parser: Parser) -> None:
    parser.path("rank_table_file", "rank table of the Ascend devices")
    _add_settings(parser)


def _add_check(parser: Parser) -> None:
    _add_settings(parser, "device_target", "device_id", "engine", "loss")


def _add_export(parser: Parser) -> None:
    source = "a vector file, a checkpoint, or a run folder for its newest checkpoint"
    parser.add_argument("source", nargs="?", type=user_path, help=source)
    parser.path("checkpoint_path", "the source, given as a flag")
    parser.path("vectors", "a vector file, or a run folder for its vectors.txt")
    parser.path("output", "file to write (vectors.txt or similar, in --w2v_emb_save_dir)")
    parser.path("w2v_emb_save_dir", "folder to write into (the current one)", default=Path())
    formats = "text", "binary", "glove", "npy", "projector", "mindir", "mindvec", "fasttext"
    parser.flag(
        "format",
        "output format (by suffix .mindvec, .bin, .npy, .mindir, or text)",
        choices=formats,
    )
    parser.flag(
        "dtype", "number type of a .mindvec file (float32)", choices=("float32", "float16", "int8")
    )
    parser.flag("table", "checkpoint table to export (input)", choices=("input", "output", "sum"))
    parser.switch("center_vectors", "subtract a checkpoint's mean vector (as in its run)", None)
    parser.number("limit", "export only the first N words")
    parser.path("vocabulary", "file of the words to export, in row order: one per line, or JSON")
    parser.flag("padding", "word that gets a row of zeros", metavar="WORD")
    parser.flag("unknown", "word that gets the mean vector as its row", metavar="WORD")


def _add_eval(parser: Parser) -> None:
    vectors = "a vector file or a run folder (output); several are compared on shared questions"
    parser.path("vectors", vectors, nargs="+", action="extend")
    parser.path("checkpoint_path", "a checkpoint, in place of --vectors")
    parser.path("eval_data_dir", "a file of analogies or rated pairs, or a folder of them")
    parser.flag("heldout", "text in which to predict each next token", metavar="PATH")
    _add_event_log(parser, "event log in which to predict the last item of each session")
    parser.flag("session_gap", "pause that ends a session of that log (the run's)", metavar="TIME")
    parser.switch("exclude_seen", "never guess an item that the session already holds")
    parser.number("recall_at", "number of guesses for each next token or item", 10)
    parser.flag("tokenizer", "tokenizer for held-out or probe text (the run's)", metavar="X")
    parser.flag("text_field", "field that holds the held-out or probe text (text)", metavar="X")
    parser.flag("encoding", "encoding of text, graph and log files (utf-8)", metavar="X")
    parser.path("probe", "labelled data on which to train a linear model: CSV, JSON or CoNLL")
    kinds = "classification", "multilabel", "regression", "tagging", "span"
    parser.flag("probe_kind", "task of the probe (inferred from the labels)", choices=kinds)
    parser.flag("label_field", "field that holds the labels (label)", default="label", metavar="X")
    parser.flag("question_field", "field that holds a span's question (question)", metavar="X")
    parser.flag("l2sp", "let the probe tune the vectors at this L2-SP strength (off)", metavar="X")
    parser.path("node_labels", "labels of a graph's nodes to predict: a node and a label per line")
    parser.path("heldout_edges", "edges to tell from non-edges, which training did not see")
    parser.path("edges", "the training graph, for --heldout_edges (the run's)")
    parser.switch("directed", "treat those edges as directed (as in the run)", None)
    parser.number("restrict_vocab", "use only the first N words", 300_000)
    parser.switch("json", "print one JSON object")


def _add_query(parser: Parser) -> None:
    words = "words, or `king - man + woman`; with none, questions are read at a prompt"
    parser.add_argument("words", nargs="*", metavar="WORD", help=words)
    parser.path("vectors", "a vector file or a run folder (output)")
    parser.path("checkpoint_path", "a checkpoint, in place of --vectors")
    parser.flag("analogy", "solve: A is to B as C is to what?", nargs=3, metavar=("A", "B", "C"))
    parser.number("topn", "number of answers to each question", 10)
    parser.number("limit", "read only the first N words")


def _add_recommend(parser: Parser) -> None:
    history = "the run folder, and then the items of a history, oldest first"
    parser.add_argument("words", nargs="*", metavar="RUN ITEM", help=history)
    parser.path("vectors", "the run folder, given as a flag (output)")
    parser.flag("user", "recommend for this user of the event log", metavar="ID")
    parser.switch("all_users", "write a table for all users of the event log")
    parser.switch("all_items", "write a table of what to recommend after each item")
    parser.path("output", "CSV file to write (standard output)")
    parser.number("topn", "number of items to recommend", 10)
    parser.switch("exclude_seen", "leave out the items that the history holds")
    _add_event_log(parser, "event log that holds the users' histories (the run's)")
    parser.flag("encoding", "encoding of the event log (the run's)", metavar="NAME")


def _add_event_log(parser: Parser, meaning: str) -> None:
    parser.flag("events", meaning, metavar="PATH")
    for name in ("user", "item", "time"):
        parser.flag(f"{name}_field", f"the log's field of {name}s (the run's)", metavar="NAME")


def _add_align(parser: Parser) -> None:
    parser.add_argument("vectors", type=user_path, help="the vector file or run folder to rotate")
    parser.add_argument("reference", type=user_path, help="the vectors to rotate it onto")
    parser.path("output", "where to write the rotated vectors")
    parser.number("anchors", "fit and list only the N most frequent shared words", 10_000)
    parser.number("topn", "number of most changed words to list", 20)


def _add_report(parser: Parser) -> None:
    parser.add_argument(
        "source", nargs="?", type=user_path, help="a run folder or a vector file (output)"
    )
    parser.path("vectors", "the source, given as a flag")
    parser.path("output", "page to write (report.html, in the run folder or else the current one)")
    parser.number("limit", "number of words that the page can search", 20_000)


def _add_fetch(parser: Parser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="download text8 or eval (both)")
    parser.path("output_dir", "folder to download into (data)", default=Path("data"))
    parser.flag("mirror", "download the same files from this web folder instead", metavar="URL")


_COMMANDS: dict[str, tuple[str, Callable[[Parser], None], str]] = {
    "train": ("training", _add_settings, "turn text into word vectors"),
    "prepare": ("training", _add_settings, "turn text into MindRecord, without training"),
    "launch": ("training", _add_launch, "train on RANK_SIZE ranks, under msrun"),
    "check": ("checking", _add_check, "describe this machine, and test every feature on a device"),
    "export": ("vector_files", _add_export, "write vectors in another tool's format"),
    "eval": ("scoring", _add_eval, "score vectors on test sets, held-out data or labelled data"),
    "query": ("querying", _add_query, "print neighbours and analogies"),
    "recommend": (
        "recommending",
        _add_recommend,
        "rank items for a history, a user or all of them",
    ),
    "align": ("vector_files", _add_align, "rotate one run onto another, and list changed words"),
    "report": ("vector_files", _add_report, "write an HTML page about a run"),
    "fetch": ("fetching", _add_fetch, "download text8 and the standard test sets"),
}
