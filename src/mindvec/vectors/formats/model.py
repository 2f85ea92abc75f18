"""NAME.mindvec, the whole model. vectors/model_file.py has its layout."""

from __future__ import annotations

from pathlib import Path

from mindvec.errors import InputError
from mindvec.io.files import opened
from mindvec.io.tensor_file import is_tensor_file
from mindvec.vectors.formats.base import Format
from mindvec.vectors.model_file import read_model
from mindvec.vectors.word_vectors import WordVectors


def _is_model(start: bytes, path: Path) -> bool:
    if is_tensor_file(start):
        return True
    if path.suffix == ".mindvec" and (b"\0" in start[:8] or len(start) < 8):
        raise InputError(f"cannot read the model in {path}: the start of the file is damaged")
    return False


def _read(path: Path, limit: int | None, errors: str) -> WordVectors:
    with opened(path) as (file, raw):
        if file is not raw:
            raise InputError(f"{path} is a compressed model, which cannot be mapped. Unpack it")
    vectors = WordVectors(**read_model(path, limit))
    vectors.index(vectors.words[0])  # builds the dictionary, which a first request would await
    return vectors


FORMAT = Format(
    "mindvec",
    "model.mindvec",
    WordVectors.save,
    suffix=".mindvec",
    read=_read,
    is_own=_is_model,
    rank=0,  # it may start with any byte
    keeps=("subwords", "phrases", "tokenizer", "recommender", "pooling weights"),
)
