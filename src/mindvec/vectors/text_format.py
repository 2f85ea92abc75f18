"""The word2vec text format: a `rows dimensions` header, then a word and its values on each line."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson

from mindvec.errors import InputError
from mindvec.files import publishing, read_lines
from mindvec.progress import notice
from mindvec.vectors.word_vectors import Floats, WordVectors

_HEADER = re.compile(r"\s*([0-9]+)\s+([0-9]+)\s*")
_VALUES_AT_ONCE = 1 << 18


def write_text_vectors(vectors: WordVectors, path: Path) -> None:
    """Each value is the shortest decimal that reads back as the same float32."""
    rows, dimensions = vectors.matrix.shape
    piece = _VALUES_AT_ONCE // dimensions + 1
    with publishing(path) as draft, draft.open("wb") as file:
        file.write(f"{rows} {dimensions}\n".encode())
        for first in range(0, rows, piece):
            words, matrix = (
                vectors.words[first : first + piece],
                vectors.matrix[first : first + piece],
            )
            if not np.isfinite(matrix).all():
                raise InputError(f"the vectors for {path} are not all finite")
            # orjson prints floats over ten times faster than numpy: [[1.0,2.0],[3.0,4.0]]
            printed = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)
            values = printed[2:-2].replace(b",", b" ").split(b"] [")
            lines = zip(words, values, strict=True)
            file.write(b"".join(b"%s %s\n" % (word.encode(), row) for word, row in lines))


def read_text_vectors(path: Path) -> WordVectors:
    """Reads the format with or without its header. Of two rows for one word, the first is kept."""
    lines = (
        (n, text) for n, line in enumerate(read_lines(path), 1) if (text := line.rstrip(" \t"))
    )
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path} is empty")
    if header := _HEADER.fullmatch(first[1]):
        expected, dimensions = int(header[1]), int(header[2])
    else:
        expected, dimensions = None, first[1].count(" ")
        lines = itertools.chain([first], lines)  # type: ignore[assignment]
    if not dimensions:
        raise InputError(f"{path} is not a vector file: no spaces part its words and values")

    words: list[str] = []
    pieces = [np.zeros((0, dimensions), np.float32)]
    try:
        for piece_words, matrix in _parse(lines, dimensions):
            words += piece_words
            pieces.append(matrix)
    except _BadRow as error:
        rows = f" (its header promises {expected:,} rows)" if expected else ""
        raise InputError(
            f"{path}, line {error}: expected a word and {dimensions} finite numbers, with "
            f"single spaces between{rows}"
        ) from None
    if expected not in (None, len(words)) or not words:
        raise InputError(f"{path} should have {expected or 'some'} rows, but has {len(words)}")
    return _without_repeats(words, np.concatenate(pieces), path)


class _BadRow(Exception):
    """Holds the number of the line."""


def _parse(lines: Iterator[tuple[int, str]], dimensions: int) -> Iterator[tuple[list[str], Floats]]:
    while piece := list(itertools.islice(lines, _VALUES_AT_ONCE // dimensions + 1)):
        try:
            yield _parse_rows([line for _, line in piece], dimensions)
        except ValueError:
            for number, line in piece:
                try:
                    _parse_rows([line], dimensions)
                except ValueError:
                    raise _BadRow(number) from None
            raise


def _parse_rows(lines: list[str], dimensions: int) -> tuple[list[str], Floats]:
    words, values = [], []
    for line in lines:
        spaces_in_word = line.count(" ") - dimensions
        if spaces_in_word < 0:
            raise ValueError
        *parts, numbers = line.split(" ", spaces_in_word + 1)
        if spaces_in_word and (not parts[-1] or _is_number(parts[-1])):
            raise ValueError  # a doubled space or a row that is too long, more likely than a phrase
        words.append(" ".join(parts))
        values.append(numbers)
    with np.errstate(over="ignore"):
        matrix = np.loadtxt(values, np.float32, comments=None, delimiter=" ", ndmin=2)
    if not np.isfinite(matrix).all():
        raise ValueError
    return words, matrix


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _without_repeats(words: list[str], matrix: Floats, path: Path) -> WordVectors:
    rows: dict[str, int] = {}
    repeats = [word for row, word in enumerate(words) if rows.setdefault(word, row) != row]
    if not repeats:
        return WordVectors(words, matrix)
    notice(
        f"Warning: {path} repeats {len(repeats)} word(s), such as {repeats[0]!r}. "
        "The first row of each is kept"
    )
    return WordVectors(list(rows), matrix[list(rows.values())])
