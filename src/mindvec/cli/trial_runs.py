"""Short runs through the whole loop, on text with planted topics, for `mindvec check`."""

from __future__ import annotations

import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mindvec.backends.findings import Finding
from mindvec.runs.checkpoints import Checkpoint
from mindvec.settings.config import Config
from mindvec.training import job
from mindvec.vectors.formats.text import write_text_vectors
from mindvec.vectors.word_vectors import WordVectors

_TOPICS, _WORDS_PER_TOPIC, _LINES, _LENGTH, _DIMENSIONS = 4, 8, 250, 9, 32

# A window of 1 fixes the number of pairs.
_SETTINGS = {"emb_size": _DIMENSIONS, "window_size": 1, "sample": 0, "train_epoch": 3}
_SETTINGS["keep_checkpoint_max"] = 4  # so that every epoch gets a checkpoint
_PAIR_SETTINGS: dict[str, Any] = {"query_field": "1", "keep_checkpoint_max": 4}

_EARLIER = "earlier.txt"
_FEATURES: dict[str, dict[str, Any]] = {
    "optimizer adam": {"optimizer": "adam", "lr": 0.02},
    "label_smoothing": {"label_smoothing": 0.1},
    "pre_trained": {"pre_trained": _EARLIER},
    "l2sp": {"pre_trained": _EARLIER, "l2sp": 1},
    "freeze": {"pre_trained": _EARLIER, "freeze": True},
    "teacher": {"teacher": _EARLIER},
}

PLAIN = "model skipgram", "loss negative_sampling", "optimizer sgd"
"""The features of a run with default settings."""


def trial_run(config: Config, feature: str, title: str) -> Iterator[Finding]:
    """Trains with one declared feature. Then each word's nearest word must be of its topic."""
    generator = np.random.default_rng(0)
    topics = np.arange(_TOPICS).repeat(_WORDS_PER_TOPIC)
    words = np.array([generator.bytes(3).hex() for _ in topics])  # their spelling tells nothing
    firsts = _WORDS_PER_TOPIC * generator.integers(_TOPICS, size=(_LINES, 1))
    lines = words[firsts + generator.integers(_WORDS_PER_TOPIC, size=(_LINES, _LENGTH))].tolist()
    # The host fits any new words before a run starts. So where earlier vectors may move, all words
    # have one, which is random. Otherwise a quarter of the words have their topic's.
    if feature in ("pre_trained", "l2sp"):
        known, rows = words, generator.normal(0, 0.1, (len(words), _DIMENSIONS))
    else:
        known, rows = words[::4], np.eye(_DIMENSIONS)[topics[::4]]
    earlier = WordVectors(known.tolist(), rows.astype(np.float32))

    name, _, value = feature.partition(" ")
    settings = _SETTINGS | _FEATURES.get(feature, {name: value or True})
    corpus: Any = lines
    if feature == "pairs":  # each line's first word finds its others
        pairs = [(line[0], " ".join(line[1:3])) for line in lines]
        corpus, settings = None, _PAIR_SETTINGS | {"pairs": pairs}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        write_text_vectors(earlier, Path(folder, _EARLIER))
        settings = {n: Path(folder, v) if v == _EARLIER else v for n, v in settings.items()}
        vectors = job.train(corpus, config, output_dir=Path(folder, "run"), **settings)
        epochs = json.loads(Path(folder, "run", "metrics.json").read_text())["epochs"]
        first, *_, last = map(Checkpoint.load, sorted(Path(folder).glob("run/checkpoints/*.ckpt")))

    trained = vectors[words.tolist()]
    unit = trained / np.linalg.norm(trained, axis=1, keepdims=True)
    cosines = unit @ unit.T - 2 * np.eye(len(unit))
    misplaced = float(np.mean(topics[cosines.argmax(axis=1)] != topics))
    yield Finding(f"{title} with {feature}", misplaced, 0.1, "share of words in a wrong topic")
    if feature == "freeze":
        is_still = np.abs(last.inputs - first.inputs).max(axis=1) < 1e-5
        wrong = float(np.mean(is_still != np.isin(last.vocabulary.words, known)))
        yield Finding(
            f"{title}'s frozen words", wrong, 0, "share that wrongly moved or stood still"
        )
    if feature == PLAIN[0]:
        pairs = np.array([epoch["pairs"] for epoch in epochs]) / (2 * _LINES * (_LENGTH - 1))
        yield Finding(f"{title}'s count of pairs", float(np.abs(pairs - 1).max()))
