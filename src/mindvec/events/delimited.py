"""Finds the separator and the header of a CSV file from its first lines."""

from __future__ import annotations

from dataclasses import dataclass

from mindvec.corpus.delimited import (
    MOST_ROWS_ABOVE_HEADER,
    ROW_NAMES_FAULT,
    cells_of,
    columns_named,
    count_even_rows,
    declared_separator,
    has_row_names,
    report_title,
    usual_width,
)
from mindvec.corpus.event_columns import usual_columns
from mindvec.errors import InputError
from mindvec.events.fields import Fields

_SEPARATORS = "\t", "::", ";", "|", ",", "\x01"


@dataclass(frozen=True)
class Layout:
    separator: str
    columns: list[str]
    has_header: bool
    lines_above_events: int


def find_layout(lines: list[str], fields: Fields, name: str) -> Layout:
    declared = declared_separator(lines[0])
    lines = ["", *lines[1:]] if declared else lines
    separator = declared or _separator(lines, fields)
    rows = [(at, cells_of(line, separator)) for at, line in enumerate(lines)]
    if not (rows := [(at, cells) for at, cells in rows if any(cells)]):
        raise InputError(f"{name} holds no events")
    width = usual_width(cells for _, cells in rows)
    headers = [row for row in rows[: MOST_ROWS_ABOVE_HEADER + 1] if _is_header(row[1], fields)]
    numbered = [field.isdecimal() for field in fields if field is not None]
    if not headers and numbered and all(numbered):
        width = max(width, len(rows[0][1]))
        return Layout(separator, [str(at + 1) for at in range(width)], False, rows[0][0])
    start, header = (headers or [row for row in rows if len(row[1]) >= width])[0]
    if has_row_names(header, [cells for at, cells in rows if at > start]):
        raise InputError(f"{name} {ROW_NAMES_FAULT}")
    for at, _ in rows:
        if at < start:
            report_title(name, at + 1, lines[at])
    return Layout(separator, header, True, start + 1)


def _separator(lines: list[str], fields: Fields) -> str:
    """Returns the separator that reveals a header, or else cuts the most lines equally often."""

    def score(separator: str) -> tuple[bool, int]:
        rows = [cells_of(line, separator) for line in lines]
        has_header = any(_is_header(cells, fields) for cells in rows[: MOST_ROWS_ABOVE_HEADER + 1])
        return has_header, count_even_rows(rows)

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
