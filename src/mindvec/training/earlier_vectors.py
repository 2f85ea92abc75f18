"""Reads what `pre_trained` and `teacher` name, and matches its rows to a text's words."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.kernels.layout import Floats
from mindvec.progress import notice
from mindvec.text.vocabulary import Vocabulary
from mindvec.training.run_folder import newest_checkpoint
from mindvec.vectors.loading import load
from mindvec.vectors.rows import require_finite
from mindvec.vectors.search import unit_rows
from mindvec.vectors.word_vectors import WordVectors


@dataclass(frozen=True)
class Earlier:
    path: Path
    vectors: WordVectors
    offset: Floats | None = None  # of a checkpoint: its input rows less its vectors
    output_table: Floats | None = None  # of a checkpoint, if it was trained by the same loss

    def rows_of(self, vocabulary: Vocabulary) -> NDArray[np.int64]:
        """-1 for a word that has no vector here."""
        vectors = self.vectors
        rows = np.array([vectors.index(w) if w in vectors else -1 for w in vocabulary.words])
        if (rows < 0).all():
            raise InputError(
                f"{self.path} has no word of the text. It starts with {vectors.words[:3]}, and the "
                f"text's commonest are {vocabulary.words[:3]}. Check their case and the tokenizer"
            )
        share = vocabulary.counts[rows >= 0].sum() / vocabulary.counts.sum()
        notice(
            f"{self.path} has {(rows >= 0).sum():,} of the text's {len(rows):,} words "
            f"({share:.0%} of its tokens)"
        )
        return rows

    def as_teacher(self, vocabulary: Vocabulary) -> Floats:
        rows = self.rows_of(vocabulary)
        return unit_rows(self.vectors.matrix[rows]) * (rows >= 0)[:, None]


def read_pre_trained(path: Path, loss: str, center: bool) -> Earlier:
    """Of a run folder it takes the newest checkpoint, if one is left."""
    newest = newest_checkpoint(path) if path.is_dir() else None
    if path.suffix != ".ckpt" and not newest:
        return Earlier(path, _without_spaced_words(_finite_vectors(path), path))
    from mindvec.training.checkpoints import Checkpoint

    checkpoint = Checkpoint.load(newest or path)
    center = center and checkpoint.config.center_vectors
    outputs = checkpoint.arrays["output_table"] if checkpoint.config.loss == loss else None
    return Earlier(path, checkpoint.vectors(center=center), checkpoint.offset(center), outputs)


def read_teacher(path: Path) -> Earlier:
    if path.suffix != ".ckpt":
        return Earlier(path, _finite_vectors(path))
    from mindvec.training.checkpoints import Checkpoint

    return Earlier(path, Checkpoint.load(path).vectors())


def _finite_vectors(path: Path) -> WordVectors:
    vectors = load(path)
    require_finite(vectors, path)
    return vectors


def _without_spaced_words(vectors: WordVectors, path: Path) -> WordVectors:
    """No text has such a token, and vectors.txt could not hold it."""
    kept = [row for row, word in enumerate(vectors.words) if word.split() == [word]]
    if len(kept) == len(vectors):
        return vectors
    example = next(word for word in vectors.words if word.split() != [word])
    notice(
        f"Warning: left out {len(vectors) - len(kept):,} word(s) of {path} that hold whitespace, "
        f"such as {example!r}"
    )
    return WordVectors([vectors.words[row] for row in kept], vectors.matrix[kept])
