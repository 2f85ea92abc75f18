"""Detects from the first rows of an edge list that the file may hold something else."""

from __future__ import annotations

import re

from mindvec.corpus.delimited import NUMBER, ROW_NAMES_FAULT, has_row_names, is_numbered_header
from mindvec.corpus.hints import TIME
from mindvec.graphs.columns import are_column_names
from mindvec.graphs.file_layout import Layout

Rows = list[list[str]]

_OPENS_TUPLE = re.compile(r"[(\[][^)\]]+")
_FEWEST_ROWS = 3


def hint_for_rows(layout: Layout, rows: Rows, is_whole_file: bool) -> str | None:
    """Returns what seems wrong with the rows below the header, and the remedy."""
    if not rows:
        return None
    header = layout.cells(layout.header[1]) if layout.header else []
    if _is_matrix(header, rows, is_whole_file):
        return (
            "The file looks like an adjacency matrix, and not like one edge on each line. List "
            "its edges, or give it to mindvec.train as a scipy.sparse.csr_array"
        )
    if header and has_row_names(header, rows):
        return f"The file {ROW_NAMES_FAULT}"
    if all(_OPENS_TUPLE.fullmatch(row[0]) for row in rows):
        return (
            f"The lines look like printed tuples, so {rows[0][0]!r} would be a node id. Write the "
            "ids without brackets and quotes"
        )
    if not header and _has_row_numbers(rows):
        return (
            "The first column counts the rows, and is read as the source. If it is a table's "
            "index, save the table without it, as with index=False in pandas"
        )
    at = layout.columns.weight
    if at is not None and (hint := times_hint([row[at] if at < len(row) else "" for row in rows])):
        return f"{hint} in a header such as `source target time`"
    if not header and _may_start_with_header(rows):
        return (
            "The first line is read as an edge, but looks like the header that pandas gives to "
            "unnamed columns. If it is a header, start it with #"
        )
    return None


def times_hint(weights: list[str]) -> str | None:
    """Returns advice if every weight looks like a date or a Unix time."""
    if not weights or not all(map(TIME.fullmatch, weights)):
        return None
    return (
        f"The weights look like times, such as {weights[0]!r}. If they are times, remove their "
        "column, or name it `time`"
    )


def _is_matrix(header: list[str], rows: Rows, is_whole_file: bool) -> bool:
    """Detects a square of numbers, perhaps with labels above it and to its left."""
    if header and (not header[0] or len(header) < len(rows[0])):
        header, rows = header[1:], [row[1:] for row in rows]
    width = len(rows[0])
    if width < _FEWEST_ROWS or are_column_names(header):
        return False
    if not all(len(row) == width and all(map(NUMBER.fullmatch, row)) for row in rows):
        return False
    if width == _FEWEST_ROWS:  # three weighted edges make a square too
        return len(rows) == width and not any(row[at].strip("0.") for at, row in enumerate(rows))
    return len(rows) - is_numbered_header(rows[0]) == width if is_whole_file else len(rows) <= width


def _has_row_numbers(rows: Rows) -> bool:
    """A chain with weights counts its rows too, but a fraction in the third column is no node."""
    if len(rows) < _FEWEST_ROWS or rows[0][0] not in ("0", "1"):
        return False
    return all(
        row[0] == str(number) and len(row) > 2 and not re.fullmatch(r"\d*\.\d*[1-9]\d*", row[2])
        for number, row in enumerate(rows, int(rows[0][0]))
    )


def _may_start_with_header(rows: Rows) -> bool:
    """`0,1` stands out if no other edge has either node, and `0,1,2` also above decimal weights."""
    first, *below = rows
    if not is_numbered_header(first) or len(below) < 2:
        return False
    is_apart = not any({"0", "1"}.intersection(row[:2]) for row in below)
    return is_apart or all(len(row) == len(first) == 3 and "." in row[2] for row in below)
