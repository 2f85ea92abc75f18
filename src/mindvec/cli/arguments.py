"""The commands, with their flags and their help."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mindvec import __version__
from mindvec.cli.parser import Parser
from mindvec.errors import suggestion
from mindvec.io.files import user_path

_INTRODUCTION = """\
mindvec trains word2vec vectors of words, graph nodes or items, on MindSpore.

  mindvec train corpus.txt --output_dir run
  mindvec query run king
"""
_RUN = "a run folder or a vector file (default: output)"


class _Command(NamedTuple):
    module: str  # in mindvec.cli
    add_flags: Callable[[Parser], None]
    operands: str
    meaning: str
    examples: tuple[str, ...]


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parses the command line. `command` names the mindvec.cli module and function to run."""
    argv = [*argv[1:2], "--help"] if not argv or argv[0] == "help" else list(argv)
    name = argv[0]
    if name not in _COMMANDS:
        parser = Parser(prog="mindvec", usage="mindvec COMMAND ...", description=_overview())
        parser.add_argument(
            "--version", action="version", version=f"mindvec {__version__}", help=argparse.SUPPRESS
        )
        parser.parse_known_args(argv[:1])  # exits after --help or --version
        hint = suggestion(name, [*_COMMANDS, "--version"])
        parser.error(f"unknown command {name}{hint or f'; choose from {_NAMES}'}")
    command = _COMMANDS[name]
    examples = "".join(f"\n  mindvec {name} {example}".rstrip(" ") for example in command.examples)
    parser = Parser(
        prog=f"mindvec {name}",
        usage=f"%(prog)s {command.operands} [flags]".replace("  ", " "),
        description=f"{command.meaning[0].upper()}{command.meaning[1:]}. For example:\n{examples}",
    )
    parser.set_defaults(command=(command.module, "evaluate" if name == "eval" else name))
    command.add_flags(parser)
    return parser.parse_args(argv[1:])


def _overview() -> str:
    lines = [_INTRODUCTION]
    for title, commands in _COMMANDS_BY_TASK.items():
        lines += [f"{title}:", *(f"  {n:11}{c.meaning}" for n, c in commands.items()), ""]
    lines += ["`mindvec COMMAND --help` lists a command's flags."]
    return "\n".join([*lines, "`mindvec --version` prints the version."])


def _add_train(parser: Parser) -> None:
    from mindvec.cli.settings import add_all_settings  # pydantic is too slow for `mindvec --help`

    add_all_settings(parser)


def _add_launch(parser: Parser) -> None:
    parser.group("ranks")
    parser.path("rank_table_file", "rank table of the Ascend devices, in place of RANK_SIZE")
    _add_train(parser)


def _add_check(parser: Parser) -> None:
    from mindvec.cli.settings import add_settings

    parser.group("what to check")
    add_settings(parser, ("device_target", "device_id", "engine", "loss"))


def _add_export(parser: Parser) -> None:
    from mindvec.vectors.formats.base import formats  # numpy is too slow for `mindvec --help`

    parser.group("what most exports need")
    source = "a vector file, a checkpoint, or a run folder for its newest checkpoint"
    parser.positional("source", "SOURCE", source, nargs="?", type=user_path)
    parser.path("output", "file to write (default: vectors.txt, or the format's usual name)")
    suffixes = ", ".join(own.suffix for own in formats().values() if own.suffix)
    meaning = f"format to write (default: by the suffixes {suffixes}, or else text)"
    parser.flag("format", meaning, choices=sorted(formats()))
    dtypes = "float32", "float16", "int8"
    parser.flag("dtype", "number type in a .mindvec file (default: float32)", choices=dtypes)

    parser.group("choosing the words")
    parser.number("limit", "export only the first N words")
    parser.path("vocabulary", "file of the words to export, in row order: one per line, or JSON")
    parser.flag("padding", "word that gets a row of zeros", metavar="WORD")
    parser.flag("unknown", "word that gets the mean vector as its row", metavar="WORD")

    parser.group("exporting from a checkpoint")
    tables = "input", "output", "sum"
    parser.flag("table", "embedding table to export (default: input)", choices=tables)
    parser.switch(
        "center_vectors",
        "subtract the frequency-weighted mean (default: as the run did)",
        default=None,
    )

    parser.group("reading and writing")
    parser.path("vectors", "a vector file, or a run folder for its vectors.txt, in place of SOURCE")
    _add_encoding_errors(parser)


def _add_eval(parser: Parser) -> None:
    parser.group("what most evaluations need")
    runs = f"{_RUN}; several are compared on the questions that all of them cover"
    parser.positional("runs", "RUN", runs, nargs="*")
    parser.path(
        "eval_data_dir",
        "file or folder of analogies, rated word pairs or rated sentence pairs (default, if no "
        "other test is named: the run's own test sets, or data/eval_data)",
    )
    parser.number("restrict_vocab", "use only the first N words", 300_000)
    parser.switch("json", "print the results as one JSON object")

    parser.group("predicting the next word or item")
    parser.flag("heldout", "held-out text in which to predict each next token", metavar="PATH")
    parser.number("recall_at", "number of guesses for each next token, item or link", 10)
    _add_event_log(parser, "event log in which to predict the last item of each session")
    gap = "a longer pause than this ends a session (default: as in the run)"
    parser.flag("session_gap", gap, metavar="TIME")
    parser.switch("exclude_seen", "never guess an item that the session already holds")

    parser.group("training a linear model (a probe) on the vectors")
    parser.path("probe", "labelled data for the probe: CSV, JSON or CoNLL")
    kinds = "classification", "multilabel", "regression", "tagging", "span"
    parser.flag("probe_kind", "task of the probe (default: by the labels)", choices=kinds)
    parser.flag(
        "label_field",
        "column of the labels or ratings (default: found by its name)",
        metavar="FIELD",
    )
    question = "field that holds the question of a span task (default: question)"
    parser.flag("question_field", question, metavar="FIELD")
    l2sp = "fine-tune the vectors too, with an L2 penalty of this strength on moving them"
    parser.flag("l2sp", l2sp, metavar="NUMBER")

    parser.group("searching")
    pairs = "queries with their answers, or texts with labels, to search among beside BM25"
    parser.flag("pairs", pairs, metavar="PATH")
    for name in ("query", "answer"):
        field = f"column of the pairs that holds the {name} (default: as in the run)"
        parser.flag(f"{name}_field", field, metavar="FIELD")

    parser.group("graphs")
    parser.path("node_labels", "node labels to predict, with a node and a label on each line")
    parser.path("heldout_edges", "edges that training did not see, for link prediction")
    parser.path("edges", "the training graph, for --heldout_edges (default: the run's graph)")
    parser.switch("directed", "treat the edges as directed (default: as in the run)", default=None)
    for name in ("source", "target", "weight"):
        field = f"column of the edge lists that holds the {name} (default: as in the run)"
        parser.flag(f"{name}_field", field, metavar="FIELD")
    bipartite = "the two columns have separate ids (default: as in the run)"
    parser.switch("bipartite", bipartite, default=None)

    parser.group("reading")
    parser.path("vectors", "the same as RUN", nargs="+", action="extend")
    parser.path("checkpoint_path", "a checkpoint, in place of RUN")
    tokenizer = "how held-out or labelled text is split (default: as in the run)"
    parser.flag("tokenizer", tokenizer, metavar="{whitespace,words,jieba}")
    text = "field that holds the held-out or labelled text (default: found by its name)"
    parser.flag("text_field", text, metavar="FIELD")
    _add_reading(parser, "encoding of the files (default: utf-8)")


def _add_query(parser: Parser) -> None:
    parser.group("asking")
    words = (
        f"{_RUN}, and then words or a sum such as `king - man + woman`. Without words, "
        "questions are read from a prompt or from standard input"
    )
    parser.positional("words", "RUN WORD", words, nargs="*")
    parser.flag("analogy", "solve: A is to B as C is to what?", nargs=3, metavar=("A", "B", "C"))
    parser.number("topn", "number of answers to each question", 10)

    parser.group("reading")
    parser.path("vectors", "the same as RUN; every other argument is then a word")
    parser.path("checkpoint_path", "a checkpoint, in place of RUN")
    parser.number("limit", "read only the first N words")
    _add_encoding_errors(parser)


def _add_recommend(parser: Parser) -> None:
    parser.group("what to recommend for")
    history = "the run folder (default: output), and then the items of a history, oldest first"
    parser.positional("words", "RUN ITEM", history, nargs="*")
    parser.flag("user", "recommend for this user of the event log", metavar="ID")
    parser.switch("all_users", "write a table of recommendations for every user of the event log")
    parser.switch("all_items", "write a table of what to recommend after each item")

    parser.group("results")
    parser.number("topn", "number of items to recommend", 10)
    parser.switch("exclude_seen", "leave out the items that the history holds")
    parser.path("candidates", "file of the only items that may be recommended, one on each line")
    parser.path("exclude", "file of items that are never recommended, one on each line")
    parser.path("output", "CSV file to write (default: standard output)")

    parser.group("reading")
    parser.path("vectors", "the same as RUN; every other argument is then an item")
    _add_event_log(parser, "event log that holds the users' histories (default: the run's log)")
    _add_reading(parser, "encoding of the event log (default: as in the run)")


def _add_align(parser: Parser) -> None:
    parser.group("arguments")
    parser.positional("vectors", "RUN", "the run folder or vector file to rotate", type=user_path)
    reference = "the run folder or vector file to rotate RUN onto"
    parser.positional("reference", "REFERENCE", reference, type=user_path)
    parser.path("output", "file in which to write the rotated vectors")
    parser.number("anchors", "fit and list only the N most frequent shared words", 10_000)
    parser.number("topn", "number of the most changed words to list", 20)
    _add_encoding_errors(parser)


def _add_report(parser: Parser) -> None:
    parser.group("arguments")
    parser.positional("source", "RUN", _RUN, nargs="?", type=user_path)
    parser.path("output", "page to write (default: report.html, in the run folder if there is one)")
    parser.number("limit", "search only the first N words (default: as many as fit in 140 MB)")
    parser.path("vectors", "the same as RUN")
    _add_encoding_errors(parser)


def _add_fetch(parser: Parser) -> None:
    parser.group("arguments")
    names = "text8 for the corpus, or eval for the test sets (default: both)"
    parser.positional("names", "NAME", names, nargs="*")
    parser.path("output_dir", "folder to download into", default=Path("data"))
    parser.flag("mirror", "download the same files from this web folder instead", metavar="URL")


def _add_event_log(parser: Parser, meaning: str) -> None:
    parser.flag("events", meaning, metavar="PATH")
    for name in ("user", "item", "time"):
        field = f"field of the log that holds the {name} (default: as in the run)"
        parser.flag(f"{name}_field", field, metavar="FIELD")
    parser.flag(
        "time_format", "format of the log's times (default: as in the run)", metavar="FORMAT"
    )


def _add_reading(parser: Parser, encoding: str) -> None:
    parser.flag("encoding", encoding, metavar="NAME")
    _add_encoding_errors(parser)
    parser.switch("header", "whether the first row of a table names its columns", default=None)
    missing = "words that mark a missing value in a table, such as NA,null, or none"
    parser.flag("missing_values", missing, metavar="LIST")


def _add_encoding_errors(parser: Parser) -> None:
    """Adds --encoding_errors. It defaults to None, so that a run's own setting can apply."""
    meaning = "whether bytes that cannot be decoded are an error or are replaced (default: strict)"
    parser.flag("encoding_errors", meaning, choices=("strict", "replace"))


_COMMANDS_BY_TASK = {
    "training": {
        "train": _Command(
            "training",
            _add_train,
            "[CORPUS]",
            "train vectors on text, a graph, an event log or pairs of texts",
            (
                "corpus.txt --output_dir run",
                "corpus.txt --config best --tokenizer words",
                "--edges graph.csv",
                "--events clicks.csv --time_field time",
                "--pairs faq.csv --query_field question --answer_field answer",
            ),
        ),
        "launch": _Command(
            "training",
            _add_launch,
            "[CORPUS]",
            "train one model on RANK_SIZE processes or devices",
            ("corpus.txt --rank_table_file ranks.json",),
        ),
        "prepare": _Command(
            "training",
            _add_train,
            "[CORPUS]",
            "turn a corpus into MindRecord, without training",
            ("corpus.txt --output_dir run",),
        ),
    },
    "using vectors": {
        "query": _Command(
            "querying",
            _add_query,
            "[RUN] [WORD ...]",
            "print the nearest words, or solve analogies",
            ("run king", "run king - man + woman", "vectors.bin --analogy man king woman"),
        ),
        "recommend": _Command(
            "recommending",
            _add_recommend,
            "[RUN] [ITEM ...]",
            "recommend items for a history or a user, or new links for a node",
            ("run item7 item12", "run --all_users --output next.csv"),
        ),
        "export": _Command(
            "vector_files",
            _add_export,
            "SOURCE",
            "write vectors in another file format",
            ("run --output vectors.bin", "run --output model.mindvec --dtype int8"),
        ),
    },
    "judging vectors": {
        "eval": _Command(
            "scoring",
            _add_eval,
            "[RUN ...]",
            "score vectors on test sets, held-out data or labelled data",
            ("run", "run other_run --eval_data_dir questions-words.txt", "run --probe reviews.csv"),
        ),
        "report": _Command(
            "vector_files", _add_report, "[RUN]", "write an HTML page about a run", ("run",)
        ),
        "align": _Command(
            "vector_files",
            _add_align,
            "RUN REFERENCE",
            "rotate one run onto another, and list the words that changed",
            ("new_run old_run --output aligned.txt",),
        ),
    },
    "setting up": {
        "fetch": _Command(
            "fetching",
            _add_fetch,
            "[NAME ...]",
            "download the corpus text8 and the standard test sets",
            ("eval",),
        ),
        "check": _Command(
            "checking",
            _add_check,
            "",
            "describe this machine, and test every feature on a device",
            ("--device_target Ascend",),
        ),
    },
}
_COMMANDS = {name: one for group in _COMMANDS_BY_TASK.values() for name, one in group.items()}
_NAMES = ", ".join(_COMMANDS)
