"""Vectors of whole texts, from the vectors of their words."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.kernels.layout import Floats
from mindvec.search.exact import unit_rows
from mindvec.text.numbered_texts import NumberedTexts, weight_of_repeats
from mindvec.vectors.text_tokens import TokenizerChoice, read_texts

if TYPE_CHECKING:
    from mindvec.vectors.word_vectors import WordVectors

Weights = Literal["equal", "frequency", "trained"]

UNKNOWN_WEIGHT = 0.6
"""A larger weight helps the similarity of sentences, and a smaller one helps classifiers."""

_HALF_WEIGHT_FREQUENCY = 1e-3
_MIN_SHRINKAGE = 0.25  # of the variances toward their mean. It helps classifiers with few labels
_PRIOR_TEXTS = 3  # imagined texts in random directions, which join every fit
_TOKENS_IN_CACHE = 2048


def text_vectors(
    vectors: WordVectors,
    texts: Iterable[Any],
    *,
    weights: Weights | None = None,
    unknown_weight: float | None = None,
    whiten: bool = False,
    tokenizer: TokenizerChoice = None,
) -> Floats:
    """Returns for each text or token list the mean of its words' unit vectors, or zeros.

    With `weights="frequency"`, frequent words count for less. With `unknown_weight`, a word that
    has no vector gets a random one from its spelling, so that two texts which share a rare name are
    alike. `whiten` is fitted on these texts, so the rows of two calls cannot be compared; a
    `TextEncoder` keeps its whitening. `tokenizer` is a name, or a function from a text to tokens.

    A model that was trained on pairs has the weights "trained" by default. It then pools as
    training did, with an `unknown_weight` of 1, and returns unit vectors.
    """
    weights = weights or ("trained" if vectors.pooling else "equal")
    if weights not in ("equal", "frequency", "trained"):
        raise InputError(f"weights must be 'equal', 'frequency' or 'trained', not {weights!r}")
    if unknown_weight is None:
        unknown_weight = float(weights == "trained")
    if not 0 <= unknown_weight < math.inf:
        raise InputError(f"unknown_weight must be a number from 0 up, not {unknown_weight!r}")
    tokens = read_texts(vectors, texts, tokenizer)
    if weights == "trained":
        rows = _pooled(vectors, tokens, unknown_weight)
    else:
        rows = _means(vectors, tokens, weights, unknown_weight)
    return Whitening.fit(rows).apply(rows) if whiten else rows


def _pooled(vectors: WordVectors, tokens: NumberedTexts, unknown_weight: float) -> Floats:
    """An unknown word has a random vector from its spelling, plus the direction of any subwords."""
    if not (pooling := vectors.pooling):
        raise InputError("weights 'trained' needs a model that was trained on pairs")
    rows = vectors.rows_of(tokens.words)
    factors = np.append(pooling.weights, np.float32(0))[rows]
    table = np.array(vectors.table[np.maximum(rows, 0)], np.float32) * factors[:, None]
    unknown = [tokens.words[at] for at in np.flatnonzero(factors == 0)]
    guesses = _hashed_rows(unknown, vectors.dimensions)
    if vectors.unseen:
        composed = map(vectors.unseen.vector, unknown)
        for guess, vector in zip(guesses, composed, strict=True):
            guess += 0 if vector is None else unit_rows(vector[None])[0]
    table[factors == 0] = unit_rows(guesses) * np.float32(pooling.unknown * unknown_weight)
    terms, counts = tokens.terms()
    return unit_rows(_sums(table, terms, weight_of_repeats(counts)))


def _means(
    vectors: WordVectors, tokens: NumberedTexts, weights: Weights, unknown_weight: float
) -> Floats:
    is_known = np.fromiter(map(vectors.has_vector, tokens.words), bool, len(tokens.words))
    known = unit_rows(vectors[[tokens.words[at] for at in np.flatnonzero(is_known)]])
    table = np.zeros((len(is_known), known.shape[1]), np.float32)
    table[is_known] = known
    if unknown_weight:
        unknown = [tokens.words[at] for at in np.flatnonzero(~is_known)]
        table[~is_known] = _hashed_rows(unknown, table.shape[1])
    word_weights = np.where(is_known, 1, unknown_weight).astype(np.float32)
    if weights == "frequency":
        word_weights *= _frequency_weights(vectors, tokens.words)
    table *= word_weights[:, None]

    totals = _sums(np.column_stack([word_weights, is_known]), tokens)
    means = _sums(table, tokens)
    means /= np.where(totals[:, 1] > 0, totals[:, 0], np.inf)[:, None]
    return means


class Whitening(NamedTuple):
    """Centers the directions of text vectors, and evens out their variance (Su et al., 2021)."""

    mean: Floats
    matrix: Floats

    @classmethod
    def fit(cls, rows: Floats) -> Whitening:
        """The mean and the covariance are shrunk, so even one text gives a safe whitening."""
        unit = unit_rows(rows[rows.any(axis=1)])
        count, size = unit.shape
        mean = (unit.sum(axis=0, dtype=np.float64) / (count + _PRIOR_TEXTS)).astype(np.float32)
        unit -= mean
        scatter = unit.T @ unit + np.eye(size) * _PRIOR_TEXTS / size
        variances, axes = np.linalg.eigh(scatter / (count + _PRIOR_TEXTS))
        shrinkage = _MIN_SHRINKAGE + (1 - _MIN_SHRINKAGE) * size / (size + count)
        variances += shrinkage * (variances.mean() - variances)
        # Rotating back (ZCA) makes the result independent of the signs that eigh chose.
        return cls(mean, ((axes / np.sqrt(variances)) @ axes.T).astype(np.float32))

    def apply(self, rows: Floats) -> Floats:
        """A row of zeros stays zero."""
        centered = unit_rows(rows)
        centered -= self.mean
        centered[~rows.any(axis=1)] = 0
        return centered @ self.matrix


def _frequency_weights(vectors: WordVectors, words: Sequence[str]) -> Floats:
    """Returns a / (a + frequency), the smooth inverse frequency of Arora et al. (2017).

    Without counts, Zipf's law gives a frequency from the row number. A word with no row counts as
    the rarest word.
    """
    rows = np.array([vectors.index(word) if word in vectors else -1 for word in words], np.int64)
    if vectors.counts is not None and vectors.counts.any() and not _are_ranks(vectors.counts):
        counts = np.where(rows < 0, vectors.counts.min(), vectors.counts[rows])
        frequencies = counts / vectors.counts.sum()
    else:
        size = max(len(vectors), 1)
        frequencies = 1 / ((rows % size + 2.5) * math.log(1 + size / 2))  # these sum to about 1
    return np.asarray(_HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + frequencies), np.float32)


def _are_ranks(counts: NDArray[np.int64]) -> bool:
    """gensim, and exports for fastText, fill in unknown counts with numbers that fall by 1."""
    return len(counts) > 10 and bool((np.diff(counts) == -1).all())


def _hashed_rows(words: Sequence[str], size: int) -> Floats:
    """Returns unit vectors of random signs, which depend only on each word's spelling."""
    length = math.ceil(size / 8)
    encoded = (word.encode(errors="surrogatepass") for word in words)
    digests = b"".join(hashlib.shake_128(word).digest(length) for word in encoded)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8).reshape(-1, length), axis=1, count=size)
    return np.array([-1, 1], np.float32)[bits] / np.float32(math.sqrt(size))


def _sums(table: NDArray[Any], tokens: NumberedTexts, weights: Floats | None = None) -> Floats:
    """Sums each text's rows, times any weights. Texts of one length are summed as one array."""
    sums = np.zeros((len(tokens.lengths), table.shape[1]), np.float32)
    starts, order = tokens.starts, np.argsort(tokens.lengths)
    lengths, firsts = np.unique(tokens.lengths[order], return_index=True)
    for length, texts in zip(lengths, np.split(order, firsts)[1:], strict=True):
        at_once = 1 + _TOKENS_IN_CACHE // max(length, 1)
        for first in range(0, len(texts), at_once):
            some = texts[first : first + at_once]
            places = np.arange(length)[:, None] + starts[some]
            rows = table[tokens.ids[places]]
            if weights is None:
                sums[some] = rows.sum(axis=0)
            else:
                sums[some] = np.einsum("pt,ptd->td", weights[places], rows)
    return sums
