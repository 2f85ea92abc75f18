"""A graph's edges as a run's fingerprints, and back."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.fingerprints import Fingerprints, stream_of
from mindvec.inputs.graph.graph import Graph
from mindvec.inputs.graph.smoothing import DEGREES, NEIGHBOURS
from mindvec.io.tensor_file import Arrays
from mindvec.kernels.layout import NO_WORD, Ids


def edge_fingerprints(nodes: Sequence[str], degrees: Ids, neighbours: Ids) -> Fingerprints:
    listed = np.frombuffer("\n".join(nodes).encode(errors="surrogatepass"), np.uint8)
    return Fingerprints(nodes=listed, degrees=degrees, neighbours=neighbours)


def recovered_edges(
    walks: PreparedCorpus | None, words: list[str], checkpoint: Arrays
) -> Fingerprints | None:
    """Returns the edges that a checkpoint holds, or else those that the prepared walks took."""
    if DEGREES in checkpoint:
        return edge_fingerprints(words, checkpoint[DEGREES], checkpoint[NEIGHBOURS])
    return _walked_edges(walks) if walks else None


def _walked_edges(walks: PreparedCorpus) -> Fingerprints:
    nodes, codes, last = walks.vocabulary.words, [], NO_WORD
    for chunk in stream_of(walks):
        ids = np.append(last, chunk).astype(np.int64)
        is_step, last = (ids[:-1] != NO_WORD) & (ids[1:] != NO_WORD), int(ids[-1])
        codes.append(np.unique((ids[:-1] * len(nodes) + ids[1:])[is_step]))
    sources, targets = np.divmod(np.unique(np.concatenate(codes)), len(nodes))
    degrees = np.bincount(sources, minlength=len(nodes)).astype(np.int32)
    return edge_fingerprints(nodes, degrees, targets.astype(np.int32))


def graph_of(runs: Sequence[Fingerprints], is_directed: bool) -> Graph | None:
    """Returns all the runs' edges as one graph, or None if no run was trained on a graph."""
    if not (runs := [run for run in runs if len(run.nodes)]):
        return None
    listed = [run.node_names for run in runs]
    nodes = sorted({node for own in listed for node in own})
    number_of, codes = {node: number for number, node in enumerate(nodes)}, []
    for run, own in zip(runs, listed, strict=True):
        numbers = np.fromiter(map(number_of.__getitem__, own), np.int64)
        sources, targets = numbers.repeat(run.degrees), numbers[run.neighbours]
        codes.append(sources * len(nodes) + targets)
        if not is_directed:
            codes.append(targets * len(nodes) + sources)
    sources, targets = np.divmod(np.unique(np.concatenate(codes)), len(nodes))
    starts = sources.searchsorted(np.arange(len(nodes) + 1))
    return Graph(nodes, starts, targets.astype(np.int32), None, is_directed)
