"""Finds the words, the rating and the section among the columns of a test set."""

from __future__ import annotations

import re
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from mindvec.corpus.delimited import NUMBER, plain_name
from mindvec.errors import InputError
from mindvec.evaluation.sentence_files import NO_RATING, WORD_NAME, are_column_numbers, is_unrated
from mindvec.progress import notice

MAX_TITLE_ROWS = 4
_MOST_COLUMNS = 1000  # a longer line is text

# These patterns match a column's name in lower case, with only its letters and digits.
_INDEX = r"|unnamed\d+|(row|pair|question)?(id|idx|index|no|nr|num|number)|row|level0"
_SECTION = r"(sub)?(type|section|category|relation|relationship|group|class|kind|task|pos)(name)?"
_ANSWER = r"target|answer|expected|solution|gold"
_QUESTION = rf"(w|word|item|term)[1-4a-d]|[a-d]|{_ANSWER}"
_SCORE = r"(score|rating|sim|similarity|relatedness)"
_RATER = rf"(r|rater|annotator|judge|subject|human|{_SCORE})\d+"
_RATINGS = (  # the likeliest first
    rf"{_SCORE}|simlex999",
    rf"(human|rater)?s?{_SCORE}?s?(mean|avg|average|gold|median)(of)?(human|rater)?s?{_SCORE}?s?",
    rf"human.*|.*{_SCORE}",
)


class Row(NamedTuple):
    line: int
    fields: list[str]


class Table(NamedTuple):
    """The rows below a header, each cut to two words and a rating, or to four words."""

    titles: list[Row]
    rows: list[Row]
    sections: list[str] | None = None  # of each row, if the rows are analogies


def by_header(rows: list[Row], delimiter: str | None, path: Path) -> Table | None:
    """Returns the columns that a header names, or None if the rows have no header."""
    for at, (line, names) in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        body = [row for row in rows[at + 1 :] if row.fields != names]
        if not 3 <= len(names) <= _MOST_COLUMNS or not body:
            continue
        is_wider = all(len(row.fields) == len(names) + 1 for row in body)
        if is_wider and (delimiter == " " or _are_row_numbers(body)):
            names = ["", *names]  # R writes no name above its row names
        place = f"{path}, line {line}: a header"
        if found := _analogies(names, body, delimiter, place):
            return Table(rows[:at], *found)
        if pairs := _pairs(names, body, place):
            if delimiter == ",":
                _refuse_decimal_commas(body, len(names), path)
            return Table(rows[:at], pairs)
    return None


def without_column_numbers(rows: list[Row], path: Path) -> list[Row]:
    """Drops pandas' header `0,1,2`, unless it could be a test of the ids 0 and 1."""
    top, *body = rows
    if not body or not are_column_numbers(top.fields):
        return rows
    place = f"{path}, line {top.line}"
    are_ids = _is_numeric(body, 0) and _is_numeric(body, 1)
    if are_ids and all(row.fields[:2] != top.fields[:2] for row in body):
        notice(f"Warning: {place}, is read as data. If it only numbers the columns, remove it")
        return rows
    notice(f"{place}: skipped as a header that numbers the columns")
    return body


def without_row_numbers(rows: list[Row], path: Path) -> list[Row]:
    """Drops the first column of a table with no header, if that column only counts the rows."""
    if not _has_index(rows):
        return rows
    notice(f"{path}: the first column is taken as row numbers, and is left out")
    return [Row(line, fields[1:]) for line, fields in rows]


def _analogies(
    names: list[str], body: list[Row], delimiter: str | None, place: str
) -> tuple[list[Row], list[str]] | None:
    sections, words = _named(_SECTION, names), _named(_QUESTION, names)
    if len(words) != 4:
        words = _unlabelled(names)
        is_known = sections or not names[0] or all(map(WORD_NAME.fullmatch, names[:2]))
        if len(words) != 4 or not is_known or any(_is_numeric(body, at) for at in words):
            return None
    elif delimiter is None and all(len(name) == 1 for name in names):
        return None  # `a b c d` is an analogy of letters
    if any(at not in words for pattern in _RATINGS[::2] for at in _named(pattern, names)):
        return None
    has_mean = any(at not in words for at in _named(_RATINGS[1], names))
    if (has_mean or len(_named("[a-d]", names)) == 2) and _is_numeric(body, words[-1]):
        return None  # the letters name raters, as in `word1,word2,A,B,mean`
    if words == _named(_QUESTION, names):
        words.sort(key=lambda at: (at in _named(_ANSWER, names), names[at][-1].lower()))
    section = f", and the sections are {names[sections[0]]!r}" if sections else ""
    notice(f"{place}. The words are {_listed(names, words)}{section}")
    labels = [(_cell(row, sections[0]) if sections else "") or "questions" for row in body]
    return [Row(row.line, [_cell(row, at) for at in words]) for row in body], labels


def _pairs(names: list[str], body: list[Row], place: str) -> list[Row] | None:
    words = [at for at, name in enumerate(names) if WORD_NAME.fullmatch(name)]
    rated = [at for pattern in _RATINGS for at in _named(pattern, names)]
    numbered = _named(_RATER, names)
    if len(words) != 2:
        checked = names[:3] if rated else names  # raters may be named by their numbers
        is_data = any(NUMBER.fullmatch(name) or name.lower() in NO_RATING for name in checked)
        is_as_wide = any(len(row.fields) == len(names) for row in body)
        if (names[0] and is_data) or not (is_as_wide or rated):
            return None
        free = [at for at in _unlabelled(names) if at not in rated[:1] + numbered]
        if 0 in free and len(free) > (2 if rated else 3) and _has_index(body):
            free.remove(0)
        words = free[:2]
        if len(names) == 3 and len(words) < 2:
            words = [0, 1]
    numeric = [at for at in range(len(names)) if at not in words and _is_numeric(body, at)]
    candidates = [*rated, *range(max(words, default=0), len(names)), *numbered]
    rating = next((at for at in candidates if at in numeric), None)
    if len(words) != 2 or rating is None:
        return None
    raters = [
        at for at in numeric if _rater(names[at]) and _rater(names[at]) == _rater(names[rating])
    ]
    raters = raters or [rating]
    source = f"{'the mean of ' if raters[1:] else ''}{_listed(names, raters)}"
    notice(f"{place}. The words are {_listed(names, words)}, and the rating is {source}")
    return [Row(r.line, [*(_cell(r, at) for at in words), _mean(r, raters)]) for r in body]


def _rater(name: str) -> str | None:
    """Returns what the names of numbered raters share, such as `r#` for `r1` and `r2`."""
    shared, numbers = re.subn(r"\d+$", "#", name)
    return shared if numbers else None


def _mean(row: Row, columns: list[int]) -> str:
    """Returns the mean of the ratings that were given, or else a cell that is no rating."""
    cells = [cell for at in columns if not is_unrated(cell := _cell(row, at))]
    if not cells or not all(map(NUMBER.fullmatch, cells)):
        return next((cell for cell in cells if not NUMBER.fullmatch(cell)), _cell(row, columns[0]))
    return repr(fmean(float(cell.replace(",", ".")) for cell in cells))


def _refuse_decimal_commas(body: list[Row], width: int, path: Path) -> None:
    for line, fields in body:
        if len(fields) > width and all(map(str.isdecimal, fields[-2:])):
            raise InputError(
                f"{path}, line {line}, has more fields than the header. If its rating has a "
                "decimal comma, use a decimal point"
            )


def _has_index(rows: list[Row]) -> bool:
    """Row numbers are followed by two words or two ids, and by a rating or two more words."""
    if len(rows) < 3 or not _are_row_numbers(rows) or min(len(r.fields) for r in rows) < 4:
        return False
    are_ids = all(row.fields[1].isdecimal() and row.fields[2].isdecimal() for row in rows)
    has_more = _is_numeric(rows, 3) or len(rows[0].fields) == 5
    return has_more and (are_ids or not _is_numeric(rows, 2))


def _are_row_numbers(rows: list[Row]) -> bool:
    first = int(rows[0].fields[0] == "1")
    return all(row.fields[0] == str(number) for number, row in enumerate(rows, first))


def _is_numeric(rows: list[Row], column: int) -> bool:
    cells = [cell for row in rows if (cell := _cell(row, column))]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= max(len(cells), 1)


def _unlabelled(names: list[str]) -> list[int]:
    """Returns the columns that hold neither row numbers nor sections."""
    labelled = _named(f"{_INDEX}|{_SECTION}", names)
    return [at for at in range(len(names)) if at not in labelled]


def _named(pattern: str, names: list[str]) -> list[int]:
    return [at for at, name in enumerate(names) if re.fullmatch(pattern, plain_name(name))]


def _cell(row: Row, column: int) -> str:
    return row.fields[column] if column < len(row.fields) else ""


def _listed(names: list[str], columns: list[int]) -> str:
    *first, last = (repr(names[at]) for at in columns)
    return f"{', '.join(first)} and {last}" if first else last
