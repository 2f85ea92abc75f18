"""Reads evaluation files as people save them, and tells analogies from rated pairs."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from mindvec.errors import InputError
from mindvec.evaluation.analogy import Sections
from mindvec.evaluation.sentence_files import NUMBER, WORD_NAME, read_sentence_pairs
from mindvec.evaluation.sentence_similarity import SentencePairs
from mindvec.evaluation.similarity import Pairs
from mindvec.files import read_lines
from mindvec.progress import notice

_RATING_NAME = re.compile(r"score|rating|sim(ilarity|lex_?999)?|relatedness|human.*", re.IGNORECASE)
_NO_RATING = {"na", "n/a", "nan", "null", "none", "?", "-"}
_MAX_TITLE_ROWS = 4
_FORMS = "four words for an analogy, or two words or sentences and a rating"


@dataclass(frozen=True)
class Row:
    line: int
    fields: list[str]

    @property
    def is_pair(self) -> bool:
        return len(self.fields) >= 3 and bool(NUMBER.fullmatch(self.fields[2]))

    @property
    def is_question(self) -> bool:
        return len(self.fields) == 4 and not all(map(WORD_NAME.fullmatch, self.fields[:2]))

    @property
    def starts_section(self) -> bool:
        return self.fields[0].startswith(":") and not self.is_pair


def read_test_set(path: Path, errors: str = "strict") -> Sections | Pairs | SentencePairs:
    text = list(read_lines(path, errors=errors))
    if sentence_pairs := read_sentence_pairs(path, text):
        return sentence_pairs
    lines = [(n, line.strip(" ")) for n, line in enumerate(text, 1)]
    if skipped := [n for n, line in lines if re.fullmatch(r"#\w+[\t,;]\S+[\t,;][\d.]+", line)]:
        notice(f"Warning: {path}, line {skipped[0]}: pairs that start with # are comments")
    lines = [(n, line) for n, line in lines if line.strip(" \t,;") and not line.startswith("#")]
    delimiter = _delimiter([line for _, line in lines])
    try:
        rows = [Row(number, _split(line, delimiter)) for number, line in lines]
    except csv.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if not rows:
        raise InputError(f"{path} is empty. Each line should have {_FORMS}")
    if any(row.starts_section for row in rows):
        return _sections(rows, path)
    rows = _by_header(rows)
    if delimiter == "," and _has_decimal_commas(rows):
        raise InputError(f"{path} may have decimal commas. Use points, or add a header row")
    if 2 * sum(row.is_pair for row in rows) >= max(len(rows) - _MAX_TITLE_ROWS, 1):
        return _pairs(rows, path)
    if 2 * sum(any(map(NUMBER.fullmatch, row.fields[3:])) for row in rows) >= len(rows):
        raise InputError(
            f"{path}: the two words must be the first columns, and the rating the third"
        )
    return _sections(rows, path)


def _delimiter(lines: list[str]) -> str | None:
    """Returns the first of tab, semicolon and comma that gives most lines three fields, or None."""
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


def _by_header(rows: list[Row]) -> list[Row]:
    """Keeps only the two word columns and the rating column, if a header names them."""
    for at, header in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        words, ratings = (
            [k for k, field in enumerate(header.fields) if name.fullmatch(field)]
            for name in (WORD_NAME, _RATING_NAME)
        )
        if len(words) == 2 and ratings:
            columns = [*words, ratings[0]]
            picked = [
                Row(r.line, [r.fields[k] for k in columns if k < len(r.fields)] or [""])
                for r in rows[at:]
            ]
            return rows[:at] + picked
    return rows


def _has_decimal_commas(rows: list[Row]) -> bool:
    ratings = [row.fields[2:] for row in rows]
    is_whole = all(0 < len(parts) <= 2 and all(map(str.isdecimal, parts)) for parts in ratings)
    return is_whole and any(len(parts) == 2 for parts in ratings)


def _pairs(rows: list[Row], path: Path) -> Pairs:
    first = next(at for at, row in enumerate(rows) if row.is_pair)  # after a title and a header
    headers = [row for row in rows[:first] if len(row.fields) == len(rows[first].fields)]
    unrated = [row for row in headers[:1] if row.fields[2].lower() in _NO_RATING]
    below_header = rows.index(headers[0]) + 1 if headers else first
    for row in unrated + rows[min(below_header, _MAX_TITLE_ROWS) :]:
        if not (row.is_pair and all(row.fields[:2])):
            raise InputError(f"{path}, line {row.line}: expected two words and a rating")
    _skip(rows[:first], path)
    return [
        (row.fields[0], row.fields[1], float(row.fields[2].replace(",", ".")))
        for row in rows[first:]
    ]


def _sections(rows: list[Row], path: Path) -> Sections:
    sections: Sections = {}
    name = "questions"
    top = enumerate(rows[: _MAX_TITLE_ROWS + 1])
    first = next((at for at, row in top if row.starts_section or row.is_question), 0)
    _skip(rows[:first], path)
    for row in rows[first:]:
        if row.starts_section:
            name = " ".join(row.fields).removeprefix(":").strip()
        elif len(row.fields) == 4:
            sections.setdefault(name, []).append(row.fields)
        else:
            raise InputError(f"{path}, line {row.line}: expected {_FORMS}")
    if not sections:
        raise InputError(f"{path} has no questions. Each line should have {_FORMS}")
    return sections


def _skip(rows: list[Row], path: Path) -> None:
    for row in rows:
        notice(f"{path}, line {row.line}: skipped as a heading: {' '.join(row.fields)!r}")
