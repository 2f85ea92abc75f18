"""Opens the vectors that a command's arguments name."""

from __future__ import annotations

from pathlib import Path

from mindvec.errors import InputError
from mindvec.runs.run_folder import open_checkpoint
from mindvec.vectors.loading import load
from mindvec.vectors.word_vectors import WordVectors


def open_vectors(
    path: Path | None, checkpoint: Path | None, limit: int | None = None
) -> WordVectors:
    if path and checkpoint:
        raise InputError("give --vectors or --checkpoint_path, not both")
    if not checkpoint:
        return load(path or Path("output"), limit)
    return first_rows(open_checkpoint(checkpoint).vectors(), limit)


def first_rows(vectors: WordVectors, limit: int | None) -> WordVectors:
    words, matrix = vectors.words[:limit], vectors.matrix[:limit]
    phrases, unseen = vectors.phrases, vectors.unseen
    return WordVectors(words, matrix, vectors.tokenizer, phrases=phrases, unseen=unseen)
