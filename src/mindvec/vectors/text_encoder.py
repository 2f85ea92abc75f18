"""TextEncoder: texts to vectors, as a scikit-learn transformer where that is installed."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.io.files import user_path
from mindvec.kernels.layout import Floats
from mindvec.vectors.loading import load, vector_file_of
from mindvec.vectors.sentences import UNKNOWN_WEIGHT, Weights, Whitening, text_vectors
from mindvec.vectors.text_tokens import TokenizerChoice
from mindvec.vectors.word_vectors import WordVectors

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.exceptions import NotFittedError

    _BASES: tuple[type, ...] = TransformerMixin, BaseEstimator
except ModuleNotFoundError:  # in the lookup package
    _BASES, NotFittedError = (), InputError


class TextEncoder(*_BASES):  # type: ignore[misc]
    """Encodes each text as a weighted sum of its words' vectors.

    `vectors` is a `WordVectors`, or a path for `mindvec.load`. The other arguments are those of
    `text_vectors`. By default, a model that was trained on pairs pools as training did. Other
    vectors get the weights "frequency", and are whitened as `fit` has learned; a text with no known
    word then gives zeros.
    """

    def __init__(
        self,
        vectors: WordVectors | str | os.PathLike[str],
        *,
        weights: Weights | None = None,
        unknown_weight: float | None = None,
        whiten: bool | None = None,
        tokenizer: TokenizerChoice = None,
    ) -> None:
        self.vectors, self.weights, self.unknown_weight = vectors, weights, unknown_weight
        self.whiten, self.tokenizer = whiten, tokenizer

    def fit(self, X: Iterable[Any], y: object = None) -> TextEncoder:
        """Opens the word vectors, and learns any whitening from the texts `X`."""
        self._fit(X)
        return self

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Floats:
        """Fits and transforms in one pass over the texts, so they may come from a generator."""
        return self._whitened(self._fit(X))

    def transform(self, X: Iterable[Any]) -> Floats:
        """Returns a float32 matrix with a row for each text or token list."""
        self._require_fitted()
        return self._whitened(self._means(self.vectors_, X))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Returns a name for each column of the result, as scikit-learn asks."""
        self._require_fitted()
        return np.array([f"textencoder{column}" for column in range(self.n_features_out_)], object)

    def __sklearn_clone__(self) -> TextEncoder:
        """Clones share the word vectors, which scikit-learn would copy for every fit."""
        without_vectors = copy.copy(self)
        without_vectors.vectors = ""
        clone: TextEncoder = BaseEstimator.__sklearn_clone__(without_vectors)
        clone.vectors = self.vectors
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _fit(self, texts: Iterable[Any]) -> Floats:
        vectors = _opened(self.vectors)
        means = self._means(vectors, texts)
        if not len(means):
            raise InputError("TextEncoder needs at least one text to be fitted on")
        self.vectors_, self.n_features_out_ = vectors, means.shape[1]
        whiten = not self._pools(vectors) if self.whiten is None else self.whiten
        self.whitening_ = Whitening.fit(means) if whiten else None
        return means

    def _require_fitted(self) -> None:
        if not hasattr(self, "vectors_"):
            raise NotFittedError("this TextEncoder is not fitted yet. Call `fit` first")

    def _pools(self, vectors: WordVectors) -> bool:
        return self.weights == "trained" or bool(vectors.pooling and not self.weights)

    def _means(self, vectors: WordVectors, texts: Iterable[Any]) -> Floats:
        weights, unknown = self.weights, self.unknown_weight
        if not self._pools(vectors):
            weights, unknown = (
                weights or "frequency",
                UNKNOWN_WEIGHT if unknown is None else unknown,
            )
        return text_vectors(
            vectors, texts, weights=weights, unknown_weight=unknown, tokenizer=self.tokenizer
        )

    def _whitened(self, means: Floats) -> Floats:
        return self.whitening_.apply(means) if self.whitening_ else means


def _opened(vectors: object) -> WordVectors:
    if isinstance(vectors, WordVectors):
        return vectors
    if hasattr(vectors, "to_mindvec"):  # mindvec.compat's KeyedVectors
        return _opened(vectors.to_mindvec())
    if not isinstance(vectors, str | os.PathLike):
        raise InputError(f"vectors must be WordVectors or a path, not {type(vectors).__name__}")
    path = user_path(vectors).absolute()
    if not (file := vector_file_of(path)).is_file():
        return load(path)
    status = file.stat()
    return _load_once(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=1)
def _load_once(path: Path, version: tuple[int, ...]) -> WordVectors:
    """Loads vectors again only if their file has changed, since a grid search fits many clones."""
    return load(path)
