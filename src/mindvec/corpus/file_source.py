"""A corpus that is read from files or from standard input."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from mindvec import files
from mindvec.corpus.corpus_files import find_files
from mindvec.corpus.hints import (
    SAMPLE_LENGTH,
    edge_list_hint,
    event_log_hint,
    hint_for,
    printed_list_hint,
)
from mindvec.corpus.markup import markup_hint
from mindvec.corpus.parquet_records import read_parquet_column
from mindvec.corpus.record_values import Value, without_missing
from mindvec.corpus.records import read_field
from mindvec.corpus.token_lines import in_chunks, join_tokens, tokenized, tokenized_text
from mindvec.corpus.tokenizers import tokenizer_named
from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, ENCODING_REMEDY, STANDARD_INPUT
from mindvec.progress import Progress, notice

_LISTS_CHECKED = 100
_MAY_BE_MISSING = {"NA", "NULL", "\\N", "nan", "NaN", "<NA>"}  # as R, databases and pandas write it


def hash_files(digest: hashlib._Hash, paths: Iterable[Path]) -> str:
    for path in paths:
        digest.update(f"\0{path.suffix} {path.stat().st_size}\0".encode(errors="replace"))
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                digest.update(data)
    return digest.hexdigest()


def stamp_of(paths: Iterable[Path]) -> object:
    """Returns a cheap value that changes when any of the files is written or replaced."""
    found = (path.stat() for path in paths if path.exists())
    return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in found]


class FileSource:
    """Files, archives, folders, globs or `-`. A sentence ends with its line or its file."""

    nouns = "word", "line", "text"

    def __init__(
        self,
        patterns: Sequence[str],
        encoding: str,
        results: Sequence[Path],
        tokenizer: str,
        field: str | None,
        errors: str,
    ) -> None:
        self.name = patterns[0] + f" (with {len(patterns) - 1:,} more paths)" * (len(patterns) > 1)
        self._encoding, self._errors = encoding, errors
        self._tokenizer, self._field = tokenizer, field
        self._tokenize = tokenizer_named(tokenizer)
        # What the hints need to know, which the tokens no longer show.
        self._start, self._table_read_as_text, self._untokenized = "", "", ""
        self._has_warned_of_missing = False
        try:
            self.paths = [path for pattern in patterns for path in find_files(pattern, results)]
            self.is_stream = not all(p != STANDARD_INPUT and p.is_file() for p in self.paths)
            self._size = sum(path.stat().st_size for path in self.paths)
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None

    def fingerprint(self) -> str | None:
        if self.is_stream or not all(os.access(path, os.R_OK) for path in self.paths):
            return None  # reading will report a file's error
        digest = hashlib.sha256(self._encoding.encode())
        if (self._tokenizer, self._field) != ("whitespace", None):
            digest.update(ascii((self._tokenizer, self._field)).encode())
        if self._errors != "strict":
            digest.update(self._errors.encode())
        return hash_files(digest, self.paths)

    def stamp(self) -> object:
        return stamp_of([] if self.is_stream else self.paths)

    def chunks(self) -> Iterator[bytes]:
        with Progress("reading", self._size or None, "bytes") as progress:
            for path in self.paths:
                with files.opened_members(path) as (members, raw):
                    on_read = files.disk_progress(raw, progress.advance)
                    for name, file in members:
                        if files.is_parquet(file):
                            is_in_place = file is raw and not self.is_stream
                            yield from self._parquet(path if is_in_place else file, name)
                            progress.advance(path.stat().st_size if is_in_place else 0)
                        else:
                            yield from self._text(file, name, on_read)

    def hint(self, sample: str) -> str | None:
        if table := self._table_read_as_text:
            plain = f"{table} is read as plain text. To train on one field, set --text_field"
            return (
                markup_hint(self._start)
                or event_log_hint(sample)
                or printed_list_hint(sample)
                or edge_list_hint(sample)
                or plain
            )
        if self._untokenized:
            return (
                f"Lists of tokens are trained as they are, such as {self._untokenized!r}, but "
                f"--tokenizer {self._tokenizer} splits texts differently at lookup. Leave it out"
            )
        return markup_hint(self._start) or hint_for(sample)

    def _parquet(self, file: Any, name: str) -> Iterator[bytes]:
        rows = read_parquet_column(file, self._field, name)
        return in_chunks(
            self._lines(without_missing(rows, name, self._field, "row"), f"{name}, row")
        )

    def _text(self, file: Any, name: str, on_read: Callable[[int], object]) -> Iterator[bytes]:
        chunks = files.decoded(
            file, name, self._encoding, ENCODING_REMEDY, on_read, bool(self._field), self._errors
        )
        if self._field:
            records = read_field(files.lines_of(chunks), self._field, name, skips_empty=True)
            return in_chunks(self._lines(records, f"{name}, line"))
        if {".csv", ".tsv", ".jsonl"} & set(Path(name).suffixes):
            self._table_read_as_text = self._table_read_as_text or name
        return tokenized(map(self._sampled, chunks), self._tokenizer, name)

    def _lines(self, records: Iterable[tuple[int, Value]], unit: str) -> Iterator[bytes]:
        for number, value in records:
            place = f"{unit} {number},"
            if isinstance(value, str):
                if value in _MAY_BE_MISSING and not self._has_warned_of_missing:
                    self._has_warned_of_missing = True
                    notice(
                        f"Warning: {place} holds only {value}, which is trained as a word. If it "
                        'marks a missing value, leave such cells empty, as with na = "" in R'
                    )
                yield from tokenized_text(self._sampled(value), self._tokenizer, place)
                continue
            yield join_tokens(value, place)
            if number <= _LISTS_CHECKED and self._tokenizer != "whitespace":
                changed = (token for token in value if self._tokenize(token).split() != [token])
                self._untokenized = self._untokenized or next(changed, "")

    def _sampled(self, text: str) -> str:
        if len(self._start) < SAMPLE_LENGTH:
            self._start += f"{text[:SAMPLE_LENGTH]}\n"
        return text
