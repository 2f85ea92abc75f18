"""Vectors of whole texts, from the vectors of their words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mindvec.kernels.layout import Floats
from mindvec.vectors.search import unit_rows

if TYPE_CHECKING:
    from mindvec.vectors.word_vectors import WordVectors


def text_vectors(vectors: WordVectors, texts: Iterable[str | Sequence[str]]) -> Floats:
    """Returns for each text or token list the mean of its words' unit vectors, or zeros."""
    if isinstance(texts, str):
        raise ValueError("text_vectors takes a list of texts. For one, give [text]")
    means = []
    for text in texts:
        known = list(filter(vectors.has_vector, vectors.tokenize(text)))
        means.append(unit_rows(vectors[known]).sum(axis=0) / max(len(known), 1))
    return np.array(means, np.float32).reshape(-1, vectors.matrix.shape[1])
