"""Opens the vectors that a command's arguments name."""

from __future__ import annotations

import glob
from argparse import Namespace
from pathlib import Path

from mindvec.config import Config
from mindvec.errors import InputError
from mindvec.files import user_path
from mindvec.run_ids import run_settings
from mindvec.runs.run_folder import open_checkpoint
from mindvec.spec.items import EVENT_SETTINGS
from mindvec.vectors.loading import load, run_folder_of
from mindvec.vectors.word_vectors import WordVectors


def open_vectors(
    path: Path | None, checkpoint: Path | None, limit: int | None = None
) -> WordVectors:
    if path and checkpoint:
        raise InputError("give --vectors or --checkpoint_path, not both")
    if not checkpoint:
        return load(path or Path("output"), limit)
    return first_rows(open_checkpoint(checkpoint).vectors(), limit)


def source_and_words(arguments: Namespace) -> tuple[Path | None, list[str]]:
    """The first positional word names the vectors, if no flag does and that path exists."""
    words, is_flagged = arguments.words, arguments.vectors or vars(arguments).get("checkpoint_path")
    if words and not is_flagged and (user_path(words[0]).exists() or not Path("output").exists()):
        return user_path(words[0]), words[1:]
    return arguments.vectors, words


def event_log_settings(arguments: Namespace, source: Path | None) -> Config:
    """Returns how to read the event log: as the flags say, and otherwise as the run did."""
    folder = run_folder_of(source or Path("output"))
    run = folder and run_settings(folder)
    names = "events", "encoding", *EVENT_SETTINGS
    own = {name: getattr(run, name) for name in names} if run and run.events else {}
    flags = {name: value for name in names if (value := vars(arguments).get(name))}
    if not arguments.events and not (own and own["events"] != "-" and _exists(own["events"])):
        lost = (
            f"cannot find the run's event log ({own['events']})"
            if own
            else "the run has no event log"
        )
        raise InputError(f"{lost}. Name the log with --events")
    return Config(**own | flags)


def _exists(pattern: str) -> bool:
    return Path(pattern).exists() or bool(glob.glob(pattern))  # noqa: PTH207 - it may be absolute


def first_rows(vectors: WordVectors, limit: int | None) -> WordVectors:
    words, matrix = vectors.words[:limit], vectors.matrix[:limit]
    parts = {name: getattr(vectors, name) for name in ("phrases", "unseen", "recommender")}
    counts = None if vectors.counts is None else vectors.counts[:limit]
    return WordVectors(words, matrix, vectors.tokenizer, counts=counts, **parts)
