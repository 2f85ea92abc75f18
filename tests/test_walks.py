"""The walker against the exact probabilities of node2vec."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_back import read_graph
from scipy.linalg import expm
from scipy.sparse import csr_array

from mindvec.inputs.graph import walks as walks_module
from mindvec.inputs.graph.smoothing import edge_arrays, smoothed
from mindvec.inputs.graph.walks import Walks
from mindvec.kernels.layout import NO_WORD


def random_graph(nodes, directed, weighted, seed=0, density=0.5):
    """Returns the graph and its matrix of weights. It has self-loops, and may have dead ends."""
    generator = np.random.default_rng(seed)
    weights = (generator.random((nodes, nodes)) < density) * 1.0
    weights *= generator.integers(1, 9, weights.shape) ** 2 if weighted else 1
    weights[0, 1] = 1
    weights = weights if directed else np.maximum(weights, weights.T)
    graph = read_graph(csr_array(weights), directed)
    order = list(map(int, graph.nodes))
    return graph, weights[order][:, order]


def all_walks(*arguments, **options):
    return np.concatenate(list(Walks(*arguments, **options).chunks()))


def assert_follows(counts, weights):
    """Along the last axis, each count is within five standard deviations of its expectation."""
    totals = counts.sum(axis=-1, keepdims=True)
    chances = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
    spread = 5 * np.sqrt(totals * chances * (1 - chances).clip(0)) + 2 * (chances > 0)
    assert (abs(counts - totals * chances) <= spread).all()


@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 0.25), (4, 0.5), (0.5, 3), (1e6, 1e-4), (1, 1e4), (0.05, 1)]
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_transitions_have_their_exact_probabilities(p, q, weighted, directed):
    graph, weights = random_graph(7, directed, weighted)
    walks = all_walks(graph, 12, 600, p, q, threads=2)

    first = np.zeros((7, 7))
    np.add.at(first, tuple(walks[walks[:, 1] != NO_WORD, :2].T), 1)
    assert_follows(first, weights)

    triples = np.lib.stride_tricks.sliding_window_view(walks, 3, axis=1).reshape(-1, 3)
    later = np.zeros((7, 7, 7))
    np.add.at(later, tuple(triples[triples[:, 2] != NO_WORD].T), 1)
    bias = np.where(np.eye(7), 1 / p, np.where(weights > 0, 1, 1 / q))  # by previous and next node
    assert later.sum() > 30_000
    assert_follows(later, bias[:, None, :] * weights[None, :, :])


@given(st.integers(2, 30), st.booleans(), st.booleans(), st.integers(2, 9), st.integers(0, 99))
def test_walks_follow_edges_until_a_dead_end(nodes, directed, weighted, length, seed):
    graph, weights = random_graph(nodes, directed, weighted, seed, density=0.08)
    corpus = Walks(graph, length, 3, 0.5, 2, seed)
    walks = np.concatenate(list(corpus.chunks()))
    assert np.bincount(walks[:, 0]).tolist() == [3] * nodes
    for walk in (walk[walk != NO_WORD] for walk in walks):
        assert weights[walk[:-1], walk[1:]].all()
        assert len(walk) == length or not weights[walk[-1]].any()

    ids, vocabulary = np.concatenate(list(corpus.ids())), corpus.vocabulary
    assert [vocabulary.words[row] for row in ids[ids != NO_WORD]] == [
        graph.nodes[node] for node in walks[walks != NO_WORD]
    ]
    assert (ids == NO_WORD).sum() == len(walks)
    assert np.bincount(ids[ids != NO_WORD]).tolist() == vocabulary.counts.tolist()
    assert (np.diff(vocabulary.counts) <= 0).all()


def test_walks_depend_on_the_seed_and_not_on_threads_or_chunks(monkeypatch):
    graph, _ = random_graph(200, False, True, density=0.05)
    walks = all_walks(graph, 10, 4, 2, 0.5)
    assert (walks != all_walks(graph, 10, 4, 2, 0.5, seed=2)).mean() > 0.8
    monkeypatch.setattr(walks_module, "_NODES_AT_ONCE", 770)
    np.testing.assert_array_equal(walks, all_walks(graph, 10, 4, 2, 0.5, threads=16))


def test_walks_that_are_drawn_again_are_those_that_were_counted(monkeypatch):
    graph, _ = random_graph(50, True, True, density=0.05)
    kept = np.concatenate(list(Walks(graph, 6, 2).ids()))
    monkeypatch.setattr(walks_module, "_MOST_NODES_KEPT", 0)
    np.testing.assert_array_equal(kept, np.concatenate(list(Walks(graph, 6, 2).ids())))


def test_a_light_node_beside_heavy_ones_keeps_its_weights():
    edges = [("a", "b", 1e30), ("x", "y", 1e-20), ("x", "z", 3e-20)]
    graph = read_graph(edges, directed=True)
    walks = all_walks(graph, 2, 2000)
    steps = walks[walks[:, 0] == graph.nodes.index("x"), 1]
    assert np.mean(steps == graph.nodes.index("z")) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize("weighted", [False, True])
def test_smoothing_is_the_spectral_filter_of_prone(weighted):
    graph, weights = random_graph(40, True, weighted, density=0.05)
    generator = np.random.default_rng(0)
    order, rows = generator.permutation(40), generator.normal(size=(40, 5)).astype(np.float32)
    arrays = edge_arrays(graph, [graph.nodes[node] for node in order])
    degrees, same = np.count_nonzero(weights, axis=1)[:, None], np.eye(40)
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    step = (same + 0.5 * degrees * shares) / (1 + 0.5 * degrees)
    band = 0.8 * same - step
    filtered = step @ (expm(0.5 * (same - band @ band / 2)) - same)
    expected = filtered @ rows / filtered.sum(axis=1, keepdims=True)
    found = smoothed(rows[order] + rows[0], arrays, 0.5, offset=rows[0])
    np.testing.assert_allclose(found, expected[order], atol=0.02)
