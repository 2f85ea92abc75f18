"""`read_table`: a table in any format, whose columns get their roles by one rule.

A flag names a role's column, or else a usual name does. Each kind of table may then fall back to
the columns' order. Whatever is still unclear stops the run.
"""

from __future__ import annotations

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mindvec.errors import InputError
from mindvec.io.file_search import find_files
from mindvec.io.files import STANDARD_INPUT, name_in_messages, user_path
from mindvec.io.tables.blocks import SEPARATOR, Block, Row
from mindvec.io.tables.cells import MISSING_WORDS
from mindvec.io.tables.headers import HEADER_REMEDY
from mindvec.io.tables.opening import OnBytes, parts_in, table_files
from mindvec.io.tables.part import Part, Reading, Shape
from mindvec.io.tables.roles import (
    NONE,
    Role,
    are_placeholders,
    columns_meant,
    columns_named,
    listed,
    usual_columns,
)
from mindvec.io.tables.typed import FramePart
from mindvec.progress import notice


def read_table(
    source: object,
    shape: Shape,
    reading: Reading,
    contents: str,
    results: Sequence[Path] = (),
    on_bytes: OnBytes = lambda count: None,
) -> Table:
    """Opens a file, an archive, a folder, a glob, `-` or a data frame, and reads its first rows.

    `contents` says what the rows are, such as `edges`. Files in the `results` folders are skipped.
    """
    if not isinstance(source, str | os.PathLike):
        return Table(FramePart(f"the table of {contents}", source), reading)
    pattern = str(user_path(source))
    paths = table_files(find_files(pattern, results, contents))
    parts = parts_in(paths, Path(pattern), shape, reading, on_bytes)
    name = name_in_messages(STANDARD_INPUT) if paths == [STANDARD_INPUT] else pattern
    if not (first := next(parts, None)):
        raise InputError(f"{name} holds no {contents}")
    return Table(first, reading, parts, name, paths)


def report_reading(name: str, columns_taken: str, left_out: Counter[str]) -> None:
    """Prints the one summary of what was read."""
    counts = counted(left_out)
    notice(f"{name}: {columns_taken}" + f". Left out {counts}" * bool(counts))


def counted(left_out: Counter[str]) -> str:
    return "; ".join(f"{count:,} {what}" for what, count in left_out.items() if count)


class Table:
    """The rows of one or more parts. `take` gives columns their roles, and then they are read."""

    def __init__(
        self,
        first: Part,
        reading: Reading,
        others: Iterator[Part] | None = None,
        name: str = "",
        paths: Sequence[Path] = (),
    ) -> None:
        self.first = self.part = first  # `part` is the one that is being read
        self.name, self.paths, self.reading = name or first.name, paths, reading
        self.names = first.names or [str(at + 1) for at in range(first.width)]
        self.marks_missing = first.marks_missing
        self.left_out = Counter[str]()
        self._others = others or iter(())
        self.taken: list[tuple[str, int]] = []  # each role, with its column

    @property
    def has_names(self) -> bool:
        """Whether a header says more of the columns than their order."""
        return bool(self.first.names) and not are_placeholders(self.names)

    @property
    def free_columns(self) -> list[int]:
        """The columns that have no role yet, and are no saved index."""
        index = usual_columns("index", self.names) if len(self.names) > 2 else []
        taken = {at for _, at in self.taken}.union(index)
        return [at for at in range(len(self.names)) if at not in taken]

    def sample(self, column: int) -> list[Any]:
        return [cells[column] if column < len(cells) else "" for _, cells in self.first.sample]

    def flagged(self, role: Role) -> int | None:
        """Returns the column that the role's flag names, if there is one."""
        if role.field is None or (role.field == NONE and NONE not in self.names):
            return None
        if len(found := columns_meant(role.field, self.names)) > 1:
            raise InputError(f"{self.first.name} has two columns named {role.field!r}")
        if not found:
            raise self.unclear(f"it has no column {role.field!r}", self.choose_with(role))
        return found[0]

    def find(self, role: Role) -> int | None:
        """Returns the column that the flag names, or else the free one with a usual name."""
        if role.field is not None or not self.has_names:
            return self.flagged(role)
        free = self.free_columns
        found = [free[at] for at in usual_columns(role.name, [self.names[at] for at in free])]
        if len(found) > 1:
            flags = " or ".join(f"{role.flag} {self.field_of(at)}" for at in found[:5])
            raise self.unclear(f"several columns may hold the {role.name}", f"Give {flags}")
        return found[0] if found else None

    def take(self, role: Role, column: int) -> None:
        """Makes the column the next one that `rows` and `blocks` give."""
        if other := next((name for name, at in self.taken if at == column), None):
            name = self.names[column]
            raise InputError(f"{role.flag} names the column {name!r}, which holds the {other}")
        self.taken.append((role.name, column))

    def require(self, *roles: Role) -> list[int]:
        """Takes a column for each role, by its flag or its usual name."""
        flagged = [self.flagged(role) for role in roles]
        names = [name if at not in flagged else "-" for at, name in enumerate(self.names)]
        for role, column in zip(roles, flagged, strict=True):
            if column is None and usual_columns(role.name, names):
                column = self.find(role)
            if column is None:
                cause = f"it is unclear which column holds the {role.name}"
                raise self.unclear(cause, self.choose_with(role))
            self.take(role, column)
        return [at for _, at in self.taken[-len(roles) :]]

    def field_of(self, column: int) -> str:
        """Returns how a flag names the column."""
        name = self.names[column]
        is_plain = re.fullmatch(r"[\w.:-]+", name) and self.names.count(name) == 1
        return name if is_plain else str(column + 1)

    def choose_with(self, *roles: Role) -> str:
        flags = " and ".join(role.flag for role in roles)
        if not self.first.names:
            return (
                f"Give {flags} with numbers from 1 to {len(self.names)}, or with --header true if "
                "the first row has the names"
            )
        return f"Give {flags}, by name or counted from 1. The columns are {listed(self.names)}"

    def unclear(self, cause: str, remedy: str) -> InputError:
        return self.first.unclear(cause, remedy)

    def error(self, number: int, fault: str) -> InputError:
        """Returns the error for a row of the part that is being read."""
        return self.part.error(number, fault)

    @property
    def missing_words(self) -> frozenset[str]:
        """The words that mark a missing value in a column of numbers or of prose."""
        given = self.reading.missing_values
        return frozenset() if given == () else MISSING_WORDS.union(given or ())

    def is_missing(self, cell: object) -> bool:
        """For a column of numbers or of prose. tables/ids.py has the rule for ids and labels."""
        return cell is None or (isinstance(cell, str) and cell in self.missing_words) or cell == ""

    def rows(self) -> Iterator[Row]:
        """Yields the cells of the columns that were taken."""
        unseen = self._doubtful_cells()
        for count, row in enumerate(r for part, own in self._parts() for r in part.rows(own)):
            if unseen and count and any(cell in row.cells[:2] for cell in unseen):
                unseen = []
            yield row
        self._confirm_first_row(unseen)

    def blocks(self) -> Iterator[Block]:
        """Yields the same rows as `rows`, many at a time."""
        unseen, start = self._doubtful_cells(), None
        either = "|".join(map(re.escape, unseen))
        recurring = re.compile(
            f"\n([^\n{SEPARATOR}]*{SEPARATOR})?({either})[\n{SEPARATOR}]".encode()
        )
        for block in (block for part, own in self._parts() for block in part.blocks(own)):
            start = block.data.index(b"\n") + 1 if start is None else 0
            if unseen and recurring.search(b"\n" + block.data[start:]):
                unseen = []
            yield block
        self._confirm_first_row(unseen)

    @property
    def columns_taken(self) -> str:
        form = "{} in {!r}" if self.first.names else "{} in column {}"
        return ", ".join(form.format(role, self.names[at]) for role, at in self.taken)

    def report(self) -> None:
        report_reading(self.name, self.columns_taken, self.left_out)

    def _doubtful_cells(self) -> list[str]:
        if not self.first.may_have_header:
            return []
        return [cell for _, at in self.taken[:2] if (cell := self.sample(at)[0])]

    def _confirm_first_row(self, unseen: list[str]) -> None:
        if unseen:
            cause = "the first row may be a header, since its cells occur nowhere else"
            raise self.unclear(cause, HEADER_REMEDY)

    def _parts(self) -> Iterator[tuple[Part, list[int]]]:
        for part in itertools.chain([self.first], self._others):
            self.part = part
            self.marks_missing &= part.marks_missing
            if part.sample:
                yield part, self._columns_of(part)
            self.left_out += part.left_out

    def _columns_of(self, part: Part) -> list[int]:
        """A later part has the first's names in any order, or no header and as many columns."""
        columns = [at for _, at in self.taken]
        if part is self.first or part.names == self.first.names is not None:
            return columns
        if not part.names and part.width == len(self.names):
            return columns
        found = [columns_named(self.names[at], part.names or ()) for at in columns]
        if not self.first.names or any(len(own) != 1 for own in found):
            remedy = "Name a folder or a glob that holds only the parts of one table"
            raise part.unclear(f"its columns differ from those of {self.first.name}", remedy)
        return [own[0] for own in found]
