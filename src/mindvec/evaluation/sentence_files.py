"""Recognises and reads files of rated sentence pairs."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from mindvec.corpus.delimited import NUMBER
from mindvec.errors import InputError
from mindvec.evaluation.sentence_similarity import SentencePairs
from mindvec.files import read_lines
from mindvec.progress import notice

WORD_NAME = re.compile(r"(w|word|item|term)[ _]?[12ab]", re.IGNORECASE)
NO_RATING = {"na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}

_SENTENCE_NAME = re.compile(r"(sent(ence)?|text|question)[ _]?[12ab]", re.IGNORECASE)
_RATING_NAME = re.compile(r".*(score|rating)|label|gold|mean|sim(ilarity)?|relatedness", re.I)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")  # Chinese and Japanese lack spaces
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_MIN_WORDS = 3  # of the median sentence. Terms such as `new york` belong to word pairs
_ROWS_EXAMINED = 100


class _Layout(NamedTuple):
    first: int
    second: int
    rating: int
    has_header: bool


def read_sentence_pairs(path: Path, lines: list[str], errors: str) -> SentencePairs | None:
    """Returns the pairs in the file's lines, or None if it does not hold sentence pairs."""
    if path.name.count(".input.") == 1:  # SemEval keeps the ratings in a file of their own
        gold = path.with_name(path.name.replace(".input.", ".gs."))
        if gold.is_file():
            rated = zip_longest(read_lines(gold, errors=errors), lines, fillvalue="")
            lines = [f"{rating}\t{line}" for rating, line in rated]
    for delimiter in "\t,;":
        try:
            top = [fields for _, fields in islice(_rows(lines, delimiter), _ROWS_EXAMINED)]
        except csv.Error:
            continue
        if layout := _layout(top):
            try:
                return _pairs(list(_rows(lines, delimiter)), layout, delimiter, path)
            except csv.Error as error:
                raise InputError(f"cannot read {path}: {error}") from None
    return None


def are_column_numbers(fields: list[str]) -> bool:
    """Tells whether a row is the header that pandas gives to columns with no names."""
    return len(fields) > 2 and all(field == str(at) for at, field in enumerate(fields))


def is_unrated(cell: str) -> bool:
    return not cell or cell.lower() in NO_RATING


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yields line numbers and fields, without a title, comments and empty lines."""
    # The STS files have tabs, and quotes that never close.
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
    for fields in reader:
        is_title = reader.line_num == 1 and not any(fields[1:])
        is_comment = len(fields) < 3 and "".join(fields).startswith("#")
        if "".join(fields).strip() and not is_title and not is_comment:
            yield reader.line_num, [_unquoted(field.strip()) for field in fields]


def _unquoted(field: str) -> str:
    quoted = _QUOTED.fullmatch(field)
    return quoted[1].replace('""', '"') if quoted else field


def _layout(rows: list[list[str]]) -> _Layout | None:
    """Finds the columns by the header, or else by their content: a number beside two sentences."""
    if not rows or any(map(WORD_NAME.fullmatch, rows[0])):
        return None
    header, columns = rows[0], list(zip_longest(*rows[1:] or rows, fillvalue=""))
    numeric = [
        at
        for at, column in enumerate(columns)
        if 2 * sum(bool(NUMBER.fullmatch(field)) for field in column) > sum(map(bool, column))
    ]
    texts = [at for at, name in enumerate(header) if _SENTENCE_NAME.fullmatch(name)]
    if len(texts) != 2:
        lengths = [median(len(_WORD.findall(field)) for field in column) for column in columns]
        texts = [at for at, length in enumerate(lengths) if length >= _MIN_WORDS][:2]
        is_sts = header[0].startswith("main-")  # genre, source, year, id, rating, two sentences
        if len(texts) < 2 or (texts[0] > 2 and 2 in numeric and not is_sts):
            return None  # no sentences, or rated words with notes such as their definitions
    named = [at for at, name in enumerate(header) if _RATING_NAME.fullmatch(name)]
    for rating in (*named, texts[1] + 1, texts[0] - 1):
        if rating in numeric and rating not in texts and rating < len(header):
            is_name = not (is_unrated(header[rating]) or NUMBER.fullmatch(header[rating]))
            return _Layout(texts[0], texts[1], rating, is_name or are_column_numbers(header))
    return None


def _pairs(
    rows: list[tuple[int, list[str]]], layout: _Layout, delimiter: str, path: Path
) -> SentencePairs:
    pairs, width = SentencePairs([], []), len(rows[0][1])
    if layout.has_header:
        line, header = rows.pop(0)
        notice(f"{path}, line {line}: a header. The rating is {header[layout.rating]!r}")
    for line, fields in rows:
        if delimiter != "\t" and any(fields[width:]):
            raise InputError(f"{path}, line {line}: a sentence with {delimiter!r} needs quotes")
        first, second, rating = (fields[at] if at < len(fields) else None for at in layout[:3])
        if (
            first is None
            or second is None
            or rating is None
            or not (is_unrated(rating) or NUMBER.fullmatch(rating))
        ):
            raise InputError(f"{path}, line {line}: expected two sentences and a rating")
        if not is_unrated(rating):
            pairs.sentences.extend([first, second])
            pairs.ratings.append(float(rating.replace(",", ".")))
    if len(pairs.ratings) > 10 and all(b - a == 1 for a, b in pairwise(pairs.ratings)):
        raise InputError(f"{path} has sentence pairs and row numbers, but no ratings")
    if unrated := len(rows) - len(pairs.ratings):
        notice(f"{path}: skipped {unrated:,} sentence pair(s) with no rating")
    return pairs
