"""A corpus that is given as a Python iterable of token lists."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from mindvec.corpus.token_lines import in_chunks, join_tokens
from mindvec.progress import Progress


class IterableSource:
    """Lists of tokens from Python. They are read once, so a generator will do."""

    name = "the corpus given from Python"

    def __init__(self, sentences: Iterable[Sequence[str]]) -> None:
        self._sentences = sentences

    def fingerprint(self) -> None:
        return None

    def stamp(self) -> None:
        return None

    def chunks(self) -> Iterator[bytes]:
        lines = (join_tokens(s, f"sentence {n}") for n, s in enumerate(self._sentences, 1))
        with Progress("reading", None, "bytes") as progress:
            for chunk in in_chunks(lines):
                progress.advance(len(chunk))
                yield chunk

    def hint(self, sample: str) -> None:
        return None
