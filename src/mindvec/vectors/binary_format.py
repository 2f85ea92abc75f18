"""word2vec's binary format: the header, then each word, a space and its float32 values."""

from __future__ import annotations

import re
from pathlib import Path

from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, opened, publishing_bytes
from mindvec.vectors.rows import HEADER, RowCollector, finite_chunks, require_finite, require_keys
from mindvec.vectors.word_vectors import WordVectors

_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_NUMBER = re.compile(rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LONGEST_KEY = 1 << 22
_MOST_DIMENSIONS = 1 << 20


def write_binary_vectors(vectors: WordVectors, path: Path) -> None:
    """Writes the vectors with a line feed after each row, as the C tool does."""
    require_keys(vectors.words, " ", "binary")
    with publishing_bytes(path) as file:
        file.write(b"%d %d\n" % vectors.table.shape)
        for words, matrix in finite_chunks(vectors, path):
            rows = zip(words, matrix.astype("<f4"), strict=True)
            file.write(b"".join(b"%s %s\n" % (word.encode(), row.tobytes()) for word, row in rows))


def is_binary(start: bytes, path: Path) -> bool:
    """Tells from a file's first bytes whether it is binary. The text format has the same header."""
    if not (header := HEADER.match(start)):
        return False
    body, dimensions = start[header.end() :], int(header[2])
    first_line, feed, _ = body.lstrip(b"\r\n").partition(b"\n")
    fields = first_line.split()[1 : None if feed else -1][-dimensions:]
    if len(fields) >= min(dimensions, 8) and all(map(_NUMBER.fullmatch, fields)):
        return False
    is_text = "\ufffd" not in body.decode(errors="replace")[:-1] and not _CONTROL.search(body)
    return ".bin" in path.suffixes or not is_text


def read_binary_vectors(
    path: Path, limit: int | None = None, errors: str = "strict"
) -> WordVectors:
    """Reads a binary vector file, with or without line feeds between its rows."""
    with opened(path) as (file, _):
        data = file.read(CHUNK_BYTES)
        header = HEADER.match(data)
        if not header or not int(header[1]) or not int(header[2]):
            raise InputError(f"{path} should start with its numbers of rows and dimensions")
        if int(header[2]) > _MOST_DIMENSIONS:
            raise InputError(
                f"{path} claims {int(header[2]):,} dimensions. The limit is {_MOST_DIMENSIONS:,}"
            )
        expected, row_bytes, at = int(header[1]), 4 * int(header[2]), header.end()
        # The C tool cuts long words in mid-character, and no editor can repair such a file.
        rows = RowCollector(
            path, int(header[2]), "backslashreplace" if errors == "strict" else errors
        )
        wanted = min(expected, limit or expected)
        read_size = max(CHUNK_BYTES, row_bytes)  # so that a long row is not copied again and again
        while len(rows) < wanted:
            space = data.find(b" ", at, at + _LONGEST_KEY)
            if 0 <= space < len(data) - row_bytes:
                key, at = data[at:space].removeprefix(b"\n"), space + 1 + row_bytes
                rows.add([key], data[space + 1 : at])
            elif (space >= 0 or len(data) - at < _LONGEST_KEY) and (more := file.read(read_size)):
                data, at = data[at:] + more, 0
            else:
                raise InputError(
                    f"{path} should have {expected} rows, but has {len(rows)}: row "
                    f"{len(rows) + 1} is cut short or missing"
                )
        if (limit is None or limit > expected) and (data[at:] + file.read(CHUNK_BYTES)).strip():
            raise InputError(f"{path} goes on after row {expected}, which should be its last")
    vectors = rows.vectors()
    require_finite(vectors, path)
    return vectors
