"""Reads one column of a CSV file."""

from __future__ import annotations

import ast
import contextlib
import csv
import itertools
import json
import re
import warnings
from collections.abc import Iterator

from mindvec.errors import InputError
from mindvec.files import MOST_LINE_CHARACTERS
from mindvec.progress import notice

Lines = Iterator[tuple[int, str]]

_MOST_ROWS_ABOVE_HEADER = 10
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"

# A list as JSON, Python and numpy print it. numpy leaves out the commas.
_ITEM = r"""(?:np\.\w+\()?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d[\d.]*|\.\.\.)\)?"""
_LIST = re.compile(rf"\s*\[\s*(?:{_ITEM}(?:,\s*|\s+|(?=\])))*\]\s*", re.DOTALL)
_MEANT_AS_LIST = re.compile(r"""\s*\[(['"])[^\s'"]+\1[, ].*\]\s*""", re.DOTALL)


def read_column(
    lines: Lines, field: str, name: str, flag: str
) -> Iterator[tuple[int, str | list[str] | None]]:
    """Yields each row's line number and value. The value is None if the row is too short."""
    top = list(itertools.islice(lines, _MOST_ROWS_ABOVE_HEADER + 1))
    at, delimiter, header = _find_header([line for _, line in top], field, name, flag)
    for number, line in top[:at]:
        if line.strip(f" {_DELIMITERS}"):
            notice(f"{name}, line {number}: skipped as a title: {line[:80]!r}")
    column, header_line = _columns_named(field, header)[0], top[at][0]
    csv.field_size_limit(2**31 - 1)  # by default a document of 131,072 characters is too long
    number, row_length = header_line + 1, 0

    def body() -> Iterator[str]:
        nonlocal row_length
        for _, line in itertools.chain(top[at + 1 :], lines):
            if (row_length := row_length + len(line) + 1) > MOST_LINE_CHARACTERS + 1:
                raise csv.Error(f"the row exceeds the limit of {MOST_LINE_CHARACTERS:,} characters")
            yield f"{line}\n"

    rows = csv.reader(body(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise csv.Error(f"it has {len(row)} fields, and the header {len(header)}")
            if delimiter == "\t" and any(_holds_rows(cell, len(header)) for cell in row):
                raise csv.Error("a quote seems to swallow the rows after it")
            if row and row != header:  # concatenated files repeat the header
                yield number, _text_or_list(row[column]) if column < len(row) else None
            number, row_length = header_line + rows.line_num + 1, 0
    except (csv.Error, SyntaxError) as error:
        unquoted = f". If the file has no quoting, train on `cut -f {column + 1}` of it"
        reason = str(error).replace(_NO_DELIMITER, "\\n").replace("\t", "\\t")
        raise InputError(
            f"{name}, line {number}, is not valid CSV: {reason}. A field that holds the delimiter "
            "or starts with a quote must be quoted, with its own quotes doubled"
            + (unquoted if delimiter == "\t" else "")
        ) from None
    except _BadList as error:
        raise InputError(f"{name}, line {number}: {error}. Write the lists as JSON") from None


class _BadList(Exception):
    pass


def _holds_rows(cell: str, columns: int) -> bool:
    """Detects rows swallowed by a leading quote, which happens in TSV files with no quoting."""
    return "\n" in cell and 0 < cell.count("\t") == cell.count("\n") * (columns - 1)


def _find_header(top: list[str], field: str, name: str, flag: str) -> tuple[int, str, list[str]]:
    """Returns the index, delimiter and cells of the row that names the field."""
    found = [
        (at, delimiter, _cells(line, delimiter))
        for at, line in enumerate(top)
        for delimiter in _NO_DELIMITER + _DELIMITERS
        if _columns_named(field, _cells(line, delimiter))
    ]
    for at, delimiter, header in found:
        following = next((below for below in range(at + 1, len(top)) if top[below].strip()), None)
        if len(header) == 1 and any(a == following and len(h) > 1 for a, _, h in found):
            continue  # a title with the field's name
        above = (sum(map(bool, _cells(line, delimiter))) for line in top[:at])
        if max(above, default=0) >= len(header) and top[at - 1].strip():
            break  # a record that holds the field's name
        if len(_columns_named(field, header)) > 1:
            raise InputError(f"{name} has two columns named {field!r}")
        return at, delimiter, header
    raise InputError(f"{name} has no field {field!r}, but {top[0][:200]!r}. Check {flag}")


def _cells(line: str, delimiter: str) -> list[str]:
    with contextlib.suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []


def _columns_named(field: str, cells: list[str]) -> list[int]:
    exact = [at for at, cell in enumerate(cells) if cell.strip() == field]
    return exact or [at for at, cell in enumerate(cells) if cell.strip().lower() == field.lower()]


def _text_or_list(cell: str) -> str | list[str]:
    if not _LIST.fullmatch(cell):
        if _MEANT_AS_LIST.fullmatch(cell):
            raise _BadList("a list holds something that is neither text nor a number")
        return cell
    items = re.findall(_ITEM, cell, re.DOTALL)
    if "..." in items:
        if len(items) == 1:
            return cell
        raise _BadList("a list was shortened with `...` when it was written")
    return list(map(_token, items))


def _token(item: str) -> str:
    """Returns a list item without its quotes. A number keeps its spelling."""
    if item[0] not in "'\"":
        return item
    if "\\" not in item:
        return item[1:-1]
    with contextlib.suppress(ValueError):
        return str(json.loads(item))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return str(ast.literal_eval(item))
