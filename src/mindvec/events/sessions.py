"""Sorts a log's events by user and time into a file, and reads sessions and histories from it.

The file has a line for each event: a mark, and the item's key. The mark is CR for a user's first
event, a tab for the first of a later session, and else a space. A second file lists the users.
"""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from mindvec.corpus.database import Database, literal
from mindvec.corpus.id_keys import distinct_keys
from mindvec.errors import InputError
from mindvec.events.fields import Fields
from mindvec.events.times import find_time_format
from mindvec.files import CHUNK_BYTES
from mindvec.progress import notice

CREATE_EVENTS = "CREATE TABLE events (person VARCHAR, item VARCHAR, time VARCHAR)"

_SPACE = r"[\t-\r\x1c-\x1f\x85\p{Z}]"  # what str.split takes for whitespace
_NO_TIME = "'', 'NA', 'N/A', 'NaN', 'nan', 'NaT', 'null', 'NULL', 'None', '\\N'"
_MARKS_TO_LINE_ENDS = bytes.maketrans(b"\r\t", b"\n\n")
_SLOW_EVENTS = 5_000_000
_LONGEST_GAP = 10**10  # seconds


class SortedEvents:
    """The table `events`, sorted into temporary files that last as long as this object."""

    def __init__(
        self, database: Database, fields: Fields, gap: float | None, name: str, folder: Path
    ) -> None:
        self.events, skipped = _keep_complete(database, fields, name)
        if self.events >= _SLOW_EVENTS:
            notice(f"Sorting {self.events:,} events")
        key = _item_key(database, name)
        ticks, pause, times = "0", "false", ""
        if fields.time is not None:
            form = find_time_format(database, name)
            ticks, times = form.ticks, f", with times read as {form.name}"
            if gap is not None:
                longest = Decimal(str(min(gap, _LONGEST_GAP))) * form.ticks_per_second
                pause = f"ticks - lag(ticks) OVER () > {longest.normalize():f}"
        # MD5 shuffles the users in an order that no version of DuckDB changes. Sorting by their
        # ranks is three times as fast as sorting by their hashes.
        database.execute("""
            CREATE TABLE users AS SELECT person, row_number() OVER () AS rank
            FROM (SELECT person FROM complete GROUP BY person ORDER BY md5(person), person)""")
        self._users = _Rows(database, "SELECT hex(person) FROM users", folder / "users")
        # `OVER ()` streams the sorted rows, so that no user's events need to fit in memory.
        marked = f"""
            SELECT CASE WHEN rank IS DISTINCT FROM lag(rank) OVER () THEN chr(13)
                WHEN {pause} THEN chr(9) ELSE ' ' END || item
            FROM (
                SELECT rank, {key} AS item, {ticks} AS ticks
                FROM complete JOIN users USING (person) ORDER BY rank, ticks, row
            )"""
        self._events = _Rows(database, marked, folder / "sorted")
        self.users = self.sessions = 0
        for chunk in self._events.chunks():
            self.users += chunk.count(b"\r")
            self.sessions += chunk.count(b"\t")
        self.sessions += self.users
        notice(
            f"Read {self.events:,} events of {self.users:,} users in {self.sessions:,} sessions"
            f"{times}{skipped}"
        )

    def session_lines(self) -> Iterator[bytes]:
        held = b""  # a chunk's first mark ends the chunk before it
        for chunk in itertools.chain(self._events.chunks(), [b"\r"]):
            text = chunk.translate(_MARKS_TO_LINE_ENDS, b"\n")
            if held:
                yield held + text[:1]
            held = text[1:]

    def histories(self) -> Iterator[tuple[str, list[str]]]:
        spelled = (line for chunk in self._users.chunks() for line in chunk.decode().split())
        users = (bytes.fromhex(line).decode() for line in spelled)
        return zip(users, self._item_lists(), strict=True)

    def _item_lists(self) -> Iterator[list[str]]:
        items: list[str] = []
        for chunk in self._events.chunks():
            rest, *starts = chunk.decode().split("\r")
            items += rest.split()
            for start in starts:
                if items:
                    yield items
                items = start.split()
        yield items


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


def _keep_complete(database: Database, fields: Fields, name: str) -> tuple[int, str]:
    """Makes the view `complete`. Returns its length, and a clause on the rows that it lacks."""
    present = [_has_text("person"), _has_text("item")]
    if fields.time is not None:
        present.append(f"time NOT IN ({_NO_TIME})")
    counts = ", ".join(f"count_if(({test}) IS NOT TRUE)" for test in present)
    complete = " AND ".join(present)
    query = f"SELECT count(*), count(*) FILTER ({complete}), {counts} FROM events"
    rows, events, *missing = database.execute(query).fetchall()[0]
    lacking = " or ".join(repr(field) for field, n in zip(fields, missing, strict=False) if n)
    skipped = f"; skipped {rows - events:,} row(s) with no {lacking}" if lacking else ""
    if not events:
        raise InputError(f"{name} holds no events{skipped}")
    where = f"WHERE {complete}" if lacking else ""
    database.execute(f"CREATE VIEW complete AS SELECT rowid AS row, * FROM events {where}")
    return events, skipped


def _has_text(column: str) -> str:
    """Returns SQL that is true unless the id is blank. Its first character settles most ids."""
    return f"""CASE WHEN {column} >= '!' AND {column} < '~' THEN true
        ELSE NOT regexp_full_match({column}, '{_SPACE}*') END"""


def _item_key(database: Database, name: str) -> str:
    """Returns SQL for `id_key(item)`, after refusing the items that would share a key."""
    database.execute("CREATE TABLE items AS SELECT DISTINCT item FROM complete")
    query = rf"FROM items WHERE regexp_matches(item, '{_SPACE}|\x00') ORDER BY item"
    spaced = [item for (item,) in database.execute(query).fetchall()]
    if not spaced:
        return "item"
    key = f"replace(trim(regexp_replace(item, '{_SPACE}+', ' ', 'g')), ' ', '_')"
    query = f"FROM items WHERE item IN (SELECT {key} FROM items WHERE {key} != item) ORDER BY item"
    distinct_keys(spaced + [item for (item,) in database.execute(query).fetchall()], name, "item")
    return key
