"""`mindvec query`: neighbours and analogies, from the arguments or at a prompt."""

from __future__ import annotations

import contextlib
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

from mindvec.cli.opening import open_vectors, source_and_words
from mindvec.errors import InputError
from mindvec.progress import notice, shown
from mindvec.vectors.word_vectors import UnknownWordError, WordVectors


class Question(NamedTuple):
    text: str
    positive: list[str]
    negative: list[str]


def query(arguments: Namespace) -> None:
    source, words = source_and_words(arguments, bool(arguments.analogy))
    vectors = open_vectors(source, arguments, arguments.limit)
    questions = _questions(words, vectors)
    if arguments.analogy:
        a, b, c = arguments.analogy
        questions.append(Question(f"{b} - {a} + {c}", [b, c], [a]))
    if questions:
        print(_answers(questions, vectors, arguments.topn))
        return
    for line in _lines():
        try:
            if questions := _questions([line], vectors):
                print(_answers(questions, vectors, arguments.topn), flush=True)
        except InputError as error:
            notice(str(error))


def _lines() -> Iterator[str]:
    prompt = ""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 - gives the prompt editing and a history

        notice("Type words, or a sum such as: king - man + woman. Ctrl-D ends.")
        prompt = "> "
    with contextlib.suppress(EOFError):
        while True:
            yield input(prompt).rstrip("\r")


def _questions(parts: list[str], vectors: WordVectors) -> list[Question]:
    """Parses a question per word, or one for a sum. An argument in the vocabulary is not split."""
    if all(part in vectors for part in parts):
        return [Question(word, [word], []) for word in parts]
    tokens = [token for part in parts for token in ([part] if part in vectors else part.split())]
    words, signs = tokens[::2], ["+", *tokens[1::2]]
    if len(words) == len(signs) > 1 and set(signs) <= {"+", "-"}:
        signed = list(zip(words, signs, strict=True))
        positive, negative = ([w for w, s in signed if s == sign] for sign in "+-")
        return [Question(" ".join(tokens), positive, negative)]
    return [Question(word, [word], []) for word in tokens]


def _answers(questions: list[Question], vectors: WordVectors, topn: int) -> str:
    lines = []
    for question in questions:
        try:
            found = vectors.most_similar(question.positive, question.negative, topn)
        except UnknownWordError as error:
            raise InputError(str(error)) from None
        listed = ", ".join(f"{word} {cosine:.2f}" for word, cosine in found)
        if topn and not found:
            if all(vectors[word].any() for word in question.positive if word in vectors):
                listed = "no neighbours, as no other word has a trained vector to compare with"
            else:
                listed = "no neighbours, as its vector is zeros"
        lines.append(shown(f"{question.text}: {listed}"))
    return "\n".join(lines)
