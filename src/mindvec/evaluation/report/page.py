"""Gathers the page's data, and puts it into page.html with the style and the script."""

from __future__ import annotations

import base64
import importlib.resources
import json
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from sklearn.manifold import TSNE

from mindvec.errors import InputError
from mindvec.files import read_json
from mindvec.kernels.layout import Floats
from mindvec.vectors.loading import load, run_folder_of
from mindvec.vectors.search import unit_rows

_MAPPED_WORDS = 700
_SUMMARY = "{raw_words:,} words in {train_seconds:.1f} s, with the {engine} engine on {device}."


def report_page(source: Path, searched_words: int) -> str:
    vectors = load(source, searched_words)
    unit = unit_rows(vectors.matrix)
    # Rounding each value to a byte moves a cosine by about 0.001.
    largest = np.abs(unit).max(axis=1, keepdims=True)
    rounded = np.rint(127 * unit / np.where(largest > 0, largest, 1)).astype(np.int8)
    data = {
        "title": source.resolve().name,
        "words": vectors.words,
        "dimensions": unit.shape[1],
        "vectors": base64.b64encode(rounded.tobytes()).decode(),
        "map": _map_coordinates(unit[:_MAPPED_WORDS]).tolist(),
        "run": _run(source),
    }
    parts = importlib.resources.files("mindvec.evaluation.report")
    html, style, script = (
        (parts / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    # With "<" escaped in the data, no word can end its script element or open another.
    return Template(html).substitute(
        style=style, script=script, data=json.dumps(data).replace("<", "\\u003c")
    )


def _map_coordinates(unit: Floats) -> np.typing.NDArray[np.float64]:
    """Returns the words' t-SNE coordinates, scaled to the unit square."""
    if len(unit) < 2:
        return np.full((len(unit), 2), 0.5)
    layout = TSNE(perplexity=min(12, len(unit) / 3), metric="cosine", init="random", random_state=0)
    places = layout.fit_transform(unit).astype(np.float64)
    places -= places.min(axis=0)
    return np.asarray(np.round(places / np.maximum(places.max(axis=0), 1e-9), 4))


def _run(source: Path) -> dict[str, Any] | None:
    """Returns the run's metrics.json as a summary sentence and as series over the epochs."""
    folder = run_folder_of(source)
    if not folder or not (path := folder / "metrics.json").exists():
        return None
    try:
        metrics = read_json(path)
        epochs, scores = metrics["epochs"], dict[str, list[list[float]]]()
        for epoch in epochs:
            for result in epoch.get("scores", []):
                scores.setdefault(result["name"], []).append([epoch["epoch"], result["score"]])
        curve = metrics.get("curve") or epochs
        return {
            "summary": _SUMMARY.format(**metrics),
            "epochs": len(epochs),
            "charts": {
                "Loss per pair": {"": [[p["epoch"], p["loss"]] for p in curve]},
                "Learning rate": {"": [[p["epoch"], p.get("rate")] for p in curve]},
                "Scores": scores,
            },
        }
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} does not hold a run's metrics ({error!r})") from None
