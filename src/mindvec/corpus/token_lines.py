"""Checks tokens and joins them into lines, for every kind of source."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mindvec.errors import InputError
from mindvec.files import CHUNK_BYTES

MAX_TOKEN_CHARACTERS = CHUNK_BYTES
"""A longer token must span chunks, so only the chunk boundaries need a check."""

_SPACE = re.compile(r"\s")
UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")


def in_chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def refuse_endless_token(text: str, other_ends: str, place: str) -> None:
    limit = MAX_TOKEN_CHARACTERS
    is_unbroken = len(text) > limit and not _SPACE.search(text, 0, limit + 1)
    if is_unbroken and all(text.find(end, 0, limit + 1) < 0 for end in other_ends):
        raise InputError(
            f"{place} has a token of more than {limit:,} characters. Put whitespace between "
            "tokens, or choose another --tokenizer"
        )


def join_tokens(sentence: Sequence[Any], place: str) -> bytes:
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
            refuse_endless_token(max(tokens, key=len), "", place)
        if line.split() == tokens and "\0" not in line:
            return f"{line}\n".encode()
    except (TypeError, UnicodeEncodeError):
        pass
    bad = next(
        t for t in tokens if not isinstance(t, str) or t.split() != [t] or UNWRITABLE.search(t)
    )
    raise InputError(
        f"{place} has the token {reprlib.repr(bad)}. Tokens must be strings, not empty, and "
        "free of whitespace; write new_york for example"
    )
