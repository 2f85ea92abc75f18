"""Reads the labels of a graph's nodes, as people save them."""

from __future__ import annotations

import re
from pathlib import Path

from mindvec.corpus.delimited import plain_name
from mindvec.corpus.id_keys import id_key
from mindvec.errors import InputError
from mindvec.files import ENCODING_REMEDY, read_lines
from mindvec.graphs.file_layout import COMMENT_MARKS, SPACES, NumberedLine, cells_of
from mindvec.graphs.weights import BadEdge
from mindvec.progress import notice

Row = tuple[int, list[str]]

_NODE_NAME = re.compile(r"(node|vertex|user|item|gene|protein|paper|word|id|name)(id|name)?")
_LABEL_NAME = re.compile(
    r"(node)?(label|class|classes|group|category|categories|community|target|tag|type|y)s?(id)?\d*"
)
_MOST_TITLES = 5


def read_node_labels(
    path: Path, encoding: str = "utf-8", label_field: str = "label", errors: str = "strict"
) -> dict[str, list[str]]:
    """Returns each node's labels, by the node's key. A node may have several lines or columns."""
    lines = list(enumerate(read_lines(path, errors, encoding=encoding, remedy=ENCODING_REMEDY), 1))
    rows = _without_header(_rows(lines, path), label_field, path)
    separator = _label_separator({cell for _, cells in rows for cell in cells[1:]})
    if separator:
        notice(f"{path}: {separator!r} is taken to separate the labels within a field")
    labels: dict[str, list[str]] = {}
    for number, (node, *cells) in rows:
        if not node:
            raise InputError(f"{path}, line {number}: the node id is empty")
        parts = [p for cell in cells for p in cell.split(separator)] if separator else cells
        own = [part.strip() for part in parts if part.strip()]
        if len(set(own)) < len(own):
            raise InputError(
                f"{path}, line {number}: a label is repeated. A line must hold a node and the "
                "names of its labels, and no column for each label or feature"
            )
        known = labels.setdefault(id_key(node), [])
        known += [label for label in own if label not in known]
    unlabelled = [node for node, own in labels.items() if not own]
    if len(unlabelled) == len(labels):
        raise InputError(f"{path} holds no labels. Each line should have a node and a label")
    if unlabelled:
        count = f"{len(unlabelled):,} node(s) with no label"
        notice(f"Warning: {path}: skipped {count}, such as {unlabelled[0]!r}")
    return {node: own for node, own in labels.items() if own}


def _rows(lines: list[NumberedLine], path: Path) -> list[Row]:
    lines = [(number, line) for number, line in lines if line.strip(" \t,;|")]
    comments = {number: line for number, line in lines if line.lstrip().startswith(COMMENT_MARKS)}
    lines = [(number, line) for number, line in lines if number not in comments]
    delimiter = _delimiter([line for _, line in lines])
    like_rows = re.compile(rf"[#%][^\s#%,;]+{re.escape(delimiter)}[^\s]+")
    if skipped := [n for n, line in comments.items() if n > 1 and like_rows.fullmatch(line)]:
        notice(f"Warning: {path}, line {skipped[0]} is taken as a comment. Quote an id to keep it")
    rows = []
    for number, line in lines:
        try:
            rows.append((number, cells_of(line, delimiter)))
        except BadEdge:
            raise InputError(f"{path}, line {number}: a quoted field does not end") from None
    return [(number, cells) for number, cells in rows if cells]


def _delimiter(lines: list[str]) -> str:
    """Returns the first of tab, semicolon, comma and bar that nearly all lines have, or spaces."""
    spare = min(len(lines) // 3, _MOST_TITLES + len(lines) // 10)
    unquoted = [re.sub(r'"[^"]*"', "", line).rstrip(" ") for line in lines]
    for mark in "\t;,|":
        if sum(mark not in line for line in unquoted) <= spare:
            return mark
    return SPACES


def _without_header(rows: list[Row], label_field: str, path: Path) -> list[Row]:
    """Drops any titles and header, and keeps the columns of the node and of its labels."""
    top = enumerate(rows[: _MOST_TITLES + 1])
    at = next((at for at, (_, cells) in top if _are_names(cells, label_field)), None)
    if at is None and not _starts_with_other_names(rows):
        return rows
    number, names = rows[at or 0]
    columns = _columns(names, label_field, f"{path}, line {number}")
    notice(
        f"{path}, line {number}: taken as a header, for nodes in {names[columns[0]]!r} and labels "
        f"in {', '.join(repr(names[column]) for column in columns[1:])}"
    )
    picked = []
    for number, cells in rows[(at or 0) + 1 :]:
        if len(cells) > len(names) and columns[-1] != len(names) - 1:
            raise InputError(f"{path}, line {number}: the line has more fields than the header")
        if cells != names:
            padded = cells + [""] * len(names)
            picked.append((number, [*(padded[c] for c in columns), *cells[len(names) :]]))
    return picked


def _are_names(cells: list[str], label_field: str) -> bool:
    plain = list(map(plain_name, cells))
    has_label = label_field in cells or any(map(_LABEL_NAME.fullmatch, plain))
    has_index = len(cells) > 2 and not cells[0]  # pandas gives its index no name
    return has_label and len(cells) > 1 and (has_index or any(map(_NODE_NAME.fullmatch, plain)))


def _starts_with_other_names(rows: list[Row]) -> bool:
    """Detects a header by one known name, or by a first cell that alone has no digits."""
    if len(rows) < 3 or len(first := rows[0][1]) < 2:
        return False
    if any(first[-1] in cells[1:] for _, cells in rows[1:] if cells != first):
        return False
    if re.search(r"\d", first[0]):
        return False
    are_numbered = all(re.search(r"\d", cells[0]) for _, cells in rows[1:] if cells != first)
    is_named = _NODE_NAME.fullmatch(plain_name(first[0])) or _LABEL_NAME.fullmatch(
        plain_name(first[-1])
    )
    return are_numbered or bool(is_named)


def _columns(names: list[str], label_field: str, place: str) -> list[int]:
    """Returns the node's column, and then those of the labels."""
    plain = list(map(plain_name, names))
    labels = [at for at, name in enumerate(names) if name == label_field]
    if not labels and label_field != "label":
        raise InputError(f"{place}: the header has no column {label_field!r}")
    labels = labels or [at for at, name in enumerate(plain) if _LABEL_NAME.fullmatch(name)]
    if not labels and len(names) == 2:
        labels = [1]
    rest = [at for at in range(len(names)) if at not in labels]
    if not rest or len({plain[at].rstrip("0123456789") for at in labels}) != 1:
        raise InputError(
            f"{place}: name the labels' column, among {names[:20]}, with --label_field"
        )
    nodes = [at for at in rest if _NODE_NAME.fullmatch(plain[at])] or [a for a in rest if names[a]]
    return [(nodes or rest)[0], *labels]


def _label_separator(fields: set[str]) -> str | None:
    """Returns a mark such as the bar of `a|b`, if most of the parts are also whole fields."""
    for mark in "|;, ":
        parts = {part.strip() for field in fields if mark in field for part in field.split(mark)}
        if 2 * len(parts & fields) > len(parts):
            return mark
    return None
