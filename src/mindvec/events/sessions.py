"""Sorts a log's events by user and time into one file, and reads sessions and histories from it.

In the file a user is CR, the id in hexadecimal, VT, and the item keys. A space separates two keys
of a session, a tab separates two sessions, and LF separates two users.
"""

from __future__ import annotations

import os
import re
import weakref
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from mindvec.corpus.id_keys import distinct_keys
from mindvec.errors import InputError
from mindvec.events.database import Database, literal
from mindvec.events.fields import Fields
from mindvec.events.times import find_time_format
from mindvec.files import CHUNK_BYTES
from mindvec.progress import notice

CREATE_EVENTS = "CREATE TABLE events (person VARCHAR, item VARCHAR, time VARCHAR)"

_SPACE = r"[\t-\r\x1c-\x1f\x85\p{Z}]"  # what str.split takes for whitespace
_NO_TIME = "'', 'NA', 'N/A', 'NaN', 'nan', 'NaT', 'null', 'NULL', 'None', '\\N'"
_USER = re.compile(rb"\r[0-9A-F]*\v")
_LONGEST_GAP = 10**10  # seconds


class SortedEvents:
    """The sorted file of the table `events`. It has no name, and goes when this object does."""

    def __init__(
        self, database: Database, fields: Fields, gap: float | None, name: str, folder: Path
    ) -> None:
        self.events, skipped = _keep_complete(database, fields, name)
        key = _item_key(database, name)
        ticks, pause, times = "0", "false", ""
        if fields.time is not None:
            form = find_time_format(database, name)
            ticks, times = form.ticks, f", with times read as {form.name}"
            if gap is not None:
                longest = Decimal(str(min(gap, _LONGEST_GAP))) * form.ticks_per_second
                pause = f"ticks - lag(ticks) OVER () > {longest.normalize():f}"
        # MD5 shuffles the users in an order that no version of DuckDB changes. `OVER ()` streams
        # the sorted rows, so that no user's events need to fit in memory.
        path = folder / "sorted"
        database.execute(f"""
            COPY (
                SELECT encode(CASE
                    WHEN person IS DISTINCT FROM lag(person) OVER ()
                    THEN chr(10) || chr(13) || hex(person) || chr(11)
                    WHEN {pause} THEN chr(9) ELSE ' ' END || item)
                FROM (
                    SELECT person, {key} AS item, {ticks} AS ticks FROM complete
                    ORDER BY md5_number(person), ticks, row
                )
            ) TO {literal(str(path.absolute()))} (FORMAT blob)""")
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self.users = self.sessions = 0
        for chunk in self._chunks():
            self.users += chunk.count(b"\n")
            self.sessions += chunk.count(b"\t")
        self.sessions += self.users
        notice(
            f"Read {self.events:,} events of {self.users:,} users in {self.sessions:,} sessions"
            f"{times}{skipped}"
        )

    def session_lines(self) -> Iterator[bytes]:
        for chunk in self._chunks():
            yield _USER.sub(b"", chunk).replace(b"\t", b"\n")

    def histories(self) -> Iterator[tuple[str, list[str]]]:
        user, items = "", list[str]()
        for chunk in self._chunks():
            rest, *starts = chunk.decode().split("\r")
            items += rest.split()
            for start in starts:
                if items:
                    yield user, items
                spelled, _, keys = start.partition("\v")
                user, items = bytes.fromhex(spelled).decode(), keys.split()
        yield user, items

    def _chunks(self) -> Iterator[bytes]:
        """Yields the file in chunks that end after a separator."""
        offset, rest = 1, b""  # the first user has an LF before it, and the last has none after it
        while data := os.pread(self._descriptor, CHUNK_BYTES, offset):
            offset, data = offset + len(data), rest + data
            end = max(map(data.rfind, (b" ", b"\t", b"\n"))) + 1
            rest = data[end:]
            yield data[:end]
        yield rest + b"\n"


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
