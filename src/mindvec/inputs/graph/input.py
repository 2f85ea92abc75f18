"""A graph as a kind of input. benchmarks/graphs.py measures its defaults."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.errors import InputError
from mindvec.inputs.base import Input, Preparation
from mindvec.inputs.graph.fingerprints import edge_fingerprints, recovered_edges
from mindvec.inputs.graph.graph import Graph
from mindvec.inputs.graph.reading import read_graph
from mindvec.inputs.graph.smoothing import edge_arrays
from mindvec.inputs.graph.traps import without_traps
from mindvec.inputs.graph.walks import Walks
from mindvec.inputs.preparing import folder_of_stream, prepare_stream
from mindvec.io.files import read_text
from mindvec.io.tensor_file import Arrays
from mindvec.progress import notice
from mindvec.settings.choices import Choices
from mindvec.settings.declarations import Settings
from mindvec.settings.facts import Facts
from mindvec.settings.run_spec import RunSpec
from mindvec.text.keys import has_spaces, underscored

# Fresh walks teach more than a second epoch of the same ones. A small graph can afford many.
_TOKENS_WANTED, _FEWEST_WALKS, _MOST_WALKS = 16_000_000, 10, 100
_MOST_SHORT_WALKS = 100_000  # the limit of walks_per_node

_DEFAULTS = {
    "train_epoch": 1,
    "sample": 0.0,  # subsampling would skip the hubs, which are neighbours like any other
    "center_vectors": True,  # centering harms only the sentence vectors of a small text corpus
}
_RATE, _NARROW_WINDOW = 0.025, 5


class GraphInput(Input):
    setting, argument, from_python = "edges", "edges", "the graph given from Python"
    title, noun, unit = "the graph", "node", "steps of random walks"
    eval_advice = "Give node labels with --node_labels, or held-out edges with --heldout_edges"

    @classmethod
    def settings_implied_by(cls, given: Any) -> dict[str, Any]:
        return {"directed": given.is_directed()} if hasattr(given, "is_directed") else {}

    @classmethod
    def choose_defaults(cls, choices: Choices, facts: Facts) -> None:
        choices.require("min_count", 1, "every node gets a vector")
        for name, value in _DEFAULTS.items():
            choices.default(name, value, "the input is a graph")
        choices.propose("lr", _RATE, "the default for a graph's walks")
        # Walks visit most nodes only thousands of times, so rounding needs no subsampling.
        choices.propose("fixed_point", True, "fixed point is faster, and the settings allow it")
        if choices["window_size"] <= _NARROW_WINDOW:
            because = "a graph with a narrow window has time for more negative samples"
            choices.default("neg_sample_num", 10, because)
        if choices["pre_trained"]:
            choices.require("neighbour_weight", 0.0, "the run starts from pre-trained vectors")
        if nodes := facts.vocabulary_size:
            because, length = f"the graph has {nodes:,} nodes", choices["walk_length"]
            mean = facts.mean_line_length or length
            because += f", and a walk ends after about {mean:.1f} of them" * (mean < length)
            walks = round(_full_walks_per_node(nodes, length) * length / mean)
            choices.default("walks_per_node", min(walks, _MOST_SHORT_WALKS), because)

    def _open(self, spec: Settings, source: Any) -> None:
        graph = read_graph(source, spec, self.folders.folders)
        # A run that version 0.1 stored resumes with what it had: `_` for the spaces in its keys,
        # self-loops, and no more walks where they end early.
        stored = self.folders.vocabulary
        may_have_stored_keys = spec.resume and has_spaces(graph.nodes) and stored.is_file()
        if may_have_stored_keys and " " not in read_text(stored):
            graph = replace(graph, nodes=list(map(underscored, graph.nodes)))
        full_walks = _full_walks_per_node(len(graph), spec.walk_length)
        per_node = spec.walks_per_node or full_walks
        if spec.resume and self._were_trained_on(_walks(graph, spec, per_node)):
            # With this mean length, `choose_defaults` chooses the stored run's `per_node` again.
            self.graph, self._mean_length = graph, spec.walk_length * full_walks / per_node
        else:  # a step from a node to itself teaches nothing, and a heavy one traps the walk
            self.graph = without_traps(graph.without_self_loops())
            self._mean_length = _walks(self.graph, spec, 1).mean_length
        if not len(self.graph.neighbours):
            raise InputError("no edge of the graph joins two different nodes")

    def with_own_facts(self, facts: Facts) -> Facts:
        return replace(facts, vocabulary_size=len(self.graph), mean_line_length=self._mean_length)

    def prepare(self, job: Preparation) -> PreparedCorpus:
        spec = job.spec
        assert spec.walks_per_node, "it is chosen once the graph's size is known"
        job.check_size(len(self.graph))
        self._describe()
        walks = _walks(self.graph, spec, spec.walks_per_node)
        data = prepare_stream(walks, walks.fingerprint, self.folders.records)
        notice(
            f"Took {spec.walks_per_node:,} walks of up to {spec.walk_length:,} nodes from each node"
        )
        return data

    def fingerprints(self, corpus: PreparedCorpus) -> Fingerprints:
        graph = self.graph
        return edge_fingerprints(graph.nodes, graph.degrees.astype(np.int32), graph.neighbours)

    @classmethod
    def recovered_fingerprints(
        cls, corpus: PreparedCorpus | None, checkpoint: Callable[[], tuple[list[str], Arrays]]
    ) -> Fingerprints | None:
        return recovered_edges(corpus, *checkpoint())

    def checkpoint_arrays(self, spec: RunSpec, words: Sequence[str]) -> dict[str, NDArray[Any]]:
        return edge_arrays(self.graph, words) if spec.neighbour_weight else {}

    def _were_trained_on(self, walks: Walks) -> bool:
        """Tells whether the stored run trained on these walks.

        If its prepared data is gone, the counts of visits in its vocabulary identify the walks.
        """
        if folder_of_stream(walks.fingerprint, self.folders.records).exists():
            return True
        stored = self.folders.vocabulary
        return stored.is_file() and read_text(stored).startswith(walks.vocabulary.tsv)

    def _describe(self) -> None:
        graph = self.graph
        edges = len(graph.neighbours) // (1 if graph.is_directed else 2)
        kind = "directed" if graph.is_directed else "undirected"
        kind = kind if graph.weights is None else f"weighted, {kind}"
        notice(f"Read {len(graph):,} nodes and {edges:,} edges ({kind})")
        dead_ends = np.flatnonzero(graph.degrees == 0)
        if alone := np.count_nonzero(~np.isin(dead_ends, graph.neighbours)):
            notice(f"{alone:,} node(s) have no edge to another node, so their vectors are zeros")


def _full_walks_per_node(nodes: int, length: int) -> int:
    return min(max(round(_TOKENS_WANTED / (nodes * length)), _FEWEST_WALKS), _MOST_WALKS)


def _walks(graph: Graph, spec: Settings, per_node: int) -> Walks:
    how = spec.walk_length, per_node, spec.walk_p, spec.walk_q, spec.seed
    return Walks(graph, *how, spec.threads or 1)
