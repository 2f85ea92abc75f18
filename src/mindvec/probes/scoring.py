"""Scores vectors, and random vectors as a baseline, with the same head on the same folds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mindvec.errors import InputError
from mindvec.evaluation.result import Score
from mindvec.kernels.layout import Floats, Ids
from mindvec.probes.examples import Examples
from mindvec.probes.head import IGNORED, Fitter
from mindvec.vectors.word_vectors import WordVectors

METRICS = {
    "classification": "accuracy",
    "multilabel": "micro_f1",
    "regression": "r2",
    "tagging": "accuracy",
}

_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # once this many texts are scored, the remaining folds are skipped
_LONGEST_TUNED_TEXT, _LONGEST_SENTENCE = 256, 64


class _Data(NamedTuple):
    table: Floats  # a row of zeros, and then the vectors of the words in the data
    tokens: list[list[int]]  # rows of that table
    labels: Floats
    groups: NDArray[np.int64]  # equal for copies of one text, and for the parts of one sentence
    known_share: float


def score_probe(vectors: WordVectors, examples: Examples, l2sp: float | None) -> dict[str, Any]:
    """Scores a head on the vectors, which are tuned with strength `l2sp`, or frozen without it."""
    ms.set_context(mode=ms.GRAPH_MODE)
    data = _look_up(vectors, examples)
    random = np.random.default_rng(0).normal(0, data.table[1:].std(), data.table.shape)
    ours, baseline = _scores(data, [data.table, random.astype(np.float32)], examples, l2sp)
    return {
        "file": str(examples.path),
        "name": examples.path.name,
        "kind": examples.kind,
        "metric": METRICS[examples.kind],
        **ours,
        "l2sp": l2sp,
        "known_tokens": data.known_share,
        "baseline": baseline,
    }


def _scores(
    data: _Data, tables: list[Floats], examples: Examples, l2sp: float | None
) -> Iterator[dict[str, Any]]:
    kind, fitter = examples.kind, None
    places = np.random.default_rng(0).permutation(data.groups.max() + 1)[data.groups] % _FOLDS
    folds = range(min(_FOLDS, -(-_ENOUGH_HELD_OUT * _FOLDS // len(places))))
    for table in tables:
        ids, table, features = _inputs(data.tokens, table, kind == "tagging", l2sp is not None)
        fitter = fitter or Fitter(table, kind, len(examples.classes) or 1, l2sp)
        outputs, labels = [], []
        for is_held in (places == fold for fold in folds):
            sample = features[~is_held] if kind != "tagging" else table[1:]
            fitter.fit(table, ids[~is_held], data.labels[~is_held], sample)
            outputs.append(fitter.predict(ids[is_held]))
            labels.append(data.labels[is_held])
        held = np.concatenate(outputs), np.concatenate(labels)
        total, count = (value.item() for value in fitter.loss(*map(ms.Tensor, held)))
        everything = sum(map(len, examples.labels)) if kind == "tagging" else len(places)
        yield asdict(_score(kind, *held, everything)) | {"loss": total / count}


def _score(kind: str, outputs: Floats, labels: Floats, total: int) -> Score:
    if kind == "regression":
        spread = float(labels.var())
        share = 1 - float(np.square(outputs - labels).mean()) / spread if spread else None
        return Score(share, len(labels), total)
    if kind == "multilabel":
        guesses = outputs > 0
        both = float(guesses.sum() + labels.sum())
        return Score(2 * float(labels[guesses].sum()) / both if both else None, len(labels), total)
    classes = labels.reshape(-1)
    right = int((outputs.argmax(axis=1) == classes).sum())
    return Score.of_share(right, int((classes != IGNORED).sum()), total)


def _inputs(
    tokens: list[list[int]], table: Floats, is_tagging: bool, is_tuned: bool
) -> tuple[Ids, Floats, Floats]:
    """Returns the head's ids and table, and the texts' means. A frozen table holds the means."""
    sizes = np.array(list(map(len, tokens)))
    shares = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
    flat = np.fromiter((row for text in tokens for row in text), np.int32)
    means = (
        csr_array((shares, flat, np.append(0, sizes.cumsum())), (len(tokens), len(table))) @ table
    )
    if not is_tagging and not is_tuned:
        own_rows = np.arange(1, len(tokens) + 1, dtype=np.int32) * (sizes > 0)
        return own_rows[:, None], np.pad(means, [(1, 0), (0, 0)]), means
    ids = np.zeros((len(tokens), min(sizes.max(), _LONGEST_TUNED_TEXT)), np.int32)
    for row, text in zip(ids, tokens, strict=True):
        row[: len(text)] = text[: len(row)]
    return ids, table, means


def _look_up(vectors: WordVectors, examples: Examples) -> _Data:
    """Finds each token's vector. A token that has no vector is also tried in lower case."""
    is_tagging = examples.kind == "tagging"
    texts = [list(text) if is_tagging else vectors.tokenize(text) for text in examples.texts]
    spellings = {
        token: found
        for token in sorted({token for text in texts for token in text})
        if (found := next(filter(vectors.has_vector, (token, token.lower())), None))
    }
    if not spellings:
        raise InputError(f"no token of {examples.path} has a vector. Check --text_field")
    rows = {word: row for row, word in enumerate(dict.fromkeys(spellings.values()), 1)}
    table = np.pad(vectors[list(rows)], [(1, 0), (0, 0)])
    tokens = [[rows.get(spellings.get(token, ""), 0) for token in text] for text in texts]
    known_share = sum(map(np.count_nonzero, tokens)) / sum(map(len, tokens))
    firsts: dict[tuple[str, ...], int] = {}
    groups = np.array([firsts.setdefault(tuple(text), len(firsts)) for text in examples.texts])
    if not is_tagging:
        known = [[row for row in text if row] for text in tokens]
        return _Data(table, known, np.array(examples.labels), groups, known_share)

    width = min(max(map(len, tokens)), _LONGEST_SENTENCE)
    parts = [
        (at, slice(first, first + width))
        for at, text in enumerate(tokens)
        for first in range(0, len(text), width)
    ]
    labels = np.full((len(parts), width), IGNORED, np.float32)
    for row, (at, part) in zip(labels, parts, strict=True):
        row[: len(tokens[at][part])] = examples.labels[at][part]
    cut = [tokens[at][part] for at, part in parts]
    return _Data(table, cut, labels, groups[[at for at, _ in parts]], known_share)
