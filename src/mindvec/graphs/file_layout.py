"""Infers the delimiter, the header and the columns of an edge list from its first lines."""

from __future__ import annotations

import contextlib
import csv
import re
from dataclasses import dataclass

from mindvec.corpus.delimited import is_numbered_header, usual_width
from mindvec.graphs.columns import Columns, are_column_names, find_edge_columns
from mindvec.graphs.weights import BadEdge

NumberedLine = tuple[int, str]

COMMENT_MARKS = ("#", "%")
SPACES = " "  # as a delimiter: any run of whitespace
_DELIMITERS = ("\t", ";", ",", "|", SPACES)  # the earliest of those that fit equally well is taken
_MOST_TITLES = 5

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_SPACED_WITH_DECIMAL_COMMA = re.compile(r"[^\s,]+ +[^\s,]+ +\d+,\d+")
_QUOTED = re.compile(r'"(?:[^"\t]|"")+"|""')
_SPACED_CELL = re.compile(r'"[^\s"](?:[^"\t]|"")*"(?!\S)|\S+')
_END_COMMENT = re.compile(r"(\s*\S+\s+\S.*?)\s+#.*")
_ATTRIBUTES = re.compile(r"""[\t;,| ]("?)(\{(?:['"].*)?\})\1\s*$""")
_WEIGHT_ATTRIBUTE = re.compile(r"""[{ ]['"]+weight['"]+: *(?:np\.\w+\()?['"]*([^,)}'"]*)""")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: Columns
    titles: list[NumberedLine]
    header: NumberedLine | None  # with two columns, only the whole file can confirm a header

    @property
    def ends_with_weight(self) -> bool:
        return (self.columns.count, self.columns.weight) == (3, 2)

    def cells(self, line: str) -> list[str]:
        return cells_of(line, self.delimiter, self.ends_with_weight)


def infer_layout(lines: list[NumberedLine]) -> Layout:
    """Infers the layout from the file's first lines, given without blank lines and comments."""
    delimiter = max(_DELIMITERS, key=lambda mark: _fit([line for _, line in lines], mark))
    rows = [_cells_or_empty(line, delimiter) for _, line in lines]
    at = _count_titles(rows, delimiter)
    first, below = rows[at], [row for row in rows[at + 1 :] if row != rows[at]]
    if not _is_header(first, below):
        is_weighted = len(first) > 2 or (len(first) < 2 and any(len(row) > 2 for row in below))
        return Layout(delimiter, Columns(3, weight=2) if is_weighted else Columns(2), [], None)
    are_numbers = [
        any(_is_number(row[column]) for row in below if column < len(row))
        for column in range(len(first))
    ]
    return Layout(delimiter, find_edge_columns(first, are_numbers), lines[:at], lines[at])


def rows_below_header(layout: Layout, lines: list[NumberedLine]) -> list[list[str]]:
    """Returns the cells of those lines below the header that can be split."""
    below = lines[len(layout.titles) + bool(layout.header) :]
    return [cells for _, line in below if (cells := _cells_or_empty(line, layout.delimiter))]


def cells_of(line: str, delimiter: str, ends_with_weight: bool = True) -> list[str]:
    """Splits a line, and drops empty cells at its end. NetworkX's attributes become a weight."""
    if ends_with_weight and "{" in line and (attributes := _ATTRIBUTES.search(line)):
        cells = cells_of(line[: attributes.start()], delimiter)
        if len(cells) == 2:
            weight = _WEIGHT_ATTRIBUTE.search(attributes[2])
            return [*cells, weight[1] if weight else "1"]
    if delimiter == SPACES:
        if "#" in line and (commented := _END_COMMENT.fullmatch(line)):
            line = commented[1] if commented[1].count('"') % 2 == 0 else line
        return list(map(_unquoted, _SPACED_CELL.findall(line))) if '"' in line else line.split()
    if '"' not in line:
        cells = list(map(str.strip, line.split(delimiter)))
    elif delimiter == "\t":  # most writers of tabs do not quote, so a stray quote is part of an id
        cells = [_unquoted(cell.strip()) for cell in line.split("\t")]
    else:
        cells = _csv_cells(line, delimiter)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if _QUOTED.fullmatch(cell) else cell


def _csv_cells(line: str, delimiter: str) -> list[str]:
    # The second line shows up in a cell whose quote is not closed.
    reader = csv.reader([line, "\n"], delimiter=delimiter, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error as error:
        raise BadEdge(str(error)) from None
    if reader.line_num > 1:
        raise BadEdge("a quote is not closed. An edge must be on one line")
    return list(map(str.strip, cells))


def _cells_or_empty(line: str, delimiter: str) -> list[str]:
    with contextlib.suppress(BadEdge):
        return cells_of(line, delimiter)
    return []


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Counts the lines that the delimiter makes into edges, and the lines that it splits at all."""
    rows = [_cells_or_empty(line, delimiter) for line in lines]
    if delimiter == ",":
        rows = [[] if _SPACED_WITH_DECIMAL_COMMA.fullmatch(",".join(row)) else row for row in rows]
    if delimiter == SPACES:
        rows = [row for row in rows if row and (len(row[0]) < 2 or row[0][-1] not in ",;")]
        rows = [row for row in rows if len(row) != 3 or row[1] not in _DELIMITERS]
    top = rows[: _MOST_TITLES + 1]
    named = max((len(row) for row in top if are_column_names(row)), default=0)
    edges = sum(1 < len(row) <= max(2, named) or _is_weighted_edge(row) for row in rows)
    return edges, sum(len(row) > 1 for row in rows)


def _is_weighted_edge(row: list[str]) -> bool:
    return len(row) == 3 and _is_number(row[2])


def _count_titles(rows: list[list[str]], delimiter: str) -> int:
    """Counts the lines above a header with known names, if none of those lines is like an edge."""
    width = usual_width(rows)
    for at, row in enumerate(rows[: _MOST_TITLES + 1]):
        if len(row) >= width and are_column_names(row) and not _is_weighted_edge(row):
            return at
        if len(row) == width or (len(row) > 1 and delimiter != SPACES):
            break
    return 0


def _is_header(first: list[str], below: list[list[str]]) -> bool:
    if len(first) > 2 and not first[0] and below and all(row[0].isdigit() for row in below if row):
        return True  # the unnamed column of pandas' index
    if len(first) > 1 and is_numbered_header(first):
        ids = zip(*(row[:2] for row in below if len(row) > 1), strict=True)
        return any(not any(map(_is_number, column)) for column in ids)
    if len(first) < 2 or any(map(_is_number, first)):
        return False
    shapes = {re.sub(r"\d+", "0", cell) for row in below for cell in row[:2] if not cell.isalpha()}
    if len(first) == 2 and any(re.sub(r"\d+", "0", cell) in shapes for cell in first):
        return False  # such as `node1 node2` above `node3 node4`
    if are_column_names(first):
        return True
    # Unknown names stand out where every id below them has digits, in either column.
    has_digits = [
        all(re.search(r"\d", row[column]) for row in below if len(row) > 1) for column in (0, 1)
    ]
    are_numbers = all(_is_number(cell) for row in below for cell in row[:2])
    are_words = not re.search(r"\d", first[0] + first[1])
    return len(below) > 1 and (are_numbers or (are_words and any(has_digits)))
