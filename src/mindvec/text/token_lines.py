"""Turns texts and token lists into lines of checked tokens, for every kind of source."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from mindvec.errors import InputError
from mindvec.io.files import CHUNK_BYTES
from mindvec.text.tokenizers import CLAUSE_ENDS, encoding_tokenizer_named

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
    """Refuses a text whose first token is too long. Whitespace or `other_ends` ends a token."""
    limit = MAX_TOKEN_CHARACTERS
    is_unbroken = len(text) > limit and not _SPACE.search(text, 0, limit + 1)
    if is_unbroken and all(text.find(end, 0, limit + 1) < 0 for end in other_ends):
        raise InputError(
            f"{place} has a token of more than {limit:,} characters. Put whitespace between "
            "tokens, or choose another --tokenizer"
        )


def tokenized(
    chunks: Iterable[str], tokenizer: str, place: str, end: str = "\n"
) -> Iterator[bytes]:
    """Tokenizes the chunks and then `end`, moving each chunk boundary to between two tokens."""
    tokenize = encoding_tokenizer_named(tokenizer)
    rest, other_ends = "", "" if tokenizer == "whitespace" else CLAUSE_ENDS
    for chunk in chunks:
        if rest and not rest[-1].isspace():
            tail = rest.rsplit(maxsplit=1)[-1]
            tail = tail[max(map(tail.rfind, other_ends), default=-1) + 1 :]
            rest, chunk = rest[: len(rest) - len(tail)], tail + chunk
            refuse_endless_token(chunk, other_ends, place)
        if rest:
            yield tokenize(rest)
        rest = chunk
    yield tokenize(rest + end)


def tokenized_text(text: str, tokenizer: str, place: str) -> Iterator[bytes]:
    """Tokenizes one record's text, in which a line break ends a sentence."""
    if "\0" in text:
        raise InputError(f"{place} holds '\\x00', which is not a valid character in text")
    text = text.replace("\r", "\n").replace("\ufeff", "")
    parts = (text[at : at + CHUNK_BYTES] for at in range(0, len(text), CHUNK_BYTES))
    return tokenized(parts, tokenizer, place)


def joined_if_valid(tokens: list[Any]) -> bytes | None:
    """Returns the tokens as one line of UTF-8, or None unless all of them are valid strings."""
    try:
        line = " ".join(tokens)
        is_long = len(line) > MAX_TOKEN_CHARACTERS
        if is_long and max(map(len, tokens)) > MAX_TOKEN_CHARACTERS:
            return None
        return f"{line}\n".encode() if line.split() == tokens and "\0" not in line else None
    except (TypeError, UnicodeEncodeError):
        return None


def join_tokens(tokens: list[Any], place: str) -> bytes:
    """Returns the tokens as one line of UTF-8. `place` says in an error where they came from."""
    if line := joined_if_valid(tokens):
        return line
    for token in tokens:
        if not isinstance(token, str) or token.split() != [token] or UNWRITABLE.search(token):
            break
        refuse_endless_token(token, "", place)
    raise InputError(
        f"{place} has the token {reprlib.repr(token)}. Tokens must be integers, or strings "
        "without whitespace; write new_york for example"
    )
