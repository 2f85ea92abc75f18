"""Splits many lines of an edge list at once, if none of them needs a closer look."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from mindvec.graphs.file_layout import SPACES, Layout
from mindvec.graphs.weights import are_valid

_WIDE_SPACE = re.compile(r"[^\S\0-\x7f]")
_NETWORKX_END = re.compile(r"[\t;,| ]\{(?:'weight': [^\s,]+)?\}\n")


def split_plain_lines(text: str, layout: Layout) -> tuple[bytes, NDArray[np.float64] | None] | None:
    """Returns the ids, two for each line and separated by whitespace, and the weights.

    Returns None if any line has a comment, padding, a cell that needs its quotes, or a fault.
    """
    columns, delimiter = layout.columns, layout.delimiter
    if not text.isascii() and _WIDE_SPACE.search(text):
        return None
    if "{" in text and layout.ends_with_weight:
        if len(_NETWORKX_END.findall(text)) != text.count("{") or "}" in text.replace("}\n", ""):
            return None
        text = text.replace("{}\n", "1\n").replace("{'weight': ", "").replace("}\n", "\n")
    if any(mark in text for mark in "#%") and _may_have_comment(text, delimiter):
        return None
    data = np.frombuffer(bytearray(text.encode()), np.uint8)
    ends = np.flatnonzero((data <= ord(" ")) | (data == ord(delimiter)))
    lengths = np.diff(ends, prepend=-1)  # of each cell with its delimiter
    if len(ends) % columns.count or not len(ends):
        return None
    marks = data[ends].reshape(-1, columns.count)
    if delimiter == SPACES:
        marks[marks == ord("\t")] = ord(SPACES)
    if (marks[:, -1] != ord("\n")).any() or (marks[:, :-1] != ord(delimiter)).any():
        return None
    if lengths.min() < 2:
        return None
    data[ends] = ord(" ")
    if '"' in text:
        is_quote = data == ord('"')
        is_quoted = is_quote[ends - 1] & is_quote[ends - lengths + 1] & (lengths > 3)
        if 2 * is_quoted.sum() != is_quote.sum():
            return None
        data[is_quote] = ord(" ")

    def cells_in(*wanted: int) -> bytes:
        is_wanted = np.tile(np.isin(np.arange(columns.count), wanted), len(marks))
        return (data if len(wanted) == columns.count else data[is_wanted.repeat(lengths)]).tobytes()

    if columns.weight is None:
        return cells_in(columns.source, columns.target), None
    try:
        weights = np.fromiter(map(float, cells_in(columns.weight).split()), np.float64, len(marks))
    except ValueError:
        return None
    return (cells_in(columns.source, columns.target), weights) if are_valid(weights).all() else None


def _may_have_comment(text: str, delimiter: str) -> bool:
    starts_line = text[0] in "#%" or "\n#" in text or "\n%" in text
    return starts_line or (delimiter == SPACES and (" #" in text or "\t#" in text))
