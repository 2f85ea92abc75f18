"""A corpus that is read from files or from standard input."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mindvec.corpus.corpus_files import find_files
from mindvec.corpus.hints import edge_list_hint, event_log_hint, hint_for
from mindvec.corpus.records import read_field
from mindvec.corpus.token_lines import UNWRITABLE, in_chunks, join_tokens, refuse_endless_token
from mindvec.corpus.tokenizers import CLAUSE_ENDS, encoding_tokenizer_named
from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, STANDARD_INPUT, lines_of, read_chunks
from mindvec.progress import Progress


def hash_files(digest: hashlib._Hash, paths: Iterable[Path]) -> str:
    for path in paths:
        digest.update(f"\0{path.suffix} {path.stat().st_size}\0".encode(errors="replace"))
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                digest.update(data)
    return digest.hexdigest()


def stamp_of(paths: Iterable[Path]) -> object:
    found = (path.stat() for path in paths if path.exists())
    return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in found]


class FileSource:
    """A file, a folder, a glob or `-`. A sentence ends with its line or its file."""

    def __init__(
        self,
        pattern: str,
        encoding: str,
        results: Sequence[Path],
        tokenizer: str,
        field: str | None,
    ) -> None:
        self.name, self._encoding = pattern, encoding
        self._tokenizer, self._field = tokenizer, field
        self._tokenize = encoding_tokenizer_named(tokenizer)
        try:
            self.paths = find_files(pattern, results)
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
        return hash_files(digest, self.paths)

    def stamp(self) -> object:
        return stamp_of([] if self.is_stream else self.paths)

    def chunks(self) -> Iterator[bytes]:
        remedy = "Name its encoding with --encoding, such as utf-16, gbk or latin-1"
        with Progress("reading", self._size or None, "bytes") as progress:
            for path in self.paths:
                chunks = read_chunks(
                    path, self._encoding, remedy, progress.advance, limits_lines=bool(self._field)
                )
                if self._field:
                    yield from in_chunks(self._field_tokens(chunks, self._field, path))
                else:
                    yield from self._tokenized(chunks, str(path))

    def hint(self, sample: str) -> str | None:
        tables = [path for path in self.paths if {".csv", ".tsv", ".jsonl"} & set(path.suffixes)]
        if tables and not self._field:
            plain = f"{tables[0]} is read as plain text. To train on one field, set --text_field"
            return event_log_hint(sample) or edge_list_hint(sample) or plain
        return hint_for(sample)

    def _field_tokens(self, chunks: Iterable[str], field: str, path: Path) -> Iterator[bytes]:
        for number, value in read_field(lines_of(chunks), field, str(path)):
            place = f"{path}, line {number},"
            if isinstance(value, list):
                yield join_tokens(value, place)
                continue
            if found := UNWRITABLE.search(value):
                raise InputError(
                    f"{place} holds {found[0]!a}, which is not a valid character in text"
                )
            value = value.replace("\r", "\n").replace("\ufeff", "")
            parts = (value[at : at + CHUNK_BYTES] for at in range(0, len(value), CHUNK_BYTES))
            yield from self._tokenized(parts, place)

    def _tokenized(self, chunks: Iterable[str], place: str) -> Iterator[bytes]:
        """Tokenizes the chunks, moving each chunk boundary to between two tokens."""
        rest, other_ends = "", "" if self._tokenizer == "whitespace" else CLAUSE_ENDS
        for chunk in chunks:
            if rest and not rest[-1].isspace():
                tail = rest.rsplit(maxsplit=1)[-1]
                tail = tail[max(map(tail.rfind, other_ends), default=-1) + 1 :]
                rest, chunk = rest[: len(rest) - len(tail)], tail + chunk
                refuse_endless_token(chunk, other_ends, place)
            if rest:
                yield self._tokenize(rest)
            rest = chunk
        yield self._tokenize(rest + "\n")
