"""Finds the separator and the header of a CSV file from its first lines."""

from __future__ import annotations

import contextlib
import csv
import re
from collections import Counter
from dataclasses import dataclass

from mindvec.corpus.event_columns import usual_columns
from mindvec.errors import InputError
from mindvec.events.fields import Fields, columns_named
from mindvec.progress import notice

_SEPARATORS = "\t", "::", ";", "|", ",", "\x01"
_MOST_ROWS_ABOVE_HEADER = 10


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: list[str]
    has_header: bool
    lines_above_events: int


def find_layout(lines: list[str], fields: Fields, name: str) -> Layout:
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0], re.IGNORECASE)
    lines = ["", *lines[1:]] if declared else lines
    separator = declared[1] if declared else _separator(lines, fields)
    rows = [(at, _cells(line, separator)) for at, line in enumerate(lines)]
    if not (rows := [(at, cells) for at, cells in rows if any(cells)]):
        raise InputError(f"{name} holds no events")
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    headers = [row for row in rows[: _MOST_ROWS_ABOVE_HEADER + 1] if _is_header(row[1], fields)]
    numbered = [field.isdecimal() for field in fields if field is not None]
    if not headers and numbered and all(numbered):
        width = max(width, len(rows[0][1]))
        return Layout(separator, [str(at + 1) for at in range(width)], False, rows[0][0])
    start, header = (headers or [row for row in rows if len(row[1]) >= width])[0]
    for at, _ in rows:
        if at < start:
            notice(f"{name}, line {at + 1}: skipped as a title: {lines[at][:80]!r}")
    return Layout(separator, header, True, start + 1)


def _separator(lines: list[str], fields: Fields) -> str:
    """Returns the separator that reveals a header, or else cuts the most lines equally often."""

    def score(separator: str) -> tuple[bool, int]:
        rows = [_cells(line, separator) for line in lines]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        has_header = any(_is_header(cells, fields) for cells in rows[: _MOST_ROWS_ABOVE_HEADER + 1])
        return has_header, max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    has_header, even_lines = score(best)
    return best if has_header or 2 * even_lines > score(" ")[1] else " "


def _is_header(cells: list[str], fields: Fields) -> bool:
    return len(cells) > 1 and all(
        columns_named(field, cells)
        if field and not field.isdecimal()
        else usual_columns(role, cells)
        for role, field in (("user", fields.user), ("item", fields.item))
    )


def _cells(line: str, separator: str) -> list[str]:
    if len(separator) > 1:  # the csv module takes one character
        line, separator = line.replace(separator, "\x1f"), "\x1f"
    with contextlib.suppress(csv.Error):
        rows = csv.reader([line], delimiter=separator, skipinitialspace=separator != " ")
        return [cell.strip() for cell in next(rows, [])]
    return []
