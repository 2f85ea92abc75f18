"""Opens vectors, wherever they are kept."""

from __future__ import annotations

import os

from mindvec.errors import InputError
from mindvec.files import user_path
from mindvec.vectors.text_format import read_text_vectors
from mindvec.vectors.word_vectors import WordVectors


def load(path: str | os.PathLike[str]) -> WordVectors:
    """Reads a run folder, or a word2vec, GloVe or fastText text file, plain or compressed."""
    path = user_path(path)
    if path.suffix == ".ckpt":
        raise InputError(f"{path} is a checkpoint. `mindvec export` makes a vector file of it")
    return read_text_vectors(path / "vectors.txt" if path.is_dir() else path)
