"""What the readers of CSV files share: splitting a line, and finding a column by its name."""

from __future__ import annotations

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from mindvec.progress import notice

MOST_ROWS_ABOVE_HEADER = 10

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
"""A cell that holds a number, with a decimal point or a decimal comma."""

ROW_NAMES_FAULT = (
    "has one more field in each row than in its header, as when R's write.table adds row names. "
    "Save it with write.csv or with row.names = FALSE, or add the missing name to the header"
)

_MOST_COLUMNS_LISTED = 40


def cells_of(line: str, separator: str) -> list[str]:
    """Splits one line, and strips its cells. A line that cannot be split has no cells."""
    if len(separator) > 1:  # the csv module takes one character
        line, separator = line.replace(separator, "\x1f"), "\x1f"
    with contextlib.suppress(csv.Error):
        is_strict = separator == "\t"
        rows = csv.reader(
            [line], delimiter=separator, skipinitialspace=separator != " ", strict=is_strict
        )
        return [cell.strip() for cell in next(rows, [])]
    # Most writers of tabs do not quote, so a stray quote is part of its cell.
    return [cell.strip() for cell in line.split("\t")] if separator == "\t" else []


def declared_separator(first_line: str) -> str | None:
    """Returns the separator that Excel's first line `sep=;` declares."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', first_line, re.IGNORECASE)
    return declared[1] if declared else None


def count_even_rows(rows: Iterable[Sequence[str]]) -> int:
    """Returns the largest number of rows that have equally many cells, and more than one."""
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """Returns the most common number of cells in a row."""
    return Counter(map(len, rows)).most_common(1)[0][0]


def is_numbered_header(cells: Sequence[str]) -> bool:
    """Tells whether the cells are 0, 1 and so on, as pandas names columns that have no names."""
    return list(cells) == list(map(str, range(len(cells))))


def has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Tells whether each row has one cell more than the header, and a first cell of its own."""
    are_wider = all(len(row) == len(header) + 1 and row[-1] for row in rows)
    return are_wider and len({row[0] for row in rows}) == len(rows) > 1


def plain_name(column: str) -> str:
    """Returns a column's name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", column.lower())


def columns_named(field: str, columns: Sequence[str]) -> list[int]:
    """Returns the columns that have exactly this name, or else those that differ only in case."""
    exact = [at for at, column in enumerate(columns) if column == field]
    loose = field.strip().lower()
    return exact or [at for at, column in enumerate(columns) if column.strip().lower() == loose]


def columns_meant(field: str, columns: Sequence[str]) -> list[int]:
    """Like `columns_named`, but a number that is no column's name counts the columns from 1."""
    is_position = field.isdecimal() and 1 <= int(field) <= len(columns)
    return columns_named(field, columns) or ([int(field) - 1] if is_position else [])


def listed(columns: Sequence[str]) -> str:
    """Returns the quoted names of the columns, shortened for a message."""
    names = ", ".join(repr(column[:60]) for column in columns[:_MOST_COLUMNS_LISTED])
    return names + ", ..." * (len(columns) > _MOST_COLUMNS_LISTED)


def report_title(name: str, number: int, line: str) -> None:
    notice(f"{name}, line {number}: skipped as a title: {line[:80]!r}")
