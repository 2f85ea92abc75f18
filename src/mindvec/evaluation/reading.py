"""Reads evaluation files as people save them, and tells analogies from rated pairs."""

from __future__ import annotations

import csv
import re
from pathlib import Path

from mindvec.corpus.delimited import NUMBER
from mindvec.errors import InputError
from mindvec.evaluation.analogy import Sections
from mindvec.evaluation.columns import (
    MAX_TITLE_ROWS,
    Row,
    by_header,
    without_column_numbers,
    without_row_numbers,
)
from mindvec.evaluation.sentence_files import NO_RATING, WORD_NAME, is_unrated, read_sentence_pairs
from mindvec.evaluation.sentence_similarity import SentencePairs
from mindvec.evaluation.similarity import Pairs
from mindvec.files import read_lines
from mindvec.progress import notice

_COMMENTED_HEADER = re.compile(rf"^# *(?=({WORD_NAME.pattern}[\t,;]){{2}})", re.IGNORECASE)
_FORMS = "four words for an analogy, or two words or sentences and a rating"
_QUOTED_BY_R = re.compile(r'"[^"]+" "[^"]+"( |$)')
_BAD_BYTES = (
    "--encoding does not apply to test sets, so save the file as UTF-8. If only a few bytes are "
    "bad, use --encoding_errors replace"
)


def read_test_set(path: Path, errors: str = "strict") -> Sections | Pairs | SentencePairs:
    text = list(read_lines(path, errors, remedy=_BAD_BYTES))
    if sentence_pairs := read_sentence_pairs(path, text, errors):
        return sentence_pairs
    rows, delimiter = _rows(text, path)
    if any(map(_starts_section, rows)):
        return _sections(rows, path)
    rows = without_column_numbers(rows, path)
    if table := by_header(rows, delimiter, path):
        _skip(table.titles, path)
        if table.sections is None:
            return _rated_pairs(table.rows, path)
        sections: Sections = {}
        for name, row in zip(table.sections, table.rows, strict=True):
            sections.setdefault(name, []).append(_question(row, path))
        return sections
    rows = without_row_numbers(rows, path)
    if delimiter == "," and _has_decimal_commas(rows):
        raise InputError(f"{path} may have decimal commas. Use points, or add a header row")
    if 2 * sum(map(_is_pair, rows)) >= max(len(rows) - MAX_TITLE_ROWS, 1):
        return _pairs(rows, path)
    if 2 * sum(any(map(NUMBER.fullmatch, row.fields[3:])) for row in rows) >= len(rows):
        raise InputError(
            f"{path}: the two words must be the first columns, and the rating the third. Or name "
            "the columns word1, word2 and score in a header"
        )
    return _sections(rows, path)


def _rows(text: list[str], path: Path) -> tuple[list[Row], str | None]:
    """Returns the rows without comments and empty lines, and the delimiter of their fields."""
    lines = [(n, line.strip(" ")) for n, line in enumerate(text, 1)]
    if skipped := [n for n, line in lines if re.fullmatch(r"#\w+[\t,;]\S+[\t,;][\d.]+", line)]:
        notice(f"Warning: {path}, line {skipped[0]}: pairs that start with # are comments")
    lines = [(n, _COMMENTED_HEADER.sub("", line)) for n, line in lines if line.strip(" \t,;")]
    lines = [(n, line) for n, line in lines if not line.startswith("#")]
    delimiter = _delimiter([line for _, line in lines])
    try:
        rows = [Row(number, _split(line, delimiter)) for number, line in lines]
    except csv.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if not (rows := [row for row in rows if row.fields]):
        raise InputError(f"{path} is empty. Each line should have {_FORMS}")
    return rows, delimiter


def _is_pair(row: Row) -> bool:
    return len(row.fields) >= 3 and bool(NUMBER.fullmatch(row.fields[2]))


def _lacks_rating(row: Row) -> bool:
    has_words = len(row.fields) >= 2 and all(row.fields[:2])
    return has_words and all(map(is_unrated, row.fields[2:3]))


def _is_question(row: Row) -> bool:
    return len(row.fields) == 4 and not all(map(WORD_NAME.fullmatch, row.fields[:2]))


def _starts_section(row: Row) -> bool:
    return row.fields[0].startswith(":") and not _is_pair(row)


def _delimiter(lines: list[str]) -> str | None:
    """Returns the first of tab, semicolon and comma that gives most lines three fields.

    Failing that, returns a space if the fields are quoted, and else None for any whitespace.
    """
    for delimiter in "\t;,":
        if 2 * sum(line.count(delimiter) >= 2 for line in lines) >= len(lines):
            return delimiter
    return " " if _QUOTED_BY_R.match(lines[0]) else None


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def _has_decimal_commas(rows: list[Row]) -> bool:
    ratings = [row.fields[2:] for row in rows if not _lacks_rating(row)]
    is_whole = all(0 < len(parts) <= 2 and all(map(str.isdecimal, parts)) for parts in ratings)
    return is_whole and any(len(parts) == 2 for parts in ratings)


def _pairs(rows: list[Row], path: Path) -> Pairs:
    first = next(  # after a title and a header
        at
        for at, row in enumerate(rows)
        if _is_pair(row) or "".join(row.fields[2:3]).lower() in NO_RATING
    )
    headers = [row for row in rows[:first] if len(row.fields) == len(rows[first].fields)]
    below_header = rows.index(headers[0]) + 1 if headers else first
    for row in rows[min(below_header, MAX_TITLE_ROWS) : first]:
        _pair(row, path)  # refuses the row, which is too far down to be a title
    _skip(rows[:first], path)
    line, fields = next(filter(_is_pair, rows))
    if any(map(NUMBER.fullmatch, fields[3:])):
        notice(
            f"Warning: {path} has several columns of numbers. The rating is the first column after "
            f"the words, which has {fields[2]} on line {line}. To use another, add a header row "
            "that names it score"
        )
    return _rated_pairs(rows[first:], path)


def _rated_pairs(rows: list[Row], path: Path) -> Pairs:
    pairs = [_pair(row, path) for row in rows if not _lacks_rating(row)]
    if unrated := [row.line for row in rows if _lacks_rating(row)]:
        notice(f"{path}: skipped {len(unrated):,} pair(s) with no rating, as on line {unrated[0]}")
    return pairs


def _pair(row: Row, path: Path) -> tuple[str, str, float]:
    if not (_is_pair(row) and all(row.fields[:2])):
        raise _unexpected(row, "two words and a rating", path)
    return row.fields[0], row.fields[1], float(row.fields[2].replace(",", "."))


def _question(row: Row, path: Path) -> list[str]:
    if len(row.fields) != 4 or not all(row.fields):
        raise _unexpected(row, _FORMS, path)
    return row.fields


def _unexpected(row: Row, expected: str, path: Path) -> InputError:
    found = [field[:40] for field in row.fields[:6]]
    return InputError(f"{path}, line {row.line}: expected {expected}, but found {found}")


def _sections(rows: list[Row], path: Path) -> Sections:
    sections: Sections = {}
    name = "questions"
    top = enumerate(rows[: MAX_TITLE_ROWS + 1])
    first = next((at for at, row in top if _starts_section(row) or _is_question(row)), 0)
    _skip(rows[:first], path)
    for row in rows[first:]:
        if _starts_section(row):
            name = " ".join(row.fields).removeprefix(":").strip()
        else:
            sections.setdefault(name, []).append(_question(row, path))
    if not sections:
        raise InputError(f"{path} has no questions. Each line should have {_FORMS}")
    return sections


def _skip(rows: list[Row], path: Path) -> None:
    for row in rows:
        notice(f"{path}, line {row.line}: skipped as a heading: {' '.join(row.fields)!r}")
