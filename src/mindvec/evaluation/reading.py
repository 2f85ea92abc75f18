"""Reads evaluation files as people save them, and tells analogies from rated pairs."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from mindvec.errors import InputError
from mindvec.evaluation.analogy import Sections
from mindvec.evaluation.similarity import Pairs
from mindvec.files import read_lines
from mindvec.progress import notice

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_MOST_TITLE_ROWS = 4
_FORMS = "four words for an analogy, or two words and a rating"


@dataclass(frozen=True)
class Row:
    line: int
    fields: list[str]

    @property
    def is_pair(self) -> bool:
        return len(self.fields) >= 3 and bool(_NUMBER.fullmatch(self.fields[2]))


def read_test_set(path: Path) -> Sections | Pairs:
    lines = [(n, line.strip(" ")) for n, line in enumerate(read_lines(path), 1)]
    lines = [(n, line) for n, line in lines if line.strip(" \t,;") and not line.startswith("#")]
    delimiter = _delimiter([line for _, line in lines])
    try:
        rows = [Row(number, _split(line, delimiter)) for number, line in lines]
    except csv.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if not rows:
        raise InputError(f"{path} is empty. Each line should have {_FORMS}")
    if any(line.startswith(":") for _, line in lines):
        return _sections(rows, path)
    if 2 * sum(row.is_pair for row in rows) >= max(len(rows) - _MOST_TITLE_ROWS, 1):
        return _pairs(rows, path)
    if 2 * sum(any(map(_NUMBER.fullmatch, row.fields[3:])) for row in rows) >= len(rows):
        raise InputError(
            f"{path}: the two words must be the first columns, and the rating the third"
        )
    return _sections(rows, path)


def _delimiter(lines: list[str]) -> str | None:
    """The first of tab, semicolon and comma that gives most lines three fields; else whitespace."""
    for delimiter in "\t;,":
        if 2 * sum(line.count(delimiter) >= 2 for line in lines) >= len(lines):
            return delimiter
    return None


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def _pairs(rows: list[Row], path: Path) -> Pairs:
    first = next(at for at, row in enumerate(rows) if row.is_pair)  # after a title and a header
    headers = [row for row in rows[:first] if len(row.fields) == len(rows[first].fields)]
    for row in headers[1:] + rows[min(first, _MOST_TITLE_ROWS) :]:
        if not row.is_pair:
            raise InputError(f"{path}, line {row.line}: expected two words and a rating")
    for row in rows[:first]:
        notice(f"{path}, line {row.line}: skipped as a heading: {' '.join(row.fields)!r}")
    return [
        (row.fields[0], row.fields[1], float(row.fields[2].replace(",", ".")))
        for row in rows[first:]
    ]


def _sections(rows: list[Row], path: Path) -> Sections:
    sections: Sections = {}
    name = "questions"
    for row in rows:
        if row.fields[0].startswith(":"):
            name = " ".join(row.fields).removeprefix(":").strip()
        elif len(row.fields) == 4:
            sections.setdefault(name, []).append(row.fields)
        else:
            raise InputError(f"{path}, line {row.line}: expected {_FORMS}")
    if not sections:
        raise InputError(f"{path} has no questions. Each line should have {_FORMS}")
    return sections
