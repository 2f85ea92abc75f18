"""Builds the link model of a finished run on a graph."""

from __future__ import annotations

import numpy as np

from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.seen.storage import read_training_data
from mindvec.recommend.edges import Edges
from mindvec.recommend.links import LinkModel, sides_of
from mindvec.recommend.sparse_rows import Places
from mindvec.recommend.storage import checksum_of
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.run_folder import RunFolder
from mindvec.search.exact import unit_rows
from mindvec.search.scaled_rows import zero_rows
from mindvec.settings.run_spec import RunSpec
from mindvec.training.recommending import has_output_rows
from mindvec.vectors.word_vectors import WordVectors


def build_link_model(spec: RunSpec, trained: Checkpoint, vectors: WordVectors) -> LinkModel:
    """The model has the edges of this run, and those of the runs that it builds on."""
    data = read_training_data(RunFolder(spec).training_data, spec.run_id)
    assert data, "the run stored it before training, and then freed the graph"
    return link_model_of(data.runs, trained, vectors)


def link_model_of(runs: list[Fingerprints], trained: Checkpoint, vectors: WordVectors) -> LinkModel:
    is_directed = trained.config.directed
    # An earlier graph may have been directed, so its edges are also taken in reverse.
    ways = [(run, False) for run in runs if len(run.nodes)]
    ways += [(run, True) for run, _ in ways[1:] if not is_directed]
    keys = np.concatenate([_edge_keys(run, vectors, is_turned) for run, is_turned in ways])
    edges = Edges.of(keys, len(vectors), is_directed)

    tables = [trained.inputs, trained.arrays["output_table"]]
    tables = tables if has_output_rows(trained) else [unit_rows(vectors.matrix)] * 2
    if (is_zero := zero_rows(vectors.table)).any():  # an untrained node scores as an average one
        tables = [np.where(is_zero[:, None], table.mean(axis=0), table) for table in tables]
    sides = sides_of(vectors.words, edges)
    return LinkModel(tables[0], tables[1], edges, sides, checksum_of(vectors.words))


def _edge_keys(run: Fingerprints, vectors: WordVectors, is_turned: bool) -> Places:
    rows = vectors.rows_of(run.node_names)
    sources, targets = (rows.repeat(run.degrees), rows[run.neighbours])[:: -1 if is_turned else 1]
    keys = np.multiply(sources, len(vectors), dtype=np.int64)
    keys += targets
    is_kept = (sources >= 0) & (targets >= 0) & (sources != targets)
    return np.asarray(keys if is_kept.all() else keys[is_kept])
