"""Labelled data for a probe, from CSV, JSON Lines or CoNLL-style files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.files import lines_of, read_chunks
from mindvec.progress import notice
from mindvec.text.records import Value, read_field

FEWEST_EXAMPLES = 10
MOST_CLASSES = 2000

# Whole numbers are taken for classes, as stars are, if there are no more distinct ones than this.
_MOST_NUMBERED_CLASSES = 20
_RECORD_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SEPARATOR = re.compile(r"[|;,]")
_CONLLU_COLUMNS = 10


@dataclass(frozen=True)
class Examples:
    path: Path
    kind: str
    texts: list[Value]  # for tagging, lists of tokens
    classes: list[str]
    # For each text: its class, its row of 0 and 1, its value, or its tokens' classes.
    labels: list[NDArray[np.float32]]


def read_examples(
    path: Path, kind: str | None, text_field: str, label_field: str, encoding: str
) -> Examples:
    """The kind follows from the file's suffix and its labels, unless it is given."""

    def lines() -> Iterator[str]:
        return lines_of(read_chunks(path, encoding, "Name its encoding with --encoding"))

    texts: list[Value]
    has_records = _RECORD_SUFFIXES & {suffix.lower() for suffix in path.suffixes}
    if kind == "tagging" or not (kind or has_records):
        sentences = list(_tagged_sentences(lines(), path))
        texts = [[token for token, _ in sentence] for sentence in sentences]
        kind, names = "tagging", [[tag for _, tag in sentence] for sentence in sentences]
    else:
        found = dict(read_field(lines(), text_field, str(path)))
        labels = read_field(lines(), label_field, str(path), "--label_field", keeps_booleans=True)
        kind, listed = _label_lists({n: v for n, v in labels if n in found}, kind, path)
        texts, names = [found[number] for number in listed], list(listed.values())
        if not all(isinstance(token, str) for text in texts for token in text[:]):
            raise InputError(f"{path}: {text_field!r} must be text or a list of tokens")

    if len({tuple(text) for text in texts}) < FEWEST_EXAMPLES:
        raise InputError(f"a probe needs {FEWEST_EXAMPLES} different texts, and {path} has fewer")
    classes = sorted({name for own in names for name in own})
    if len(classes) < 2 - (kind == "multilabel"):
        raise InputError(f"every label of {path} is the same, so there is nothing to learn")
    if kind == "regression":
        values = [np.array([own[0].replace(",", ".")], float) for own in names]
        if not np.isfinite(np.var(values)):
            raise InputError(f"{path} has a label that is too large")
        spread = np.std(values) or 1
        return Examples(
            path, kind, texts, [], list(((values - np.mean(values)) / spread).astype("f4"))
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"{path} has {len(classes):,} different labels, and a probe takes {MOST_CLASSES:,}. "
            "Check --label_field and --probe_kind"
        )
    places = {name: place for place, name in enumerate(classes)}
    rows = [np.array([places[name] for name in own], np.float32) for own in names]
    if kind == "multilabel":
        rows = [np.isin(np.arange(len(classes)), row).astype(np.float32) for row in rows]
    return Examples(path, kind, texts, classes, rows)


def _label_lists(
    values: dict[int, Value], kind: str | None, path: Path
) -> tuple[str, dict[int, list[str]]]:
    """The kind, and the labels of each record by its line. An empty cell has none."""
    for number, value in values.items():
        if not all(isinstance(part, str) for part in value):
            raise InputError(f"{path}, line {number}: a label must be text, a number or a list")
    cells = {n: value.strip() for n, value in values.items() if isinstance(value, str)}
    kind = kind or (
        "multilabel" if len(cells) < len(values) else _kind_of(set(cells.values()), path)
    )
    if kind == "multilabel":
        return kind, {n: _parts(v) if isinstance(v, str) else v for n, v in values.items()}
    for number in values:
        if number not in cells:
            raise InputError(f"{path}, line {number}, has a list of labels, but {kind} takes one")
        if kind == "regression" and cells[number] and not _NUMBER.fullmatch(cells[number]):
            raise InputError(f"{path}, line {number}: the label {cells[number]!r} is no number")
    if blank := [number for number, cell in cells.items() if not cell]:
        notice(f"Warning: skipped {len(blank):,} record(s) without a label, from line {blank[0]}")
    return kind, {number: [_as_class(cell, kind)] for number, cell in cells.items() if cell}


def _kind_of(cells: set[str], path: Path) -> str:
    cells = cells - {""}
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if len(numbers) == len(cells):
        if with_comma := sorted(cell for cell in cells if "," in cell):
            raise InputError(
                f"the label {with_comma[0]!r} of {path} may be one number or two labels. Give "
                "--probe_kind regression or multilabel"
            )
        values = set(map(float, cells))
        is_classes = len(values) <= _MOST_NUMBERED_CLASSES and all(v.is_integer() for v in values)
        return "classification" if is_classes else "regression"
    if len(numbers) > max(_MOST_NUMBERED_CLASSES, len(cells) / 2):
        return "regression"  # which names the label that is no number
    # "Arts, crafts" is one label, unless its parts turn up in others too.
    uses = Counter(part for cell in cells for part in set(_parts(cell)))
    return "multilabel" if max(uses.values(), default=0) > 1 else "classification"


def _as_class(cell: str, kind: str) -> str:
    """A spreadsheet may write the class 1 as 1.0."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", cell) if kind == "classification" else cell


def _parts(cell: str) -> list[str]:
    return [part.strip() for part in _SEPARATOR.split(cell) if part.strip()]


def _tagged_sentences(lines: Iterator[str], path: Path) -> Iterator[list[tuple[str, str]]]:
    """A token is its line's first column and its tag the last. CoNLL-U gives its universal tag."""
    sentence: list[tuple[str, str]] = []
    width = 0
    for number, line in enumerate(lines, 1):
        cells = [c.strip() for c in line.strip().split("\t")] if "\t" in line else line.split()
        if not line.strip():
            yield from [sentence] if sentence else []
            sentence = []
            continue
        is_comment = line.startswith("#") and not sentence and ("=" in line or len(cells) != width)
        if is_comment or cells[0] == "-DOCSTART-":
            continue
        width = width or len(cells)
        if len(cells) != width or width < 2:
            raise InputError(
                f"{path}, line {number}, has {len(cells)} column(s). For tagging, every line needs "
                "the same, from a token to its tag. Name other data .csv or .jsonl"
            )
        if width != _CONLLU_COLUMNS:
            sentence.append((cells[0], cells[-1]))
        elif cells[0].isdecimal():  # and not a range or an empty node
            sentence.append((cells[1], cells[3]))
    yield from [sentence] if sentence else []
