"""Gathers the page's data, and puts it into page.html with the style and the scripts."""

from __future__ import annotations

import importlib.resources
import json
import shlex
from datetime import datetime
from pathlib import Path
from string import Template

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from mindvec.errors import InputError
from mindvec.evaluation.report.labels import short_labels
from mindvec.evaluation.report.run import describe_run
from mindvec.evaluation.report.searched import Searched
from mindvec.evaluation.report.wording import counted, described_kind
from mindvec.kernels.layout import Floats
from mindvec.recommend.recommender import Recommender
from mindvec.search.exact import unit_rows
from mindvec.settings.config import Config
from mindvec.settings.run_ids import run_settings
from mindvec.vectors.loading import run_folder_of, vector_file_of

_MAPPED_WORDS = 700
_SCRIPTS = (
    *("page", "run", "vectors", "questions", "spelling"),
    *("labels", "map", "gestures", "answers", "search"),
)


def report_page(source: Path, limit: int | None = None, *, encoding_errors: str = "strict") -> str:
    """Returns the HTML page for a run or a vector file. The page searches `limit` words."""
    folder = run_folder_of(source)
    config = run_settings(folder) if folder else None
    if folder and config and not vector_file_of(source).exists():
        raise _no_vectors(folder, vector_file_of(source))
    searched = Searched.read(source, limit, encoding_errors)
    words, matrix, total, loaded = searched
    has_items = isinstance(loaded.recommender, Recommender) or bool(config and config.recommender)
    kind = described_kind(config, has_items)
    size = counted(total, kind.noun) if total else f"Over {counted(len(words), kind.noun)}"
    data = {
        "title": source.resolve().name,
        "provenance": _provenance(config),
        "noun": kind.noun,
        "hasWords": kind.has_words,
        "words": words,
        "total": total,
        "lookup": searched.lookup_rules(),
        "shortLabels": short_labels(words),
        "dimensions": loaded.dimensions,
        "map": _map_coordinates(unit_rows(matrix[:_MAPPED_WORDS])).tolist(),
        "vocabulary": ["Vectors", size, counted(loaded.dimensions, "dimension")],
        "run": describe_run(folder, config, kind, searched),
    }
    parts = importlib.resources.files("mindvec.evaluation.report")
    return Template((parts / "page.html").read_text("utf-8")).substitute(
        style=(parts / "page.css").read_text("utf-8"),
        script="\n".join((parts / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
        # With "<" escaped in the data, no word can end its script element or open another.
        data=json.dumps(data).replace("<", "\\u003c"),
        rows="\n".join(f"<template>{part}</template>" for part in searched.base64_parts()),
        noun=kind.noun,
    )


def _no_vectors(folder: Path, file: Path) -> InputError:
    """A run writes its metrics last, so a run that has them did finish."""
    if (folder / "metrics.json").exists():
        return InputError(f"the run in {folder} has finished, but its {file} is missing")
    settings, root = (shlex.quote(str(path)) for path in (folder / "config.yaml", folder))
    return InputError(
        f"the run in {folder} has not finished, so it has no vectors to report on. If it was "
        f"interrupted, finish it with `mindvec train --config {settings} --output_dir {root} "
        "--resume`"
    )


def _provenance(config: Config | None) -> str:
    """Tells one run's page from the page of another run in the same folder."""
    written = f"This page was written on {datetime.now().astimezone():%Y-%m-%d at %H:%M %Z}."
    run_id = config.record.run_id if config else None
    return f"The run's id is {run_id}. {written}" if run_id else written


def _map_coordinates(unit: Floats) -> np.typing.NDArray[np.float64]:
    """Returns the words' t-SNE coordinates, scaled to the unit square."""
    if len(unit) < 2:
        return np.full((len(unit), 2), 0.5)
    layout = TSNE(perplexity=min(12, len(unit) / 3), metric="cosine", init="random", random_state=0)
    with threadpool_limits(1):  # on a busy machine, t-SNE's threads mostly wait for each other
        places = layout.fit_transform(unit).astype(np.float64)
    places -= places.min(axis=0)
    return np.asarray(np.round(places / np.maximum(places.max(axis=0), 1e-9), 4))
