"""Reads texts as people hold them in Python, and numbers their tokens."""

from __future__ import annotations

import reprlib
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from mindvec.errors import InputError
from mindvec.progress import notice
from mindvec.text.keys import is_integer_id
from mindvec.text.numbered_texts import NumberedTexts
from mindvec.text.tokenizers import split_as_trained

if TYPE_CHECKING:
    from mindvec.vectors.word_vectors import WordVectors

TokenizerChoice = str | Callable[[str], Iterable[str]] | None
"""A tokenizer's name, a function from a text to its tokens, or None for the vectors' own."""

Text = str | list[str]

_TEXTS_AT_ONCE = 256
_SHARE_WORTH_A_WARNING = 0.05
_warned: weakref.WeakSet[WordVectors] = weakref.WeakSet()


def read_texts(
    vectors: WordVectors, texts: Iterable[Any], tokenizer: TokenizerChoice
) -> NumberedTexts:
    numbers: dict[str, int] = defaultdict(count().__next__)
    ids, lengths = [np.zeros(0, np.int32)], list[int]()
    unread = (_checked(text, at) for at, text in enumerate(_rows_of(texts)))
    while some := list(islice(unread, _TEXTS_AT_ONCE)):
        tokens = _tokenized(vectors, some, tokenizer or vectors.tokenizer)
        if not lengths and vectors not in _warned:
            _warn_of_a_wrong_tokenizer(vectors, some, tokens)
        lengths += map(len, tokens)
        ids.append(np.fromiter(map(numbers.__getitem__, chain.from_iterable(tokens)), np.int32))
    return NumberedTexts(list(numbers), np.concatenate(ids), np.array(lengths, np.int64))


def _rows_of(texts: Any) -> Iterable[Any]:
    """A table of one column holds texts. The rows of a wider array are lists of tokens."""
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError("expected a list of texts. For a single text, give [text]")
    shape: tuple[int, ...] = getattr(texts, "shape", ())
    if len(shape) == 2 and shape[1] == 1:
        texts = np.asarray(texts)[:, 0]
    elif len(shape) == 2 and hasattr(texts, "columns"):
        raise InputError(f"the table has {shape[1]} columns. Give only the column of the texts")
    return list(texts.tolist()) if isinstance(texts, np.ndarray) else iter(texts)


def _checked(text: Any, at: int) -> Text:
    if isinstance(text, str):
        return text
    if _is_id(text):
        return [id_text(text)]
    if isinstance(text, bytes | Mapping) or not isinstance(text, Iterable):
        raise InputError(
            f"texts[{at}] is {reprlib.repr(text)}, not a string or a list of tokens. "
            "Drop missing texts, or replace them with ''"
        )
    tokens = list(text)
    for place, token in enumerate(tokens):
        if not isinstance(token, str):
            if not _is_id(token):
                raise InputError(
                    f"texts[{at}][{place}] is {reprlib.repr(token)}, not a string or an integer id"
                )
            tokens[place] = id_text(token)
    return tokens


def id_text(item: object) -> str:
    """Returns an id as text. pandas turns integer ids into floats beside a missing value."""
    return f"{item:.0f}" if _is_whole_float(item) else str(item)


def item_key(item: object) -> str:
    """Like `id_text`, but refuses what cannot be an id, such as a pair of an item and a rating."""
    is_missing = item is None or str(item) in ("nan", "<NA>", "NaT")
    if not isinstance(item, str) and (is_missing or isinstance(item, Iterable)):
        raise InputError(f"a history lists items' ids, as text or integers, not {item!r}")
    return id_text(item)


def _is_id(item: object) -> bool:
    return is_integer_id(item) or _is_whole_float(item)


def _is_whole_float(item: object) -> bool:
    return isinstance(item, float | np.floating) and float(item).is_integer()


def _tokenized(
    vectors: WordVectors, texts: list[Text], tokenizer: str | Callable[[str], Iterable[str]]
) -> list[list[str]]:
    strings = [text for text in texts if isinstance(text, str)]
    split: Iterator[list[str]]
    if callable(tokenizer):
        split = (_checked_output(tokenizer(text)) for text in strings)
    else:  # a named tokenizer keeps lines, so one call serves many texts
        lines = "\n".join(text.replace("\n", " ") for text in strings)
        split = map(str.split, split_as_trained(tokenizer, lines, vectors).split("\n"))
    joined = map(vectors.phrases.join, split) if vectors.phrases else split
    return [next(joined) if isinstance(text, str) else vectors.tokenize(text) for text in texts]


def _checked_output(tokens: Iterable[str]) -> list[str]:
    if isinstance(tokens, str):
        raise InputError("the tokenizer must return a list of tokens, not a string")
    return list(map(str, tokens))


def _warn_of_a_wrong_tokenizer(
    vectors: WordVectors, texts: list[Text], tokens: list[list[str]]
) -> None:
    """Warns if another tokenizer would find many more of the tokens in the vocabulary."""

    def unknown_share(split: list[list[str]]) -> float:
        found = list(map(vectors.__contains__, chain.from_iterable(split)))
        return found.count(False) / len(found) if found else 1.0

    unknown = [token for token in chain.from_iterable(tokens) if token not in vectors]
    if not unknown or (share := unknown_share(tokens)) < _SHARE_WORTH_A_WARNING:
        return
    strings: list[Text] = [text if isinstance(text, str) else " ".join(text) for text in texts]
    for name in ("whitespace", "words"):
        other = unknown_share(_tokenized(vectors, strings, name))
        if share - other >= _SHARE_WORTH_A_WARNING:
            _warned.add(vectors)
            examples = ", ".join(map(reprlib.repr, islice(dict.fromkeys(unknown), 3)))
            notice(
                f"Warning: {share:.0%} of the first texts' tokens are unknown, such as {examples}. "
                f"The tokenizer {name!r} would leave {other:.0%}. Give the texts as strings with "
                f"tokenizer={name!r}, or use --tokenizer {name} on the command line"
            )
            return
