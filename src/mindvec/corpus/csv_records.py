"""Reads one column of a CSV or TSV file."""

from __future__ import annotations

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mindvec.corpus.delimited import (
    MOST_ROWS_ABOVE_HEADER,
    ROW_NAMES_FAULT,
    cells_of,
    columns_named,
    count_even_rows,
    declared_separator,
    has_row_names,
    is_numbered_header,
    report_title,
    usual_width,
)
from mindvec.corpus.hints import TEXT_COLUMN
from mindvec.corpus.list_cells import text_or_list
from mindvec.errors import InputError
from mindvec.files import MOST_LINE_CHARACTERS
from mindvec.progress import notice

Lines = Iterator[tuple[int, str]]

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_QUOTED_ROW_NAME = re.compile(r'"\d+"([ \t])')


class _Layout(NamedTuple):
    delimiter: str
    column: int
    width: int
    header: list[str] | None
    lines_above_records: int


def read_column(
    lines: Lines, field: str, name: str, flag: str
) -> Iterator[tuple[int, str | list[str | None] | None]]:
    """Yields each row's line number and value. The value is None if the row is too short.

    `field` is a name in the header, or a column number that counts from 1.
    """
    csv.field_size_limit(2**31 - 1)  # by default a document of 131,072 characters is too long
    top = list(itertools.islice(lines, MOST_ROWS_ABOVE_HEADER + 1))
    layout = _layout_by_number(top, field, name, flag) or _layout_by_name(top, field, name, flag)
    body = itertools.chain(top[layout.lines_above_records :], lines)
    for number, row in _rows(body, layout, name):
        if row and row != layout.header:  # concatenated files repeat the header
            if layout.column < len(row):
                yield number, text_or_list(row[layout.column], f"{name}, line {number}")
            else:
                yield number, None


def _rows(lines: Lines, layout: _Layout, name: str) -> Iterator[tuple[int, list[str]]]:
    """Most writers of TSV do not quote, so there a quote that is not valid CSV is plain text."""
    taken: list[tuple[int, str]] = []  # the lines of the row that is being read
    put_back: deque[tuple[int, str]] = deque()
    may_be_unquoted = layout.delimiter in ("\t", _NO_DELIMITER)

    def feed() -> Iterator[str]:
        length = 0
        while line := put_back.popleft() if put_back else next(lines, None):
            length = (length if taken else 0) + len(line[1]) + 1
            taken.append(line)
            if length > MOST_LINE_CHARACTERS + 1:
                raise csv.Error(f"the row exceeds the limit of {MOST_LINE_CHARACTERS:,} characters")
            yield f"{line[1]}\n"

    while True:
        try:
            for row in csv.reader(
                feed(), delimiter=layout.delimiter, skipinitialspace=True, strict=True
            ):
                if fault := _fault_of(row, layout):
                    raise csv.Error(fault)
                yield taken[0][0], row
                taken.clear()
            return
        except csv.Error as error:
            (number, line), reason = taken[0], str(error).replace("\t", "\\t")
            if not may_be_unquoted or _fault_of(row := line.split(layout.delimiter), layout):
                raise InputError(
                    f"{name}, line {number}, is not valid CSV: {reason}. A field that holds the "
                    "delimiter or starts with a quote must be quoted, with its own quotes doubled"
                ) from None
            yield number, row
            put_back.extendleft(reversed(taken[1:]))
            taken.clear()


def _fault_of(row: list[str], layout: _Layout) -> str | None:
    if len(row) > layout.width and any(cell.strip() for cell in row[layout.width :]):
        others = "the header" if layout.header else "the rows above"
        return f"it has {len(row)} fields, and {others} {layout.width}"
    if layout.delimiter == "\t" and _holds_rows(row, layout.width):
        return "a quote seems to swallow the rows after it"
    return None


def _holds_rows(row: list[str], width: int) -> bool:
    """Detects several TSV rows that a stray quote has joined: each line has a whole row's tabs."""
    lines = "\t".join(row).split("\n")
    return len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines if line)


def _layout_by_name(top: list[tuple[int, str]], field: str, name: str, flag: str) -> _Layout:
    lines = [line for _, line in top]
    # No header reveals R's delimiter if that is a space, or if the table has one column.
    if len(lines) > 1 and (row_name := _QUOTED_ROW_NAME.match(lines[1])):
        _refuse_row_names(lines, row_name[1], name)
    at, delimiter, header = _find_header(lines, field, name, flag)
    _refuse_row_names(lines[at:], delimiter, name)
    for number, line in top[:at]:
        if line.strip(f" {_DELIMITERS}") and not declared_separator(line):
            report_title(name, number, line)
    return _Layout(delimiter, columns_named(field, header)[0], len(header), header, at + 1)


def _refuse_row_names(lines: list[str], delimiter: str, name: str) -> None:
    header, *rows = (cells_of(line, delimiter) for line in lines if line.strip())
    if has_row_names(header, rows):
        raise InputError(f"{name} {ROW_NAMES_FAULT}")


def _layout_by_number(
    top: list[tuple[int, str]], field: str, name: str, flag: str
) -> _Layout | None:
    """Returns None if `field` is no number, or if the number is the name of a column."""
    if not field.isdecimal():
        return None
    declared = declared_separator(top[0][1])
    lines = [line for _, line in top[bool(declared) :] if line.strip()] or [""]
    delimiter, column = declared or _evenest_delimiter(lines), int(field) - 1
    rows = [cells_of(line, delimiter) for line in lines]
    first, width = rows[0], max(usual_width(rows), len(rows[0]))
    is_pandas_header = is_numbered_header([cell for cell in first if cell])
    if field in first and (is_pandas_header or not 0 <= column < width):
        return None
    if not 0 <= column < width:
        raise InputError(f"{name} has {width} column(s), counted from 1, and so no {flag} {field}")
    has_header = column < len(first) and bool(TEXT_COLUMN.fullmatch(first[column]))
    if has_header or (is_pandas_header and width > 1):
        notice(f"{name}: the first row is taken as a header: {lines[0][:80]!r}")
        return _Layout(delimiter, column, width, first, bool(declared) + 1)
    return _Layout(delimiter, column, width, None, bool(declared))


def _evenest_delimiter(lines: Iterable[str]) -> str:
    """Returns the delimiter that cuts the most lines equally often, and not inside quotes."""

    def score(delimiter: str) -> tuple[int, int]:
        rows = [cells_of(line, delimiter) for line in lines]
        return count_even_rows(rows), -sum(cell.count('"') for row in rows for cell in row)

    return max(f"{_NO_DELIMITER}\t;|,", key=score)


def _find_header(top: list[str], field: str, name: str, flag: str) -> tuple[int, str, list[str]]:
    """Returns the index, delimiter and cells of the row that names the field."""
    found = [
        (at, delimiter, cells_of(line, delimiter))
        for at, line in enumerate(top)
        for delimiter in _NO_DELIMITER + _DELIMITERS
        if columns_named(field, cells_of(line, delimiter))
    ]
    for at, delimiter, header in found:
        following = next((below for below in range(at + 1, len(top)) if top[below].strip()), None)
        if len(header) == 1 and any(a == following and len(h) > 1 for a, _, h in found):
            continue  # a title with the field's name
        above = (sum(map(bool, cells_of(line, delimiter))) for line in top[:at])
        if max(above, default=0) >= len(header) and top[at - 1].strip():
            break  # a record that holds the field's name
        if len(columns_named(field, header)) > 1:
            raise InputError(f"{name} has two columns named {field!r}")
        return at, delimiter, header
    raise InputError(
        f"{name} has no field {field!r}: its first line is {top[0][:200]!r}. Check {flag}. With "
        "no header, give the column's number, counted from 1"
    )
