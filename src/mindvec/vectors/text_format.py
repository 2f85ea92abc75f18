"""The text formats: a word and its values on each line. Only word2vec's has a header."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, opened, publishing_bytes
from mindvec.kernels.text_rows import parse_rows, print_rows
from mindvec.parallel import parallel_map
from mindvec.vectors.rows import HEADER, RowCollector, finite_chunks, require_keys
from mindvec.vectors.word_vectors import WordVectors

_LONGEST_LINE = 1 << 26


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
        rows = RowCollector(path, dimensions, errors)
        columns = min(dimensions, _LONGEST_LINE)  # no line holds more, and C could overflow
        for text in itertools.chain([first], chunks):
            keys, matrix, lines_taken = parse_rows(text, columns, most_rows - len(rows))
            rows.add(keys, matrix.reshape(-1).data)
            line += lines_taken
            if len(rows) == most_rows:
                break
            if lines_taken < text.count(b"\n"):
                promised = expected and f" (its header promises {expected} rows; {len(rows)} found)"
                raise InputError(
                    f"{path}, line {line}: row {len(rows) + 1} should be a word and {dimensions} "
                    f"finite numbers, separated by single spaces{promised or ''}"
                )
    is_cut_by_limit = len(rows) == most_rows <= (expected or 0)
    if not rows or not (expected in (None, len(rows)) or is_cut_by_limit):
        raise InputError(f"{path} should have {expected or 'some'} rows, but has {len(rows)}")
    return rows.vectors()


def _split_header(text: bytes, path: Path) -> tuple[bytes, int, int | None, int]:
    """Returns the text after any header, its line number, the promised rows and the dimensions."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    if not text.strip():
        raise InputError(f"{path} is empty")
    if b"\0 \0" in text[:4096].partition(b"\n")[0]:  # a space in UTF-16
        raise InputError(f"{path}, line 1, is not utf-8 text. Save it as UTF-8")
    if header := HEADER.match(text):
        top = text[header.end() :], 1 + header[0].count(b"\n"), int(header[1]), int(header[2])
    else:
        first_row = next(line for line in text.split(b"\n") if line.strip())
        if re.match(rb"[^ ]+\t[-+]?\.?\d", first_row):
            raise InputError(f"{path}, line 1, has a tab after its word. Use spaces instead")
        top = text, 1, None, first_row.rstrip(b" \t\r").count(b" ")  # type: ignore[assignment]
    if not top[3]:
        raise InputError(f"{path} is not a vector file: line 1 has no space-separated values")
    return top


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
