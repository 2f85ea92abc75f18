"""Gives a link model to a graph's vectors that come without one, from their run's checkpoint."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mindvec.errors import InputError
from mindvec.installation import has_full_package
from mindvec.progress import notice
from mindvec.runs.run_folder import newest_checkpoint
from mindvec.runs.training_data import run_of, training_data_of
from mindvec.settings.run_ids import run_settings
from mindvec.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from mindvec.inputs.graph.graph import Graph


def recover_link_model(vectors: WordVectors, source: Path, training: Graph | None = None) -> None:
    """A run of version 0.1 stored no link model, and nor does a checkpoint.

    `training` serves if neither the run's checkpoint nor its walks show the edges.
    """
    if vectors.recommender or not has_full_package() or not (path := _graph_checkpoint(source)):
        return
    from mindvec.inputs.graph.fingerprints import edge_fingerprints, graph_of
    from mindvec.runs.checkpoints import Checkpoint  # imports MindSpore
    from mindvec.training.link_models import link_model_of

    try:
        trained = Checkpoint.load(path)
    except InputError as error:
        notice(f"Warning: no link model can be built: {error}")
        return
    config, shape = trained.config, trained.inputs.shape
    if not config.edges or (trained.vocabulary.words, shape) != (
        vectors.words,
        vectors.table.shape,
    ):
        return
    if graph := graph_of(training_data_of(source).runs, config.directed) or training:
        edges = edge_fingerprints(graph.nodes, graph.degrees.astype(np.int32), graph.neighbours)
        vectors.recommender = link_model_of([edges], trained, vectors)


def _graph_checkpoint(source: Path) -> Path | None:
    """Returns the checkpoint of the vectors, unless their run is known to be of no graph."""
    folder, run_id = run_of(source)
    config = run_settings(folder) if folder else None
    is_own = config and run_id == config.record.run_id
    if config and is_own and not config.edges:
        return None
    if source.suffix == ".ckpt":
        return source
    if source.is_dir():
        return newest_checkpoint(source)
    return newest_checkpoint(folder) if folder and is_own else None
