"""The text formats: a word and its values on each line. Only word2vec's has a header."""

from __future__ import annotations

import io
import itertools
import re
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, opened, publishing_bytes
from mindvec.kernels.text_rows import parse_rows, print_rows
from mindvec.parallel import parallel_map
from mindvec.progress import notice
from mindvec.vectors.other_files import file_kind_hint, quoted
from mindvec.vectors.rows import (
    HEADER,
    NUMBER,
    RowCollector,
    WordDecoder,
    finite_chunks,
    require_keys,
)
from mindvec.vectors.word_vectors import WordVectors

_LONGEST_LINE = 1 << 26
_ROWS_EXAMINED = 16
_UNLIKE_AN_ID = re.compile(rb"(-\d*|0?)\.\d*[1-9]")  # negative or below 1, and not whole
_VALUE = re.compile(NUMBER.pattern + rb"|[+-]?(nan|inf)", re.IGNORECASE)
_QUOTED, _NUMBERED = re.compile(r'".+"'), re.compile(r"\d+[ \t]")


def write_text_vectors(vectors: WordVectors, path: Path, header: bool = True) -> None:
    require_keys(vectors.words, " ", "text" if header else "glove")
    with publishing_bytes(path) as file:
        if header:
            file.write(b"%d %d\n" % vectors.table.shape)
        for lines in parallel_map(
            lambda rows: print_rows(*rows, " "), finite_chunks(vectors, path)
        ):
            file.write(lines)


def read_text_vectors(path: Path, limit: int | None = None, errors: str = "strict") -> WordVectors:
    """Reads a text vector file, with or without a header. A repeated word keeps its first row."""
    most_rows = limit or sys.maxsize
    with opened(path) as (file, _):
        chunks = _whole_lines(file, path)
        first, line, expected, dimensions = _split_header(next(chunks, b""), path)
        rows = RowCollector(path, dimensions, WordDecoder(path, errors))
        columns = min(dimensions, _LONGEST_LINE)  # no line holds more, and C could overflow
        for text in itertools.chain([first], chunks):
            keys, matrix, lines_taken = parse_rows(text, columns, most_rows - len(rows))
            rows.add(keys, matrix.reshape(-1).data)
            line += lines_taken
            if len(rows) == most_rows:
                break
            if lines_taken < np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")):
                bad = text.split(b"\n")[lines_taken]
                promised = expected and f" (its header promises {expected} rows; {len(rows)} found)"
                raise InputError(
                    f"{path}, line {line}: row {len(rows) + 1} should be a word and {dimensions} "
                    f"finite numbers, but is {quoted(bad)}{promised or ''}"
                    f"{'' if rows else file_kind_hint(bad)}"
                )
    is_cut_by_limit = len(rows) == most_rows <= (expected or 0)
    if not rows or not (expected in (None, len(rows)) or is_cut_by_limit):
        raise InputError(f"{path} should have {expected or 'some'} rows, but has {len(rows)}")
    vectors = rows.vectors()
    _warn_of_numbers_in_words(vectors, path)
    _warn_of_table_markup(vectors.words, path)
    return vectors


def _split_header(text: bytes, path: Path) -> tuple[bytes, int, int | None, int]:
    """Returns the text after any header, its line number, the promised rows and the dimensions."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    if not text.strip():
        raise InputError(f"{path} is empty")
    first_line = text[: text.find(b"\n") + 1]
    if text.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0 \0" in first_line[:4096]:  # UTF-16
        raise InputError(f"{path}, line 1, is not utf-8 text. Save it as UTF-8")
    names = first_line.split() if text.startswith((b" 0 1", b"\t0\t1")) else []
    if names and names == [b"%d" % column for column in range(len(names))]:
        return text[len(first_line) :], 2, None, len(names)  # pandas numbers its columns
    if not (header := HEADER.match(text)):
        dimensions = _dimensions(top := _first_lines(text), path)
        if _starts_with_column_numbers(top, dimensions, path):
            return text.partition(top[0])[2].partition(b"\n")[2], 2, None, dimensions
        return text, 1, None, dimensions
    text, line, dimensions = text[header.end() :], 1 + header[0].count(b"\n"), int(header[2])
    top = _first_lines(text)
    fewest = min(map(_count_values, top), default=0)
    if not dimensions or (fewest > dimensions and top[0].count(b" ") != dimensions):
        raise InputError(
            f"{path}, line {line}: the rows have {fewest} numbers after their word, but the header "
            f"says {dimensions} dimensions"
        )
    return text, line, int(header[1]), dimensions


def _first_lines(text: bytes) -> list[bytes]:
    lines = (line.rstrip(b" \t\r\n").lstrip(b" ") for line in io.BytesIO(text))
    return list(itertools.islice(filter(None, lines), _ROWS_EXAMINED))


def _count_values(line: bytes) -> int:
    """Counts the numbers that end a line. The first field is the word, even if it is a number."""
    fields = re.split(rb"[ \t]+", line)
    return len(list(itertools.takewhile(_VALUE.fullmatch, reversed(fields[1:]))))


def _dimensions(top: list[bytes], path: Path) -> int:
    """Returns how many values most of the first rows have, since a word may end in a number."""
    dimensions, line = statistics.mode(map(_count_values, top)), top[0]
    are_rated_pairs = all(row.count(b" ") != 1 and len(row.split()) > 2 for row in top)
    if not dimensions or (dimensions == 1 and are_rated_pairs):
        raise InputError(
            f"{path} is not a vector file: line 1 should be a word and its values, but is "
            f"{quoted(line)}{file_kind_hint(line)}"
        )
    words = [re.split(rb"[ \t]", row, maxsplit=1)[0] for row in top]
    if all(map(NUMBER.fullmatch, words)) and any(map(_UNLIKE_AN_ID.match, words)):
        raise InputError(
            f"{path} seems to be a matrix with no words: line 1 is {quoted(line)}. Start each line "
            "with its word"
        )
    return dimensions


def _starts_with_column_numbers(top: list[bytes], dimensions: int, path: Path) -> bool:
    """Tells whether the first line is pandas' header `word 0 1 2`. Warns if it may be a row too."""
    first, *others = (line.split()[-dimensions:] for line in top)
    if dimensions < 2 or not others or any(v != b"%d" % at for at, v in enumerate(first)):
        return False
    has_tabs = b"\t0\t1" in top[0]
    are_floats = not any(value.isdigit() for row in others for value in row)  # pandas writes 2.0
    if has_tabs and are_floats and dimensions > 2:
        notice(f"{path}, line 1: skipped as a header that numbers the columns")
        return True
    if has_tabs or are_floats:
        notice(
            f"Warning: {path}, line 1, is read as a word and its vector: {quoted(top[0])}. If it "
            "only numbers the columns, remove it"
        )
    return False


def _warn_of_table_markup(words: list[str], path: Path) -> None:
    """Warns of quotes or a row number in every word. They are kept, as a word may hold either."""
    if all(map(_QUOTED.fullmatch, words)):
        markup, remedy = "has quotes around it", "quote=FALSE in R"
    elif len(words) > 1 and all(map(_NUMBERED.match, words)):
        markup, remedy = "starts with a number", "index=False in pandas"
    else:
        return
    notice(
        f"Warning: every word of {path} {markup}, such as {words[0][:60]!r}, and is read that way. "
        f"If these are not the words, save the table again, with {remedy}"
    )


def _warn_of_numbers_in_words(vectors: WordVectors, path: Path) -> None:
    """Warns of words like `apollo 11`, which cannot be told from a row with a value too many."""
    if " " not in "".join(vectors.words):
        return
    ends = ((word, word.rpartition(" ")[2]) for word in vectors.words if " " in word)
    if words := [word for word, end in ends if _VALUE.fullmatch(end.encode())]:
        notice(
            f"Warning: {len(words):,} word(s) of {path} end in a number, such as "
            f"{words[0][:60]!r}. The last {vectors.dimensions} numbers of a row are its vector"
        )


def _whole_lines(file: IO[bytes], path: Path) -> Iterator[bytes]:
    """Yields chunks of whole lines as bytes, since decoding would change a CR or BOM in a word."""
    data = file.read(CHUNK_BYTES)
    has_cr_line_ends, rest = b"\r" in data and b"\n" not in data, b""
    while data:
        text = rest + (data.replace(b"\r", b"\n") if has_cr_line_ends else data)
        end = text.rfind(b"\n") + 1
        if end:
            yield text[:end]
        rest, data = text[end:], file.read(CHUNK_BYTES)
        if len(rest) > _LONGEST_LINE:
            raise InputError(f"{path} is not a vector file: it has a line of over 64 MB")
    if rest:
        yield rest + b"\n"
