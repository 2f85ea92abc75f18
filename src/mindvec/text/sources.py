"""Where text comes from. A source gives UTF-8 in pieces that end between tokens."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES, files_under, read_chunks, user_path
from mindvec.progress import Progress

MAX_TOKEN_CHARACTERS = CHUNK_BYTES
"""A token cannot be longer unless it spans pieces, so only the joints need a check."""

# The kernel splits at ASCII whitespace. These are the other characters at which str.split() does.
_WIDE_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_SPACE = re.compile(r"\s")
_PLAIN_TOKEN = re.compile(r"[^\s\0\ud800-\udfff]+")

Corpus = str | os.PathLike[str] | Iterable[Sequence[str]]


class Source(Protocol):
    name: str

    def fingerprint(self) -> str | None:
        """Changes whenever the text does. None if the text can be read only once."""

    def pieces(self) -> Iterator[bytes]: ...


def open_source(corpus: Corpus, encoding: str = "utf-8", results: Sequence[Path] = ()) -> Source:
    """Files in the `results` folders are no part of a corpus that lies around them."""
    if isinstance(corpus, str | os.PathLike):
        return FileSource(str(user_path(corpus)), encoding, results)
    if not isinstance(corpus, Iterable):
        raise InputError(f"the corpus must be a path or an iterable of token lists, not {corpus!r}")
    return SentenceSource(corpus)


class FileSource:
    """A file, a folder or a glob. A line is a sentence, and so is the rest of a file."""

    def __init__(self, pattern: str, encoding: str, results: Sequence[Path]) -> None:
        self.name, self._encoding = pattern, encoding
        try:
            self.paths = _without_results(_find_files(pattern), pattern, results)
            self._size = sum(path.stat().st_size for path in self.paths)
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}") from None

    def fingerprint(self) -> str | None:
        if not all(path.is_file() and os.access(path, os.R_OK) for path in self.paths):
            return None  # a pipe, or a file whose error reading will report
        digest = hashlib.sha256(self._encoding.encode())
        for path in self.paths:
            digest.update(f"\0{path.suffix} {path.stat().st_size}\0".encode(errors="replace"))
            with path.open("rb") as file:
                while data := file.read(CHUNK_BYTES):
                    digest.update(data)
        return digest.hexdigest()

    def pieces(self) -> Iterator[bytes]:
        remedy = "Name its encoding with --encoding, such as utf-16, gbk or latin-1"
        with Progress("reading", self._size or None, "bytes") as progress:
            for path in self.paths:
                chunks = read_chunks(path, self._encoding, remedy, progress.advance)
                for text in _cut_between_tokens(chunks, path):
                    yield (text if text.isascii() else _WIDE_SPACE.sub(" ", text)).encode()


class SentenceSource:
    """Lists of tokens from Python. They are read once, so a generator will do."""

    name = "the corpus given from Python"

    def __init__(self, sentences: Iterable[Sequence[str]]) -> None:
        self._sentences = sentences

    def fingerprint(self) -> None:
        return None

    def pieces(self) -> Iterator[bytes]:
        piece = bytearray()
        with Progress("reading", None, "bytes") as progress:
            for number, sentence in enumerate(self._sentences, 1):
                piece += _join_tokens(sentence, number)
                if len(piece) >= CHUNK_BYTES:
                    progress.advance(len(piece))
                    yield bytes(piece)
                    piece.clear()
        yield bytes(piece)


def _find_files(pattern: str) -> list[Path]:
    # A name that exists is never a glob, whatever brackets it holds.
    names = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not names:
        raise InputError(f"{pattern} does not exist. Set train_data_dir to a file, folder or glob")
    paths = {
        file
        for path in map(Path, names)
        for file in (files_under(path) if path.is_dir() else [path])
    }
    if not paths:
        raise InputError(f"{pattern} holds no files. Set train_data_dir to where the text is")
    return sorted(paths)


def _without_results(paths: list[Path], pattern: str, results: Sequence[Path]) -> list[Path]:
    for folder in map(Path.resolve, results):
        if folder == Path(pattern).resolve():
            raise InputError(f"{pattern} holds the text, so the results need another folder")
        paths = [path for path in paths if not path.resolve().is_relative_to(folder)] or paths
    return paths


def _cut_between_tokens(chunks: Iterable[str], path: Path) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        if len(text) > MAX_TOKEN_CHARACTERS and not _SPACE.search(
            text, 0, MAX_TOKEN_CHARACTERS + 1
        ):
            raise InputError(
                f"{path} has a token of more than {MAX_TOKEN_CHARACTERS:,} characters. "
                "Tokens must be separated by whitespace"
            )
        rest = "" if not text or text[-1].isspace() else text.rsplit(maxsplit=1)[-1]
        yield text[: len(text) - len(rest)]
    yield rest + "\n"


def _join_tokens(sentence: Sequence[str], number: int) -> bytes:
    if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
        raise InputError(
            f"sentence {number} is of type {type(sentence).__name__}, not a list of tokens. "
            "Split it first, with line.split() for example"
        )
    tokens = list(sentence)
    try:
        line = " ".join(tokens)
        if line.split() == tokens and "\0" not in line:
            return f"{line}\n".encode()
    except (TypeError, UnicodeEncodeError):
        pass
    bad = next(t for t in tokens if not (isinstance(t, str) and _PLAIN_TOKEN.fullmatch(t)))
    raise InputError(
        f"sentence {number} has the token {bad!r}. Tokens must be strings, not empty, and free of "
        "whitespace; write new_york for example"
    )
