"""Where text comes from. A source gives tokens parted by whitespace, as UTF-8 in pieces."""

from __future__ import annotations

import hashlib
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from mindvec.corpus.corpus_files import find_files
from mindvec.corpus.hints import hint_for
from mindvec.corpus.records import read_field
from mindvec.corpus.tokenizers import CLAUSE_ENDS, tokenizer_named
from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, STANDARD_INPUT, lines_of, read_chunks, user_path
from mindvec.progress import Progress

MAX_TOKEN_CHARACTERS = CHUNK_BYTES
"""A token cannot be longer unless it spans pieces, so only the joints need a check."""

_SPACE = re.compile(r"\s")
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")

Corpus = str | os.PathLike[str] | Iterable[Sequence[str]]


class Source(Protocol):
    name: str

    def fingerprint(self) -> str | None:
        """Changes whenever the tokens do. None if the text can be read only once."""

    def stamp(self) -> object:
        """Returns a cheap value that differs after any write to the text."""

    def pieces(self) -> Iterator[bytes]:
        """No token spans two."""

    def hint(self, sample: str) -> str | None:
        """Advice, if the first tokens look wrongly read."""


def open_source(
    corpus: Corpus,
    encoding: str = "utf-8",
    results: Sequence[Path] = (),
    tokenizer: str = "whitespace",
    text_field: str | None = None,
) -> Source:
    if isinstance(corpus, str | os.PathLike):
        return FileSource(str(user_path(corpus)), encoding, results, tokenizer, text_field)
    if not isinstance(corpus, Iterable):
        raise InputError(f"the corpus must be a path or an iterable of token lists, not {corpus!r}")
    return SentenceSource(corpus)


class FileSource:
    """A file, a folder, a glob or `-`. A line is a sentence, and so is the rest of a file."""

    def __init__(
        self,
        pattern: str,
        encoding: str,
        results: Sequence[Path],
        tokenizer: str,
        field: str | None,
    ) -> None:
        self.name, self._encoding, self._tokenizer, self._field = (
            pattern,
            encoding,
            tokenizer,
            field,
        )
        self._tokenize = tokenizer_named(tokenizer)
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
        for path in self.paths:
            digest.update(f"\0{path.suffix} {path.stat().st_size}\0".encode(errors="replace"))
            with path.open("rb") as file:
                while data := file.read(CHUNK_BYTES):
                    digest.update(data)
        return digest.hexdigest()

    def stamp(self) -> object:
        found = (path.stat() for path in self.paths if not self.is_stream and path.exists())
        return [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in found]

    def pieces(self) -> Iterator[bytes]:
        remedy = "Name its encoding with --encoding, such as utf-16, gbk or latin-1"
        with Progress("reading", self._size or None, "bytes") as progress:
            for path in self.paths:
                chunks = read_chunks(
                    path, self._encoding, remedy, progress.advance, limits_lines=bool(self._field)
                )
                if self._field:
                    yield from _in_pieces(self._records(chunks, self._field, path))
                else:
                    yield from map(str.encode, self._tokenized(chunks, str(path)))

    def hint(self, sample: str) -> str | None:
        tables = [path for path in self.paths if {".csv", ".tsv", ".jsonl"} & set(path.suffixes)]
        if tables and not self._field:
            return f"{tables[0]} is read as plain text. To train on one field, set --text_field"
        return hint_for(sample)

    def _records(self, chunks: Iterable[str], field: str, path: Path) -> Iterator[bytes]:
        for number, value in read_field(lines_of(chunks), field, str(path)):
            place = f"{path}, line {number},"
            if isinstance(value, list):
                yield _join_tokens(value, place)
                continue
            if found := _UNWRITABLE.search(value):
                raise InputError(f"{place} holds {found[0]!a}, which is no character of text")
            value = value.replace("\r", "\n").replace("\ufeff", "")
            parts = (value[at : at + CHUNK_BYTES] for at in range(0, len(value), CHUNK_BYTES))
            yield from map(str.encode, self._tokenized(parts, place))

    def _tokenized(self, chunks: Iterable[str], place: str) -> Iterator[str]:
        """Cuts only between tokens."""
        rest, other_ends = "", "" if self._tokenizer == "whitespace" else CLAUSE_ENDS
        for chunk in chunks:
            if rest and not rest[-1].isspace():
                tail = rest.rsplit(maxsplit=1)[-1]
                tail = tail[max(map(tail.rfind, other_ends), default=-1) + 1 :]
                rest, chunk = rest[: len(rest) - len(tail)], tail + chunk
                _refuse_endless_token(chunk, other_ends, place)
            if rest:
                yield self._tokenize(rest)
            rest = chunk
        yield self._tokenize(rest + "\n")


class SentenceSource:
    """Lists of tokens from Python. They are read once, so a generator will do."""

    name = "the corpus given from Python"

    def __init__(self, sentences: Iterable[Sequence[str]]) -> None:
        self._sentences = sentences

    def fingerprint(self) -> None:
        return None

    def stamp(self) -> None:
        return None

    def pieces(self) -> Iterator[bytes]:
        lines = (_join_tokens(s, f"sentence {n}") for n, s in enumerate(self._sentences, 1))
        with Progress("reading", None, "bytes") as progress:
            for piece in _in_pieces(lines):
                progress.advance(len(piece))
                yield piece

    def hint(self, sample: str) -> None:
        return None


def _in_pieces(lines: Iterable[bytes]) -> Iterator[bytes]:
    piece = bytearray()
    for line in lines:
        piece += line
        if len(piece) >= CHUNK_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _refuse_endless_token(text: str, other_ends: str, place: str) -> None:
    limit = MAX_TOKEN_CHARACTERS
    if len(text) <= limit or _SPACE.search(text, 0, limit + 1):
        return
    if all(text.find(end, 0, limit + 1) < 0 for end in other_ends):
        raise InputError(
            f"{place} has a token of more than {limit:,} characters. Put whitespace between "
            "tokens, or choose another --tokenizer"
        )


def _join_tokens(sentence: Sequence[Any], place: str) -> bytes:
    if isinstance(sentence, str | bytes | Mapping) or not isinstance(sentence, Iterable):
        raise InputError(
            f"{place} is of type {type(sentence).__name__}, not a list of tokens. "
            "Split it first, with line.split() for example"
        )
    # A set's own order differs from one process to the next.
    tokens = sorted(sentence, key=str) if isinstance(sentence, set | frozenset) else list(sentence)
    try:
        line = " ".join(tokens)
        if len(line) > MAX_TOKEN_CHARACTERS:
            _refuse_endless_token(max(tokens, key=len), "", place)
        if line.split() == tokens and "\0" not in line:
            return f"{line}\n".encode()
    except (TypeError, UnicodeEncodeError):
        pass
    bad = next(
        t for t in tokens if not isinstance(t, str) or t.split() != [t] or _UNWRITABLE.search(t)
    )
    raise InputError(
        f"{place} has the token {reprlib.repr(bad)}. Tokens must be strings, not empty, and "
        "free of whitespace; write new_york for example"
    )
