"""Sorts a log's events by user and time into a file, and reads sessions and histories from it.

The file has a line for each event: a mark that says what the event starts, the item's key, and its
time. A second file lists the users.
"""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.data.seen.event_keys import TIME_CODES
from mindvec.inputs.events.histories import Histories
from mindvec.inputs.events.times import find_time_format
from mindvec.io.files import CHUNK_BYTES
from mindvec.io.tables.blocks import UNESCAPED
from mindvec.io.tables.database import Database, literal
from mindvec.kernels.counter import INSIDE_TOKENS, TokenCounter
from mindvec.kernels.layout import NO_WORD
from mindvec.progress import notice

# The marks of a user's first event, the first of a later session, and any other. No key has them.
_USER, _SESSION, _NEXT = "\r", "\t", "\x1f"
_MARKS_TO_SPACES = bytes(
    ord({_USER: "\n", _SESSION: "\n", _NEXT: " "}.get(chr(byte), chr(INSIDE_TOKENS[byte])))
    for byte in range(256)
)
# A time is written as seconds from an origin long before 1970. The origin and the range are
# multiples of TIME_CODES, so neither changes the time's code.
_DIGITS, _ORIGIN, _RANGE = 12, 10**4 * TIME_CODES, 10**5 * TIME_CODES
_SLOW_EVENTS = 5_000_000
_LONGEST_GAP = 10**10  # seconds


class SortedEvents:
    """The view `complete`, sorted into temporary files that last as long as this object.

    A pause of more than `gap` seconds starts a session.
    """

    def __init__(
        self,
        database: Database,
        name: str,
        folder: Path,
        has_times: bool,
        time_format: str | None,
        gap: float | None,
    ) -> None:
        self.events: int = database.execute("SELECT count(*) FROM complete").fetchall()[0][0]
        if self.events >= _SLOW_EVENTS:
            notice(f"Sorting {self.events:,} events")
        self._has_times, self._gap = has_times, gap
        ticks, seconds, pause, times = "0", "NULL", "false", ""
        if has_times:
            form = find_time_format(database, name, time_format, needs_unit=gap is not None)
            ticks, times = form.ticks, f", with times read as {form.name}"
            seconds = f"floor(ticks::DOUBLE / {form.ticks_per_second}::DOUBLE)"
            if gap is not None:
                longest = Decimal(str(min(gap, _LONGEST_GAP))) * Decimal(
                    f"{form.ticks_per_second:.15g}"
                )
                pause = f"ticks - lag(ticks) OVER () > {longest.normalize():f}"
        # MD5 shuffles the users in an order that no version of DuckDB changes. Sorting by their
        # ranks is three times as fast as sorting by their hashes.
        database.execute("""
            CREATE TABLE users AS SELECT person, row_number() OVER () AS rank
            FROM (SELECT person FROM complete GROUP BY person ORDER BY md5(person), person)""")
        self._users = _Rows(database, "SELECT hex(person) FROM users", folder / "users")
        # `OVER ()` streams the sorted rows, so that no user's events need to fit in memory.
        marked = f"""
            SELECT CASE WHEN rank IS DISTINCT FROM lag(rank) OVER () THEN chr({ord(_USER)})
                WHEN {pause} THEN chr({ord(_SESSION)}) ELSE chr({ord(_NEXT)}) END || item
                || lpad(coalesce((TRY_CAST({seconds} AS BIGINT) % {_RANGE} + {_RANGE + _ORIGIN})
                    % {_RANGE}, 0)::VARCHAR, {_DIGITS}, '0')
            FROM (
                SELECT rank, item, {ticks} AS ticks
                FROM complete JOIN users USING (person) ORDER BY rank, ticks, row
            )"""
        self._events = _Rows(database, marked, folder / "sorted")
        self.users = self.sessions = 0
        for chunk in self._events.chunks():
            self.users += chunk.count(_USER.encode())
            self.sessions += chunk.count(_SESSION.encode())
        self.sessions += self.users
        notice(
            f"Read {self.events:,} events of {self.users:,} users in {self.sessions:,} sessions"
            f"{times}"
        )

    def session_lines(self) -> Iterator[bytes]:
        held = b""  # a chunk's first mark ends the chunk before it
        for chunk in itertools.chain(self._marked_items(), [_USER.encode()]):
            text = chunk.translate(_MARKS_TO_SPACES, b"\n")
            if held:
                yield held + text[:1]
            held = text[1:]

    def histories(self) -> Iterator[tuple[str, list[str]]]:
        return zip(self._user_ids(), self._item_lists(), strict=True)

    def as_arrays(self) -> Histories:
        counter = TokenCounter()
        ids = [found[found != NO_WORD] for found in map(counter.add, self.session_lines())]
        items = counter.spellings(np.arange(len(counter.counts()), dtype=np.int32))
        times, starts, done = np.empty(self.events, np.int64), [], 0
        for chunk in self._events.chunks():
            text, digits = _with_places_of_digits(chunk)
            marks = text[np.append(0, digits[:-1, -1] + 2)]
            starts.append(done + np.flatnonzero(marks == ord(_USER)))
            own = (text[digits].astype(np.int64) - ord("0")) @ 10 ** np.arange(_DIGITS)[::-1]
            times[done : (done := done + len(own))] = own
        arrays = np.concatenate([*starts, [done]]), np.concatenate(ids), times
        return Histories(list(self._user_ids()), items, *arrays, self._has_times, self._gap)

    def _user_ids(self) -> Iterator[str]:
        spelled = (line for chunk in self._users.chunks() for line in chunk.decode().split())
        return (bytes.fromhex(line).decode().translate(UNESCAPED) for line in spelled)

    def _marked_items(self) -> Iterator[bytes]:
        """Yields the events' lines without their times."""
        for chunk in self._events.chunks():
            text, digits = _with_places_of_digits(chunk)
            yield np.delete(text, digits).tobytes()

    def _item_lists(self) -> Iterator[list[str]]:
        items: list[str] = []
        for chunk in self._marked_items():
            text = chunk.decode().replace("\n", "").replace(_SESSION, _NEXT)
            rest, *starts = text.split(_USER)
            items += rest.split(_NEXT)[1:]
            for start in starts:
                if items:
                    yield items
                items = start.split(_NEXT)
        yield items


def _with_places_of_digits(chunk: bytes) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Returns the bytes of some events' lines, and the places of their times: [events, digits]."""
    text = np.frombuffer(chunk, np.uint8)
    return text, np.flatnonzero(text == ord("\n"))[:, None] + np.arange(-_DIGITS, 0)


class _Rows:
    """The text that a query selects, in a file that stays readable after its folder is removed."""

    def __init__(self, database: Database, query: str, path: Path) -> None:
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
        database.execute(f"COPY ({query}) TO {literal(str(path.absolute()))} ({options})")
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def chunks(self) -> Iterator[bytes]:
        """Yields whole lines."""
        offset, rest = 0, b""
        while data := os.pread(self._descriptor, CHUNK_BYTES, offset):
            offset += len(data)
            lines, end, rest = (rest + data).rpartition(b"\n")
            if end:
                yield lines + end
