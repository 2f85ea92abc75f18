"""Exports vectors as a MindSpore checkpoint that `nn.Embedding` loads."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from mindvec.errors import InputError
from mindvec.vectors.formats.base import Format
from mindvec.vectors.formats.npy import publishing_with_words
from mindvec.vectors.formats.rows import require_finite
from mindvec.vectors.word_vectors import WordVectors

PARAMETER = "embedding_table"  # nn.Embedding's name for its rows


def write_ckpt_vectors(vectors: WordVectors, path: Path) -> None:
    if path.suffix != ".ckpt":
        raise InputError(
            f"MindSpore loads a checkpoint only if its name ends in .ckpt, unlike {path}"
        )
    if re.fullmatch(r"skipgram-\d{10}", path.stem):
        raise InputError(f"{path} is named as a run's own checkpoints are. Choose another name")
    require_finite(vectors, path)
    from mindvec.data.ckpt_file import write_arrays  # imports MindSpore

    with publishing_with_words(path, vectors.words, "ckpt") as draft:
        write_arrays(draft, {PARAMETER: np.asarray(vectors.matrix, np.float32)})


FORMAT = Format("ckpt", "vectors.ckpt", write_ckpt_vectors, suffix=".ckpt", needs_mindspore=True)
