"""`save` and `load` without pickles: a model file that `mindvec.load` opens, with further arrays.

`compat.description` is JSON with the keys' own types, their attributes and a model's arguments.
`compat.outputs` is a model's output table, and `compat.locks` is its `vectors_lockf`.
`compat.word_rows` is FastText's `vectors_vocab`. Its buckets are the model file's own subwords.
"""

from __future__ import annotations

import warnings
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.compat.sentences import FileName
from mindvec.errors import InputError
from mindvec.io.files import user_path
from mindvec.io.json_arrays import as_json, from_json
from mindvec.io.tensor_file import Arrays, is_tensor_file, reading_tensors
from mindvec.kernels.layout import Floats
from mindvec.vectors.exporting import parts_of
from mindvec.vectors.fasttext_buckets import BucketRows
from mindvec.vectors.loading import load, vector_file_of
from mindvec.vectors.model_file import MODEL_VERSION, write_model
from mindvec.vectors.unseen_words import UnseenWords
from mindvec.vectors.word_vectors import WordVectors

_DESCRIPTION, _OUTPUTS = "compat.description", "compat.outputs"
_LOCKS, _WORD_ROWS = "compat.locks", "compat.word_rows"


class Subwords(NamedTuple):
    """The tables of which a FastText's vectors are means."""

    min_n: int
    max_n: int
    word_rows: Floats
    bucket_rows: Floats


class Stored(NamedTuple):
    keys: list[Any]
    vectors: NDArray[Any]
    attributes: dict[str, NDArray[Any]]
    subwords: Subwords | None = None
    model: dict[str, Any] | None = None
    outputs: Floats | None = None
    locks: Floats | None = None

    @property
    def kind(self) -> str:
        return ("subword " if self.subwords else "") + ("model" if self.model else "vectors")


class NoModelError(InputError, AttributeError):
    """A file holds only vectors. gensim raises AttributeError for that."""


class Storable:
    """Replaces gensim's `save` and `load`. A subclass names the `Stored.kind` that it holds."""

    _kind: ClassVar[str]
    _class_of_kind: ClassVar[dict[str, type[Storable]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:  # a program's own subclass names none
            cls._kind, cls._class_of_kind[kind] = kind, cls

    def stored(self) -> Stored:
        raise NotImplementedError

    @classmethod
    def from_stored(cls, stored: Stored) -> Any:
        raise NotImplementedError

    def save(self, fname_or_handle: FileName, *args: object, **kwargs: object) -> None:
        """Writes one model file at a path. gensim's further arguments concern its pickles."""
        _write(fname_or_handle, self.stored())

    @classmethod
    def load(cls, fname: FileName, mmap: str | None = None) -> Any:
        """As in gensim, the file decides the class. It is always mapped, and is never changed."""
        stored = _read(fname)
        if cls._kind.endswith("model") and not stored.model:
            raise NoModelError(f"{fname} holds vectors, but no model. Use KeyedVectors.load")
        owner = cls if stored.kind == cls._kind else cls._class_of_kind[stored.kind]
        return owner.from_stored(stored)


def as_word_vectors(stored: Stored) -> WordVectors:
    vectors = WordVectors(
        map(str, stored.keys), stored.vectors, counts=stored.attributes.get("count")
    )
    if subwords := stored.subwords:
        buckets = BucketRows(subwords.bucket_rows, range(subwords.min_n or 1, subwords.max_n + 1))
        if buckets.lengths and len(buckets.rows):
            vectors.unseen = UnseenWords(lambda: buckets)
    return vectors


def _write(name: FileName, stored: Stored) -> None:
    vectors, subwords = as_word_vectors(stored), stored.subwords
    attributes = {name: values for name, values in stored.attributes.items() if name != "count"}
    description = {
        "keys": None if vectors.words == stored.keys else list(map(_plain, stored.keys)),
        "attributes": {name: values.tolist() for name, values in attributes.items()},
        "model": stored.model and {name: _plain(value) for name, value in stored.model.items()},
        "ngram_lengths": subwords and _plain((subwords.min_n, subwords.max_n)),
    }
    tables = {
        _OUTPUTS: stored.outputs,
        _LOCKS: stored.locks,
        _WORD_ROWS: subwords.word_rows if subwords else None,
    }
    further: Arrays = {n: np.asarray(t, np.float32) for n, t in tables.items() if t is not None}
    write_model(vectors, user_path(name), further=further | {_DESCRIPTION: as_json(description)})


def _read(name: FileName) -> Stored:
    """Also reads any other file that `mindvec.load` does, and refuses a pickle as it does."""
    path = user_path(name)
    with vector_file_of(path).open("rb") as file:
        has_tensors = is_tensor_file(file.read(16))
    vectors = load(path)
    counts = {} if vectors.counts is None else {"count": vectors.counts}
    stored = Stored(vectors.words, vectors.matrix, counts)
    if has_tensors:
        with reading_tensors(path, "model", MODEL_VERSION) as (_, arrays):
            if _DESCRIPTION in arrays:
                return _described(stored, arrays)
    if parts := ", ".join(parts_of(vectors)):
        warnings.warn(
            f"KeyedVectors leaves out these parts of {path}: {parts}. mindvec.load keeps them",
            stacklevel=3,
        )
    return stored


def _described(plain: Stored, arrays: Arrays) -> Stored:
    description = from_json(arrays[_DESCRIPTION])
    keys = list(map(_hashable, description["keys"] or plain.keys))
    attributes = {
        name: np.array(values, object if str in map(type, values) else None)
        for name, values in description["attributes"].items()
    }
    subwords = None
    if lengths := description.get("ngram_lengths"):
        bucket_rows = arrays.get("subwords.rows", plain.vectors[:0])
        subwords = Subwords(lengths[0], lengths[1], arrays[_WORD_ROWS], bucket_rows)
    outputs = arrays[_OUTPUTS] if description["model"] else None
    shapes = {arrays[name].shape for name in arrays.keys() & {"vectors", _OUTPUTS, _WORD_ROWS}}
    sizes = {len(plain.keys), len(keys), *map(len, attributes.values())}
    if len(shapes) > 1 or len(sizes) > 1:
        raise ValueError("the sizes of its parts do not agree")
    attributes, model = plain.attributes | attributes, description["model"]
    return Stored(keys, plain.vectors, attributes, subwords, model, outputs, arrays.get(_LOCKS))


def _plain(value: Any) -> Any:
    """Returns a key or an argument as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if not isinstance(value, str | int | float | None):
        raise InputError(f"cannot save {value!r}: a key must be text, a number or a tuple of them")
    return value


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
