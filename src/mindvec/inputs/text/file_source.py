"""A corpus that is read from files or from standard input, and its division into pieces."""

from __future__ import annotations

import codecs
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from mindvec.errors import InputError
from mindvec.inputs.source import stamp_of, wait_for_a_new_tick
from mindvec.inputs.text.file_piece import Stretch, TextForm, WholeFiles
from mindvec.inputs.text.tokenizer_advice import tokenizer_advice
from mindvec.io import compression, files
from mindvec.io.file_search import find_files
from mindvec.io.tables.opening import is_named_as_table, table_files
from mindvec.io.tables.part import Reading
from mindvec.io.tables.roles import NONE
from mindvec.io.tables.table import report_reading
from mindvec.progress import Progress
from mindvec.text.tokenizers import tokenizer_named

# A piece lists its own words, which costs a smaller piece more. A kill loses the unfinished pieces.
SMALLEST_PIECE_BYTES, _LARGEST_PIECE_BYTES, _PIECES_WANTED = 1 << 24, 1 << 27, 512
_USUAL_COMPRESSION = 3

_CUTTABLE_ENCODINGS = "utf-8", "ascii", "iso8859-1"  # a space's byte is never part of a character


class FileSource:
    """Files, archives, folders, globs or `-`."""

    nouns = "word", "line", "text"

    def __init__(
        self,
        patterns: Sequence[str],
        reading: Reading,
        results: Sequence[Path],
        tokenizer: str,
        field: str | None,
    ) -> None:
        self.name = patterns[0] + f" (with {len(patterns) - 1:,} more paths)" * (len(patterns) > 1)
        tokenizer_named(tokenizer)  # refuses one that is not installed
        self._untokenized = ""
        self.paths = [path for pattern in patterns for path in find_files(pattern, results, "text")]
        has_tables = any(is_named_as_table(path.name) for path in self.paths)
        if field != NONE and has_tables:
            self.paths = table_files(self.paths)
        self.is_stream = not all(map(files.is_regular, self.paths))
        try:
            self._sizes = [path.stat().st_size for path in self.paths]
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
        self._form = TextForm(reading, tokenizer, field, self._key(reading, tokenizer, field))
        self._whole = WholeFiles(self.paths, sum(self._sizes), self._form)

    def fingerprint(self) -> str | None:
        return self._whole.fingerprint()

    def stamp(self) -> object:
        return stamp_of([] if self.is_stream else self.paths)

    def state(self) -> str | None:
        wait_for_a_new_tick([] if self.is_stream else self.paths)
        return self._whole.state()

    def chunks(self) -> Iterator[bytes]:
        with Progress("reading", self._whole.size or None, "bytes") as progress:
            yield from self._whole.read(progress.advance)
        self.conclude([self._whole.findings])

    def pieces(self) -> list[WholeFiles]:
        """Groups small files, and cuts large files of plain text."""
        if self.is_stream:
            return [self._whole]
        weights = [
            size * (_USUAL_COMPRESSION if path.suffix.lower() in compression.WRITERS else 1)
            for path, size in zip(self.paths, self._sizes, strict=True)
        ]
        wanted = min(
            max(sum(weights) // _PIECES_WANTED, SMALLEST_PIECE_BYTES), _LARGEST_PIECE_BYTES
        )
        pieces: list[WholeFiles] = []
        first = weight = 0  # of the files that are in no piece yet
        for at, path in enumerate(self.paths):
            stretches = self._stretches(path, wanted) if self._sizes[at] >= 2 * wanted else []
            weight += weights[at]
            if stretches or weight >= wanted or at == len(self.paths) - 1:
                group = slice(first, at if stretches else at + 1)
                if paths := self.paths[group]:
                    pieces.append(WholeFiles(paths, sum(self._sizes[group]), self._form))
                pieces += stretches
                first, weight = at + 1, 0
        return pieces

    def conclude(self, findings: Sequence[Any]) -> None:
        def first(name: str) -> str:
            return next((own[name] for own in findings if own[name]), "")

        self._untokenized = first("untokenized")
        if columns := first("columns"):
            left_out = sum((Counter(own["left_out"]) for own in findings), Counter[str]())
            report_reading(self.name, columns, left_out)

    def hint(self, sample: str) -> str | None:
        if self._untokenized:
            return (
                f"Lists of tokens are trained as they are, such as {self._untokenized!r}, but "
                f"--tokenizer {self._form.tokenizer} splits texts differently at lookup. "
                "Leave it out"
            )
        return tokenizer_advice(sample)

    def _key(self, reading: Reading, tokenizer: str, field: str | None) -> bytes:
        key, named = reading.encoding, None if field == NONE else field
        if (tokenizer, named) != ("whitespace", None):
            key += ascii((tokenizer, named))
        if reading.errors != "strict":
            key += reading.errors
        finds_field = field is None and any(is_named_as_table(path.name) for path in self.paths)
        if finds_field or reading[2:] != Reading()[2:]:
            key += ascii(("table", *reading))
        return key.encode()

    def _stretches(self, path: Path, length: int) -> list[Stretch]:
        """Cuts a file after whitespace into stretches of about this length, if it is plain text."""
        form = self._form
        if codecs.lookup(form.reading.encoding).name not in _CUTTABLE_ENCODINGS:
            return []
        with files.opened_members(path) as (members, raw):
            name, file = next(members, ("", None))
            if file is not raw or form.is_table(name, file) or form.has_lists(file):
                return []
            cuts, size = [0], os.fstat(raw.fileno()).st_size
            for place in range(length, size - length // 2, length):
                window = os.pread(raw.fileno(), min(length // 2, 1 << 16), place)
                if after := window.find(b"\n") + 1 or window.find(b" ") + 1:
                    cuts.append(place + after)
        return [Stretch(path, range(a, b), b == size, form) for a, b in pairwise([*cuts, size])]
