"""Tokenizers. Each separates a text's tokens with ASCII whitespace, and keeps its lines."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable, Container, Iterable
from typing import Any

from mindvec.errors import InputError

Tokenizer = Callable[[str], str]

CLAUSE_ENDS = ",;!?\u3001\u3002\uff0c\uff1b\uff01\uff1f"
"""No tokenizer but `whitespace` lets a token span one of these characters."""

# The kernel splits at ASCII whitespace. These are the other characters at which str.split() does.
_WIDE_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")

# jieba would cut a word into letters wherever they are neither ASCII nor Chinese.
_FOREIGN_WORD = re.compile(r"(?<![A-Za-z])([A-Za-z]*[^\W\0-\x7f\u3400-\u9fff][^\W\u3400-\u9fff]*)")


@functools.cache
def tokenizer_named(name: str) -> Tokenizer:
    makers = {"whitespace": lambda: _whitespace, "words": _words, "jieba": _jieba}
    if name not in makers:
        raise InputError(f"tokenizer must be one of {', '.join(makers)}, not {name!r}")
    return makers[name]()


def split_as_trained(name: str, text: str, vocabulary: Container[str]) -> str:
    """Tokenizes a text for lookup in a stored vocabulary.

    Some stored vocabularies have a combining dot in the lower case of the Turkish dotted capital I.
    """
    tokenize = tokenizer_named(name)
    if name != "words" or not ("\u0130" in text or "\u0307" in text):
        return tokenize(text)
    return re.sub(
        r"(?<!\S)\S*\u0307\S*",
        lambda word: word[0] if word[0] in vocabulary else tokenize(word[0]).rstrip(),
        _words_with_dots()(text).decode(),
    )


def tokens_as_trained(name: str, tokens: Iterable[str], vocabulary: Container[str]) -> list[str]:
    """Respells the unknown tokens of a list for lookup, as the `words` tokenizer does."""
    if name != "words":
        return list(tokens)
    parts = (t if t in vocabulary else split_as_trained(name, t, vocabulary) for t in tokens)
    return " ".join(parts).split()


@functools.cache
def _words_with_dots() -> Callable[[str], bytes]:
    from mindvec.text.words import WordSplitter

    return WordSplitter(keeps_dot=True)


def _whitespace(text: str) -> str:
    return text if text.isascii() else _WIDE_SPACE.sub(" ", text)


@functools.cache
def encoding_tokenizer_named(name: str) -> Callable[[str], bytes]:
    """Like `tokenizer_named`, but the tokenizer returns UTF-8, which the token counter needs."""
    if name == "words":
        from mindvec.text.words import WordSplitter

        return WordSplitter()
    tokenize = tokenizer_named(name)
    return lambda text: tokenize(text).encode()


def _words() -> Tokenizer:
    split = encoding_tokenizer_named("words")
    return lambda text: split(text).decode()


def _jieba() -> Tokenizer:
    """Tokens are jieba's segments, without punctuation."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its own use of pkg_resources
            import jieba
    except ImportError:
        raise InputError("tokenizer jieba is not installed. Run `pip install jieba`") from None
    segmenter: Any = jieba.Tokenizer()
    # By default jieba loads its dictionary from a cache in the temporary folder, which anyone
    # may have written.
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    is_wanted = re.compile(r"[\w\n]").search

    def tokenize(text: str) -> str:
        parts = enumerate(_FOREIGN_WORD.split(text))
        segments = (s for at, part in parts for s in ([part] if at % 2 else segmenter.cut(part)))
        return " ".join(filter(is_wanted, segments)) + " "

    return tokenize
