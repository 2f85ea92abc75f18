"""An event log as a corpus: each session is a line, and each item is a token."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from mindvec.errors import InputError
from mindvec.inputs.events.event_table import load_events, take_event_columns
from mindvec.inputs.events.histories import Histories
from mindvec.inputs.events.sessions import SortedEvents
from mindvec.inputs.source import hash_files, stamp_of
from mindvec.io import files, writing
from mindvec.io.tables.database import connected
from mindvec.io.tables.part import Reading, Shape
from mindvec.io.tables.roles import NONE, Role
from mindvec.io.tables.table import read_table
from mindvec.progress import Progress
from mindvec.settings.declarations import Settings


class EventLog:
    """A corpus source. Its columns are checked at once, and its events are sorted on first use.

    Temporary files go to `spill_folder`. Files in the `results` folders are no part of the log.
    """

    def __init__(
        self,
        events: object,
        settings: Settings,
        spill_folder: Path | None = None,
        results: Sequence[Path] = (),
    ) -> None:
        self._settings, self._gap = settings, settings.session_gap_seconds
        self.nouns = "item", "user" if self._gap is None else "session", "events"
        self._spill_folder = spill_folder or Path(tempfile.gettempdir())
        self._progress: Progress | None = None
        fields = settings.user_field, settings.item_field, settings.time_field
        roles = tuple(map(Role, ("user", "item", "time"), fields))
        how = Shape(roles), Reading.of(settings), "events", results, self._on_bytes
        self._table = read_table(events, *how)
        self.name = self._table.name
        self._columns = take_event_columns(self._table, *roles)
        if self._gap is not None and len(self._columns) < 3:
            remedy = self._table.choose_with(roles[2])
            raise self._table.unclear("--session_gap needs the events' times", remedy)
        is_stream = not all(map(files.is_regular, self._table.paths))
        self._paths = [] if is_stream else self._table.paths

    def fingerprint(self) -> str | None:
        if not self._paths:
            return None
        settings = self._columns, self._gap, self._settings.time_format, *self._table.reading
        return hash_files(hashlib.sha256(ascii(("events", *settings)).encode()), self._paths)

    def first_fingerprint(self) -> str | None:
        """The key under which version 0.1 stored this log. Only a resumed run takes that data."""
        settings, names = self._settings, [self._table.names[at] for at in self._columns]
        fields = settings.user_field or names[0], settings.item_field or names[1]
        time = None if settings.time_field == NONE else settings.time_field
        errors = [] if settings.encoding_errors == "strict" else [settings.encoding_errors]
        key = "events", *fields, time, self._gap, settings.encoding, *errors
        return hash_files(hashlib.sha256(ascii(key).encode()), self._paths) if self._paths else None

    def stamp(self) -> object:
        return stamp_of(self._paths)

    def chunks(self) -> Iterator[bytes]:
        events = self._sorted
        if events.events == events.users:
            raise InputError(
                f"none of the {events.users:,} users in {self.name} has two events, so nothing can "
                f"be learned. Check that --user_field {self._table.field_of(self._columns[0])} "
                "names the user"
            )
        if events.events == events.sessions:
            raise InputError(
                f"none of the {events.sessions:,} sessions in {self.name} has two events, so "
                f"nothing can be learned. Raise --session_gap from {self._gap:g} seconds, or leave "
                "it out"
            )
        yield from events.session_lines()

    def hint(self, sample: str) -> None:
        return None

    def histories(self) -> Iterator[tuple[str, list[str]]]:
        """Yields each user's id with all the user's items, oldest first."""
        return self._sorted.histories()

    @cached_property
    def as_arrays(self) -> Histories:
        """The events in the order of `chunks`."""
        return self._sorted.as_arrays()

    def _on_bytes(self, count: int) -> None:
        if self._progress:
            self._progress.advance(count)

    @cached_property
    def _sorted(self) -> SortedEvents:
        writing.make_folder(self._spill_folder)
        size = sum(path.stat().st_size for path in self._paths)
        threads = self._settings.threads or os.cpu_count() or 1
        with (
            writing.staging_folder(self._spill_folder / "events") as folder,
            connected(self.name, folder, threads) as database,
        ):
            with Progress("reading", size or None, "bytes") as self._progress:
                load_events(self._table, len(self._columns), database, folder)
            self._table.report()
            has_times, time_format = len(self._columns) > 2, self._settings.time_format
            return SortedEvents(database, self.name, folder, has_times, time_format, self._gap)
