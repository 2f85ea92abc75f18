"""Vectors in the order of a user's own vocabulary, as an embedding layer needs them."""

from __future__ import annotations

import collections
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mindvec.errors import InputError
from mindvec.files import read_json, read_text
from mindvec.progress import notice
from mindvec.vectors.word_vectors import WordVectors

Vocabulary = Sequence[str] | Mapping[str, int]


def read_vocabulary(path: Path, errors: str = "strict") -> Vocabulary:
    """Reads a JSON list or object, or a word per line, perhaps with a tab and its count or id."""
    if ".json" in map(str.lower, path.suffixes):
        found = read_json(path)
        if not isinstance(found, list | dict):
            raise InputError(f"{path} must hold a list of words, or an object of words and ids")
        return found
    return _from_lines(read_text(path, errors=errors).rstrip("\n \t").split("\n"), path)


def _from_lines(lines: list[str], path: Path) -> list[str]:
    """Returns the words in id order. Refuses blank lines and headers, which would shift the ids."""
    rows = [[field.strip(" ") for field in f"{line}\t".split("\t")] for line in lines]
    words, numbers = [row[0] for row in rows], [row[1] for row in rows]
    if "" in words:
        raise InputError(f"{path}, line {words.index('') + 1}, is blank, which would shift the ids")
    is_number = [number.isdecimal() for number in numbers]
    if len(rows) > 2 and numbers[0] and not is_number[0] and all(is_number[1:]):
        raise InputError(f"{path}, line 1, looks like a header. Remove it")
    if len(rows) > 1 and all(re.search(r".[ ,;]\d+$", word) for word in words[1:]):
        raise InputError(f"{path} has a number after each word. Separate them with a tab")
    if set(numbers) == set(map(str, range(len(rows)))):  # ids, and not counts
        return [word for _, word in sorted(zip(map(int, numbers), words, strict=True))]
    return words


def reordered(
    vectors: WordVectors, vocabulary: Vocabulary, padding: str | None, unknown: str | None
) -> WordVectors:
    """Returns a row per vocabulary word. Missing words get `unknown`'s vector, or else the mean.

    `padding` gets zeros. `padding` and `unknown` are put first if the vocabulary lacks them.
    """
    listed = _in_order(vocabulary)
    special = [word for word in (padding, unknown) if word is not None]
    added = [word for word in special if word not in listed]
    words = added + listed
    if repeats := [word for word, count in collections.Counter(words).items() if count > 1]:
        raise InputError(f"the vocabulary has {repeats[0]!r} more than once")
    known = {w for w in words if w in vectors or (w not in special and vectors.has_vector(w))}
    rows = [row for row, word in enumerate(words) if word in known and word != padding]
    missing = [word for word in words if word not in known and word not in special]
    if not rows:
        raise InputError(f"no word of the vocabulary has a vector. It starts {listed[:3]}")

    has_unknown = unknown is not None and unknown in vectors
    fill = vectors[str(unknown)] if has_unknown else vectors.matrix.mean(axis=0, dtype=np.float64)
    matrix = np.tile(fill.astype(np.float32), (len(words), 1))
    matrix[rows] = vectors[[words[row] for row in rows]]
    if padding is not None:
        matrix[words.index(padding)] = 0
    total = len(rows) + len(missing)
    rest = f". The rest, such as {missing[0]!r}, share one vector" if missing else ""
    notice(f"Coverage: {len(rows):,} of {total:,} words ({len(rows) / total:.1%}){rest}")
    if added:
        notice(f"Put {' and '.join(map(repr, added))} first, so the other ids rise by {len(added)}")
    return WordVectors(words, matrix, vectors.tokenizer)


def _in_order(vocabulary: Vocabulary) -> list[str]:
    words = list(vocabulary)
    if isinstance(vocabulary, str) or not all(isinstance(word, str) for word in words):
        raise InputError("a vocabulary must be a list of strings, or a mapping of them to ids")
    if not isinstance(vocabulary, Mapping):
        return words
    by_id = {id_: word for word, id_ in vocabulary.items() if isinstance(id_, int | np.integer)}
    if sorted(by_id) != list(range(len(words))):
        raise InputError(f"vocabulary ids must be the integers 0 to {len(words) - 1}, each once")
    return [by_id[id_] for id_ in range(len(words))]
