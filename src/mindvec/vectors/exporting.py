"""Exports vectors in the formats that other tools load."""

from __future__ import annotations

import os
import re
from pathlib import Path

from mindvec.errors import InputError
from mindvec.installation import require_full_package
from mindvec.io import compression
from mindvec.io.files import user_path
from mindvec.io.writing import make_folder
from mindvec.progress import notice
from mindvec.vectors.formats.base import Format, formats
from mindvec.vectors.reordering import Vocabulary, reordered
from mindvec.vectors.word_vectors import WordVectors

# Any other suffix may be part of a plain name, as in `vectors.en` or `glove.6B.300d`.
_SUFFIX_OF_ANOTHER_FORMAT = re.compile(
    r"\.(kv|wv|wordvectors|model|gensim|ftz|magnitude|fifu|floret"  # word vectors
    r"|pkl|pickle|pck|p|joblib|dill|msgpack|npz|mat|rds|rda|rdata|h5|hdf5?|nc|zarr"  # arrays
    r"|pt|pth|t7|torch|keras|tf|tflite|tfrecords?|pb|pbtxt|onnx|safetensors|gguf|ggml"  # models
    r"|mlmodel|pdparams|mindrecord|air|om|ms|faiss|ann|annoy|hnsw|usearch|index|idx"
    r"|csv|tsv|tab|psv|xlsx?|ods|parquet|pq|feather|arrow|ipc|orc|avro|lance|dta|sav|arff"  # tables
    r"|db|sqlite3?|duckdb|sql|json|jsonl|ndjson|ya?ml|toml|xml|html?|md|pdf|docx?|py|ipynb"
    r"|png|jpe?g|svg|zip|tar|tgz|7z|rar|zst|zstd|lz4|lzma|gzip|br|snappy)"
)


def export(
    vectors: WordVectors,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    vocabulary: Vocabulary | None = None,
    padding: str | None = None,
    unknown: str | None = None,
    dtype: str | None = None,
) -> None:
    """Writes the vectors in a format: by default that of the path's suffix, or else text.

    With a `vocabulary`, the rows are its words in its order. `padding` and `unknown` name a row of
    zeros and a row with the mean vector. `dtype` is the number type of the mindvec format.
    """
    path = user_path(path)
    chosen = format_for(path, format, dtype)
    parts = parts_of(vectors)
    if any(option is not None for option in (vocabulary, padding, unknown)):
        words = vectors.words if vocabulary is None else vocabulary
        vectors = reordered(vectors, words, padding, unknown)
    if not len(vectors) * vectors.dimensions:
        raise InputError("there are no vectors to export")
    make_folder(path.parent)
    if dtype:
        vectors.save(path, dtype)
    else:
        chosen.write(vectors, path)
    kept = [part for part in parts_of(vectors) if part in chosen.keeps]
    if lost := ", ".join(f"the {part}" for part in parts if part not in kept):
        remedy = " without a vocabulary or added rows" if chosen.name == "mindvec" else ""
        notice(f"Note: {path} leaves out {lost}. A .mindvec file{remedy} holds the whole model")


def parts_of(vectors: WordVectors) -> list[str]:
    """Names what the model has besides its words and vectors."""
    has = {
        "subwords": vectors.unseen,
        "phrases": vectors.phrases and vectors.phrases.pairs,
        "tokenizer": vectors.tokenizer != "whitespace",
        "recommender": vectors.recommender,
        "pooling weights": vectors.pooling,
    }
    return [part for part in has if has[part]]


def _suffix_of(path: Path) -> str:
    is_compressed = path.suffix.lower() in compression.WRITERS
    return (path.with_suffix("") if is_compressed else path).suffix.lower()


def format_for(path: Path, name: str | None, dtype: str | None = None) -> Format:
    """Returns the format to write, and refuses a path that does not suit that format."""
    suffix = _suffix_of(path)
    by_suffix = next((own.name for own in formats().values() if own.suffix == suffix), None)
    is_guessed = not (name or by_suffix)
    name = name or by_suffix or "text"
    if not (chosen := formats().get(name)):
        raise InputError(f"format must be one of {', '.join(formats())}, not {name!r}")
    if (path.is_dir() and not chosen.is_folder) or (suffix == ".ckpt" and name != "ckpt"):
        raise InputError(f"--output must name the {name} file to write, not {path}")
    if is_guessed and not dtype and _SUFFIX_OF_ANOTHER_FORMAT.fullmatch(suffix):
        known = ", ".join(own.suffix for own in formats().values() if own.suffix)
        raise InputError(
            f"mindvec writes no {suffix} format, as the name {path} asks. End the name with one "
            f"of .txt, {known}, or give `export` a --format: {', '.join(formats())}"
        )
    if chosen.needs_mindspore:
        require_full_package(f"the {name} format")
    if path.suffix.lower() in compression.WRITERS and not chosen.can_compress:
        raise InputError(f"the {name} format cannot be compressed, as the name {path} asks")
    if dtype and name != "mindvec":
        raise InputError(f"only a .mindvec file has a choice of dtype, not the {name} format")
    return chosen
