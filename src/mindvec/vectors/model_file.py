"""NAME.mindvec: the whole model in one safetensors file, whose tables are mapped on loading."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mindvec.data.seen import storage
from mindvec.data.seen.fingerprints import TrainingData
from mindvec.errors import InputError
from mindvec.io import compression
from mindvec.io.crc import crc32
from mindvec.io.files import user_path
from mindvec.io.json_arrays import as_json, from_json
from mindvec.io.tensor_file import Arrays, is_tensor_file, reading_tensors, write_tensors
from mindvec.io.writing import make_folder
from mindvec.progress import notice
from mindvec.recommend.storage import from_stored as recommender_from_stored
from mindvec.search.scaled_rows import ScaledRows, Table, quantized, row_chunks, top_of
from mindvec.text.phrases import Phrases
from mindvec.vectors.pooling import Pooling
from mindvec.vectors.unseen_words import UnseenWords

if TYPE_CHECKING:
    from mindvec.vectors.word_vectors import WordVectors

MODEL_VERSION = 2  # which differs from version 1 only in its recommender and its pooling
DTYPES = "float32", "float16", "int8"

# These are stored in the chosen dtype.
_TABLES = "vectors", "subwords.rows", "recommender.inputs", "recommender.outputs"
_SUFFIXES_OF_OTHER_FORMATS = ".txt", ".vec", ".bin", ".npy", ".kv", ".ftz"


def save(vectors: WordVectors, path: str | os.PathLike[str], dtype: str = "float32") -> None:
    """Writes the whole model as one file, which `mindvec.load` opens.

    With `dtype` float16 or int8, the tables take a half or a quarter of the space, in memory too.
    """
    write_model(vectors, user_path(path), dtype)
    if (suffix := user_path(path).suffix.lower()) in _SUFFIXES_OF_OTHER_FORMATS:
        notice(
            f"Warning: {path} is a mindvec model, whatever its suffix {suffix} suggests. "
            "`mindvec.export` writes the formats of other tools"
        )


def write_model(
    vectors: WordVectors, path: Path, dtype: str = "float32", further: Arrays | None = None
) -> None:
    """`further` arrays are stored beside the model's own, and `read_model` leaves them out."""
    dtype = getattr(dtype, "__name__", dtype)  # such as np.float16
    if dtype not in DTYPES:
        raise InputError(f"dtype must be one of {', '.join(DTYPES)}, not {dtype!r}")
    if path.is_dir() or path.suffix.lower() in (".ckpt", *compression.WRITERS):
        raise InputError(f"name an uncompressed file to write, such as model.mindvec, not {path}")
    arrays = _stored(vectors) | (further or {})
    try:
        _check_sizes(vectors.words, arrays)
    except ValueError as error:
        raise InputError(f"cannot save the model: {error}") from None
    for name in arrays.keys() & _TABLES:
        _require_finite(arrays[name], name)
        if dtype != "float32":
            rounded = quantized(arrays[name], dtype)
            arrays[name], arrays[f"{name}.scales"] = rounded.values, rounded.scales
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    # Version 1 of the format requires a checksum of each whole array.
    checksums = {name: crc32(array.data) for name, array in sorted(arrays.items())}
    make_folder(path.parent)
    version = MODEL_VERSION if vectors.recommender or vectors.pooling else 1
    write_tensors(path, "model", version, {"checksums": checksums}, arrays)


def read_model(path: Path, limit: int | None = None) -> dict[str, Any]:
    """Returns the arguments of WordVectors."""
    with reading_tensors(path, "model", MODEL_VERSION, checks_lazily=True) as (_, stored):
        arrays: dict[str, Any] = dict(stored)
        for name in _TABLES:
            if name in stored and stored[name].dtype != np.float32:
                arrays[name] = ScaledRows(stored[name], arrays.pop(f"{name}.scales"))
        words, description = from_json(arrays["words"]), from_json(arrays["description"])
        _check_sizes(words, arrays)
        model = {
            "words": words[:limit],
            "matrix": top_of(arrays["vectors"], limit),
            "tokenizer": description["tokenizer"],
            "counts": arrays["counts"][:limit] if "counts" in arrays else None,
        }
        if "phrases" in description:
            pairs, scores, counts = description["phrases"]
            model["phrases"] = Phrases(list(map(tuple, pairs)), scores, counts)
        if "subwords" in description:
            model["unseen"] = UnseenWords.from_stored(*_part("subwords", description, arrays))
        if "recommender" in description:
            model["recommender"] = recommender_from_stored(
                *_part("recommender", description, arrays)
            )
        if "pooling" in description:
            pooling = Pooling.from_stored(*_part("pooling", description, arrays))
            model["pooling"] = pooling.of_rows(slice(limit))
        if "sketch" in description:
            stored_sketch = _part("sketch", description, arrays)
            model["read_sketch"] = partial(storage.from_stored, *stored_sketch)
        return model


def sketch_in(path: Path) -> TrainingData | None:
    """Returns the sketch of the training data, if `path` is a model file that has one."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if not is_tensor_file(file.read(16)):
            return None
    with reading_tensors(path, "model", MODEL_VERSION, checks_lazily=True) as (_, arrays):
        description = from_json(arrays["description"])
        if "sketch" not in description:
            return None
        return storage.from_stored(*_part("sketch", description, arrays))


def _stored(vectors: WordVectors) -> dict[str, Any]:
    """Returns the arrays by name. The names of a part's arrays start with the part's own name."""
    description: dict[str, Any] = {"tokenizer": vectors.tokenizer}
    arrays: dict[str, Any] = {"words": as_json(vectors.words), "vectors": vectors.table}
    if vectors.counts is not None:
        arrays["counts"] = np.asarray(vectors.counts, np.int64)
    if phrases := vectors.phrases:
        description["phrases"] = phrases.pairs, phrases.scores, phrases.counts
    sketch = vectors.read_sketch and vectors.read_sketch()
    parts = {
        "sketch": sketch and storage.to_stored(sketch),
        "subwords": vectors.unseen and vectors.unseen.to_stored(),
        "pooling": vectors.pooling and vectors.pooling.to_stored(),
        "recommender": vectors.recommender and vectors.recommender.stored(),
    }
    for name, part in parts.items():
        if part:
            description[name] = part[0]
            arrays |= {f"{name}.{key}": array for key, array in part[1].items()}
    return arrays | {"description": as_json(description)}


def _part(name: str, description: dict[str, Any], arrays: dict[str, Any]) -> tuple[Any, Any]:
    return description[name], storage.arrays_of_part(name, arrays)


def _check_sizes(words: list[str], arrays: dict[str, Any]) -> None:
    if not isinstance(words, list) or set(map(type, words)) - {str}:
        raise ValueError("its words are not all text")
    rows, dimensions = arrays["vectors"].shape
    if not rows * dimensions:
        raise ValueError("it has no vectors")
    for name in arrays.keys() & {"vectors", "counts", "pooling.weights"}:
        if len(arrays[name]) != len(words):
            raise ValueError(f"it has {len(words):,} words, but {len(arrays[name]):,} {name}")
    for name in arrays.keys() & _TABLES:
        table = arrays[name]
        has_scales = not isinstance(table, ScaledRows) or table.scales.shape == (len(table),)
        is_short = name.startswith("recommender.") and len(table) < rows
        if table.shape[1:] != (dimensions,) or is_short or not has_scales:
            raise ValueError(f"the size of {name!r} does not suit its vectors")


def _require_finite(table: Table, name: str) -> None:
    for chunk in row_chunks(table):
        if not (is_finite := np.isfinite(table[chunk]).all(axis=1)).all():
            row = chunk.start + is_finite.argmin() + 1
            raise InputError(f"cannot save the model: row {row} of {name!r} is not all finite")
