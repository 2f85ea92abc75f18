"""Corpus sources. A source yields whitespace-separated tokens, in chunks of UTF-8."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from mindvec.corpus.file_source import FileSource
from mindvec.corpus.iterable_source import IterableSource
from mindvec.errors import InputError
from mindvec.files import user_path

Corpus = str | os.PathLike[str] | Iterable[Sequence[str]]


class Source(Protocol):
    name: str

    def fingerprint(self) -> str | None:
        """Returns a hash that changes with the tokens, or None if the text can be read once."""

    def stamp(self) -> object:
        """Returns a cheap value that differs after any write to the text."""

    def chunks(self) -> Iterator[bytes]:
        """Yields the text in chunks. No token spans two chunks."""

    def hint(self, sample: str) -> str | None:
        """Returns advice if the sample of tokens suggests wrong reading settings."""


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
    return IterableSource(corpus)
