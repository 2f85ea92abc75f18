"""The vectors that a command is asked about, and showing their words."""

from __future__ import annotations

import re
from pathlib import Path

from mindvec.errors import InputError
from mindvec.runs.run_folder import open_checkpoint
from mindvec.vectors.loading import load
from mindvec.vectors.word_vectors import WordVectors

_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def open_vectors(
    path: Path | None, checkpoint: Path | None, limit: int | None = None
) -> WordVectors:
    if path and checkpoint:
        raise InputError("give --vectors or --checkpoint_path, not both")
    if not checkpoint:
        return load(path or Path("output"), limit)
    return first_rows(open_checkpoint(checkpoint).vectors(), limit)


def first_rows(vectors: WordVectors, limit: int | None) -> WordVectors:
    return WordVectors(
        vectors.words[:limit],
        vectors.matrix[:limit],
        vectors.tokenizer,
        phrases=vectors.phrases,
        unseen=vectors.unseen,
    )


def shown(word: str) -> str:
    """With escapes for what a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], word)
