"""Opens the vectors that a command's arguments name."""

from __future__ import annotations

import glob
import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mindvec.errors import InputError
from mindvec.io.files import user_path
from mindvec.progress import notice
from mindvec.runs.run_folder import open_checkpoint
from mindvec.settings.config import Config
from mindvec.settings.declarations import settings_for
from mindvec.settings.run_ids import run_settings
from mindvec.vectors.loading import load, run_folder_of
from mindvec.vectors.word_vectors import WordVectors

DEFAULT_RUN = Path("output")
READING_SETTINGS = "encoding", "encoding_errors", "header", "missing_values"


def encoding_errors(arguments: Namespace) -> str:
    return arguments.encoding_errors or "strict"


def open_vectors(path: Path | None, arguments: Namespace, limit: int | None = None) -> WordVectors:
    """Opens `path`, or else --checkpoint_path, or else the default run."""
    checkpoint = vars(arguments).get("checkpoint_path")
    if path and checkpoint:
        raise InputError("give a run or --vectors, or else --checkpoint_path, not both")
    if not checkpoint:
        return load(path or DEFAULT_RUN, limit, encoding_errors=encoding_errors(arguments))
    return first_rows(open_checkpoint(checkpoint).vectors(), limit)


def source_and_words(arguments: Namespace, has_question: bool) -> tuple[Path | None, list[str]]:
    """Splits the positional arguments into the path of the vectors, if any, and the words.

    `has_question` says whether a flag asks something, so that no word is needed.
    """
    words = arguments.words
    if not words or arguments.vectors or vars(arguments).get("checkpoint_path"):
        return arguments.vectors, words
    first = user_path(words[0])
    if not DEFAULT_RUN.exists():
        if not os.path.exists(first):  # noqa: PTH110 - Path's own raises on a long word
            raise InputError(
                f"{first} does not exist, and nor does the default run folder, {DEFAULT_RUN}. "
                "Name a run folder or a vector file first"
            )
        return first, words[1:]
    if _names_vectors(words[0], has_question or len(words) > 1):
        return first, words[1:]
    return None, words


def _names_vectors(word: str, is_followed_by_question: bool) -> bool:
    """Whether an argument is a path of vectors, and not a word to look up in the default run.

    A word such as `data` may also be the name of a corpus or a folder.
    """
    path = user_path(word)
    if not word or not os.path.exists(path):  # noqa: PTH110
        return False
    if not path.is_dir():
        return not {".", "/"}.isdisjoint(word) and not _is_in_default_run(word)
    if not ((path / "vectors.txt").exists() or (path / "metrics.json").exists()):
        return False
    if is_followed_by_question or not _is_in_default_run(word):
        return True
    notice(f"Taking {word} for a word. To open the run folder of that name, write ./{word}")
    return False


def _is_in_default_run(word: str) -> bool:
    if word.startswith(("/", "./", "../")):  # spares loading the vectors
        return False
    try:
        return word in load(DEFAULT_RUN)
    except InputError:
        return False


def settings_of_run(source: Path | None) -> Config | None:
    """Returns the settings of a run, which is named by its folder or by its vectors.txt."""
    folder = run_folder_of(source or DEFAULT_RUN)
    return run_settings(folder) if folder else None


def results_of_run(source: Path | None) -> list[Path]:
    """Returns the run's folder, if there is one. A search for event logs skips it."""
    return [folder] if (folder := run_folder_of(source or DEFAULT_RUN)) else []


def event_log_settings(arguments: Namespace, source: Path | None) -> Config:
    """Returns how to read the event log: as the flags say, and otherwise as the run did."""
    run = settings_of_run(source)
    names = "events", *READING_SETTINGS, *settings_for("events")
    own = {name: getattr(run, name) for name in names} if run and run.events else {}
    if not arguments.events and not (own and own["events"] != "-" and matches_files(own["events"])):
        lost = (
            f"cannot find the run's event log ({own['events']})"
            if own
            else "the run has no event log"
        )
        raise InputError(f"{lost}. Name the log with --events")
    return Config(**own | given_flags(arguments, names))


def given_flags(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def matches_files(pattern: str) -> bool:
    return Path(pattern).exists() or bool(glob.glob(pattern))  # noqa: PTH207 - it may be absolute


def first_rows(vectors: WordVectors, limit: int | None) -> WordVectors:
    words, matrix = vectors.words[:limit], vectors.matrix[:limit]
    parts = {
        name: getattr(vectors, name) for name in ("phrases", "unseen", "recommender", "read_sketch")
    }
    counts = None if vectors.counts is None else vectors.counts[:limit]
    pooling = vectors.pooling and vectors.pooling.of_rows(slice(limit))
    return WordVectors(words, matrix, vectors.tokenizer, counts=counts, pooling=pooling, **parts)
