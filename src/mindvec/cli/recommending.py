"""The command `mindvec recommend`."""

from __future__ import annotations

import contextlib
import io
import itertools
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mindvec.cli.link_models import recover_link_model
from mindvec.cli.opening import (
    DEFAULT_RUN,
    event_log_settings,
    matches_files,
    open_vectors,
    results_of_run,
    settings_of_run,
    source_and_words,
)
from mindvec.errors import InputError, UnknownItemWarning
from mindvec.inputs.events.event_log import EventLog
from mindvec.io import writing
from mindvec.io.file_search import files_named_by
from mindvec.io.files import read_lines
from mindvec.io.protection import protect
from mindvec.progress import notice, shown
from mindvec.recommend.csv_output import write_table
from mindvec.runs.training_data import kept_events_of


def recommend(arguments: Namespace) -> None:
    asked = arguments.user is not None, arguments.all_users, arguments.all_items
    source, history = source_and_words(arguments, any(asked))
    if sum(asked) + bool(history) != 1:
        raise InputError(
            "give one of: the items of a history, --user ID, --all_users or --all_items "
            "(see `mindvec recommend --help`)"
        )
    if arguments.output and ".csv" not in map(str.lower, arguments.output.suffixes[-2:]):
        raise InputError(f"--output must name a .csv file, not {arguments.output}")
    if arguments.events:  # which only some questions read
        protect(files_named_by(Path(arguments.events)))
    candidates, exclude = map(_listed_items, (arguments.candidates, arguments.exclude))
    vectors = open_vectors(source, arguments)
    recover_link_model(vectors, source or vars(arguments).get("checkpoint_path") or DEFAULT_RUN)
    if candidates is not None and not any(i in vectors or i.strip() in vectors for i in candidates):
        raise InputError(
            f"{arguments.candidates} lists no item of the model. Give one id on each line, such as "
            f"{vectors.words[0]!r}"
        )
    if history:
        owner, named = "history", iter([(" ".join(history), history)])
    elif arguments.all_items:
        owner, named = "item", ((item, [item]) for item in vectors)
    else:
        owner, named = "user", _users(arguments, source)

    for_names, for_histories = itertools.tee(named)
    histories = (items for _, items in for_histories)
    exclude_seen = arguments.exclude_seen or arguments.all_items  # from an item's own page
    ranked = vectors.recommend_many(
        histories, arguments.topn, exclude_seen, candidates, exclude or ()
    )
    with warnings.catch_warnings():
        warnings.simplefilter("always", UnknownItemWarning)
        warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
        if arguments.output or arguments.all_users or arguments.all_items:
            with _table_file(arguments.output) as file:
                write_table(file, owner, zip((name for name, _ in for_names), ranked, strict=True))
        else:
            for item, score in next(ranked):
                print(f"{shown(item)}\t{score:.3f}")


def _listed_items(path: Path | None) -> list[str] | None:
    return [line for line in read_lines(path) if line.strip()] if path else None


def _users(arguments: Namespace, source: Path | None) -> Iterator[tuple[str, list[str]]]:
    histories = _histories(arguments, source)
    if arguments.all_users:
        return histories
    history = next((items for user, items in histories if user == arguments.user), [])
    if not history:
        notice(f"Warning: the log has no user {arguments.user!r}, who gets the most popular items")
    return iter([(arguments.user, history)])


def _histories(arguments: Namespace, source: Path | None) -> Iterator[tuple[str, list[str]]]:
    """Reads the run's log, which may have grown. A refreshed run's own histories hold more."""
    run = settings_of_run(source)
    is_whole_log = run and run.events and not run.pre_trained and matches_files(run.events)
    wants_stored = run and not (arguments.events or is_whole_log)
    if wants_stored and (stored := kept_events_of(source or DEFAULT_RUN).histories):
        return stored.listed()
    settings = event_log_settings(arguments, source)
    return EventLog(settings.events, settings, results=results_of_run(source)).histories()


@contextlib.contextmanager
def _table_file(path: Path | None) -> Iterator[IO[str]]:
    if not path:
        yield sys.stdout
        return
    writing.make_folder(path.parent)
    with writing.publishing_bytes(path) as raw, io.TextIOWrapper(raw, "utf-8", newline="") as file:
        yield file
    print(shown(path))
