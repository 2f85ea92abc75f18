"""An event log as a corpus: each session is a line, and each item is a token."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from mindvec import files
from mindvec.corpus.corpus_files import find_files
from mindvec.corpus.database import connected
from mindvec.corpus.event_columns import usual_columns
from mindvec.corpus.file_source import hash_files, stamp_of
from mindvec.errors import InputError
from mindvec.events.fields import Fields, positions, with_guessed_fields
from mindvec.events.sessions import CREATE_EVENTS, SortedEvents
from mindvec.events.tables import Frame, Table, open_file
from mindvec.progress import Progress

_WHOLE_FLOAT = re.compile(r"\d+\.0")  # as pandas writes integers beside a missing value


class EventLog:
    """A corpus source. Its columns are checked at once, and its events are sorted on first use.

    A pause of more than `session_gap` seconds starts a session. Temporary files go to
    `spill_folder`. Files in the `results` folders are no part of the log. `errors` goes to the
    decoder.
    """

    def __init__(
        self,
        events: object,
        user_field: str | None,
        item_field: str | None,
        time_field: str | None = None,
        session_gap: float | None = None,
        encoding: str = "utf-8",
        spill_folder: Path | None = None,
        threads: int | None = None,
        results: Sequence[Path] = (),
        errors: str = "strict",
    ) -> None:
        if session_gap is not None and time_field is None:
            raise InputError("--session_gap needs the events' times. Set --time_field")
        self._gap = None if session_gap is None else float(session_gap)
        self.nouns = "item", "user" if session_gap is None else "session", "events"
        self._encoding, self._errors = encoding, errors
        self._threads = threads or os.cpu_count() or 1
        self._spill_folder = spill_folder or Path(tempfile.gettempdir())
        self._copies = contextlib.ExitStack()
        weakref.finalize(self, self._copies.close)
        self._paths: list[Path] = []  # empty for a stream or a table in memory
        fields = Fields(user_field, item_field, time_field)
        if isinstance(events, str | os.PathLike):
            self.name = str(files.user_path(events))
            self._tables = self._open_files(fields, results)
        else:
            self.name, self._tables = Frame.name, [Frame(events)]
        self._shown_name = "standard input" if self.name == "-" else self.name
        if not self._tables:
            raise InputError(f"{self._shown_name} holds no events")
        self.fields = with_guessed_fields(fields, self._tables[0].columns, self._tables[0].name)
        self._chosen = [positions(self.fields, table.columns, table.name) for table in self._tables]

    def fingerprint(self) -> str | None:
        if not self._paths:
            return None
        errors = [] if self._errors == "strict" else [self._errors]
        settings = "events", *self.fields, self._gap, self._encoding, *errors
        return hash_files(hashlib.sha256(ascii(settings).encode()), self._paths)

    def stamp(self) -> object:
        return stamp_of(self._paths)

    def chunks(self) -> Iterator[bytes]:
        events = self._sorted
        if events.events == events.users:
            raise InputError(
                f"none of the {events.users:,} users in {self._shown_name} has two events, so "
                f"nothing can be learned. Check that --user_field {self.fields.user} names the user"
            )
        if events.events == events.sessions:
            raise InputError(
                f"none of the {events.sessions:,} sessions in {self._shown_name} has two events, "
                f"so nothing can be learned. Raise --session_gap from {self._gap:g} seconds, or "
                "leave it out"
            )
        yield from events.session_lines()

    def hint(self, sample: str) -> str | None:
        if (items := sample.split()[:100]) and all(map(_WHOLE_FLOAT.fullmatch, items)):
            return f"Ids stay text, so the item {items[0]!r} is not {items[0][:-2]!r}"
        times = usual_columns("time", self._tables[0].columns)
        if self.fields.time is not None or not times:
            return None
        return (
            "Each user's events are taken in the order of the rows. To order them by the column "
            f"{times[0]!r}, name it with --time_field"
        )

    def histories(self) -> Iterator[tuple[str, list[str]]]:
        """Yields each user's id with the keys of all the user's items, oldest first."""
        return self._sorted.histories()

    @cached_property
    def _sorted(self) -> SortedEvents:
        files.make_folder(self._spill_folder)
        size = sum(path.stat().st_size for path in self._paths)
        with (
            files.staging_folder(self._spill_folder / "events") as folder,
            connected(self._shown_name, folder, self._threads) as database,
        ):
            database.execute(CREATE_EVENTS)
            with Progress("reading", size or None, "bytes") as progress:
                for table, chosen in zip(self._tables, self._chosen, strict=True):
                    table.load(database, chosen, folder, progress.advance)
            return SortedEvents(database, self.fields, self._gap, self._shown_name, folder)

    def _open_files(self, fields: Fields, results: Sequence[Path]) -> list[Table]:
        try:
            paths = find_files(self.name, results)
        except InputError as error:
            raise InputError(str(error).replace("glob of text", "glob of events")) from None
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
        streams = {path for path in paths if path == files.STANDARD_INPUT or not path.is_file()}
        self._paths = [] if streams else paths
        tables = []
        for path in paths:
            name = files.name_in_messages(path)
            readable = self._unpacked(path) if path in streams else path
            if table := open_file(
                readable, name, fields, self._encoding, self._errors, self._unpacked
            ):
                tables.append(table)
        return tables

    def _unpacked(self, path: Path) -> Path:
        """Returns a decompressed copy, which can be read many times while this log exists."""
        files.make_folder(self._spill_folder)
        folder = self._copies.enter_context(files.staging_folder(self._spill_folder / "events"))
        with files.opened(path) as (content, _), (copy := folder / "input").open("wb") as file:
            shutil.copyfileobj(content, file, files.CHUNK_BYTES)
        return copy
