"""Where text comes from. A source gives tokens parted by whitespace, as UTF-8 in pieces."""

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
    return IterableSource(corpus)
