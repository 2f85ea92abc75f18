"""Makes two runs comparable. Each run has its own axes, so one is rotated onto the other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mindvec.errors import InputError
from mindvec.progress import notice
from mindvec.search.exact import unit_rows
from mindvec.vectors.word_vectors import Neighbours, WordVectors

DEFAULT_ANCHORS = 10_000


class Alignment(NamedTuple):
    vectors: WordVectors  # rotated, which keeps their cosines with each other
    moved: Neighbours  # each anchor with the cosine between its two vectors, the lowest first


def align(
    vectors: WordVectors, reference: WordVectors, anchors: int = DEFAULT_ANCHORS
) -> Alignment:
    """Applies the orthogonal map that best fits the most frequent words that both sets share.

    Rare words are left out, because they move between any two runs.
    """
    dimensions, wanted = vectors.dimensions, reference.dimensions
    if dimensions != wanted:
        raise InputError(f"cannot align vectors of {dimensions} dimensions with those of {wanted}")
    shared = [word for word in reference if word in vectors]
    ranks = [max(vectors.index(word), reference.index(word)) for word in shared]
    shared = [shared[at] for at in np.argsort(ranks, kind="stable")[: max(anchors, 0)]]
    if not shared:
        raise InputError("the two sets of vectors have no word in common to align by")
    if len(shared) < 2 * dimensions:
        notice(
            f"Warning: {len(shared)} shared words are few for {dimensions} dimensions, so the "
            "alignment will hide real movement"
        )
    own, target = unit_rows(vectors[shared]), unit_rows(reference[shared])
    left, _, right = np.linalg.svd(own.T.astype(np.float64) @ target)  # orthogonal Procrustes
    rotation = (left @ right).astype(np.float32)
    cosines = np.einsum("wd,wd->w", own @ rotation, target)
    moved = [(shared[at], float(cosines[at])) for at in np.argsort(cosines, kind="stable")]
    matrix, unseen = vectors.matrix @ rotation, vectors.unseen and vectors.unseen.rotated(rotation)
    rotated = WordVectors(
        vectors.words,
        matrix,
        vectors.tokenizer,
        phrases=vectors.phrases,
        unseen=unseen,
        pooling=vectors.pooling,
        counts=vectors.counts,
        read_sketch=vectors.read_sketch,
    )
    return Alignment(rotated, moved)
