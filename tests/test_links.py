"""`link_scores`, `recommend` and `with_keys` on a graph's model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_graphs import edge_list, planted_edges

import mindvec
from mindvec.recommend import edges as edges_module
from mindvec.recommend.edges import Edges
from mindvec.runs.run_folder import open_checkpoint

FIXTURES = Path(__file__).parent / "fixtures" / "graph"
HELD_OUT = planted_edges()[::8]
TRAINED = [edge for edge in planted_edges() if edge not in HELD_OUT]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    mindvec.train(edges=[*TRAINED, ("alone", "alone")], output_dir=folder, threads=1)
    return folder


def neighbours(node):
    return {other for edge in TRAINED if node in edge for other in edge} - {node}


def test_a_score_is_that_of_the_manual(run):
    vectors, saved, (u, v) = mindvec.load(run), open_checkpoint(run), HELD_OUT[0]
    inputs, outputs = (
        t[vectors.rows_of([u, v])] for t in (saved.inputs, saved.arrays["output_table"])
    )
    shared = sum(1 / len(neighbours(node)) for node in neighbours(u) & neighbours(v))
    expected = (inputs * outputs[::-1]).sum() / 2 + np.log(len(neighbours(u)) * len(neighbours(v)))
    expected += 3 * vectors.similarity(u, v) + np.log1p(10 * shared)
    assert vectors.link_scores([(u, v), (v, u)]) == pytest.approx([expected] * 2, abs=1e-4)
    assert vectors.link_scores([]).shape == (0,)
    with pytest.raises(KeyError, match="gone"):
        vectors.link_scores([(u, "gone")])
    with pytest.raises(mindvec.InputError, match="list of pairs"):
        vectors.link_scores((u, v))


def test_suggestions_are_the_new_links_with_the_best_scores(run, cli):
    vectors = mindvec.load(run)
    found = dict(vectors.recommend(["000_0"], 99))
    assert found.keys() == {*vectors} - neighbours("000_0") - {"000_0", "alone"}
    scores = vectors.link_scores(("000_0", node) for node in found)
    assert list(found.values()) == pytest.approx(scores.tolist(), abs=1e-4)
    assert {node[:3] for node in list(found)[:4]} == {"000"}
    assert cli("recommend", run, "000_0").out.split()[::2] == list(found)[:10]
    wanted = vectors.recommend("000_0", candidates=list(found)[-3:], exclude=list(found)[-1])
    assert [node for node, _ in wanted] == list(found)[-3:-1]
    assert vectors.recommend("alone") == vectors.recommend([])
    assert {*dict(mindvec.load(run, limit=9).recommend([]))} == {*vectors.words[:9]}


def test_eval_scores_what_users_call(run, cli, write, monkeypatch):
    flags = "eval", run, "--heldout_edges", write(edge_list(HELD_OUT), "held.tsv"), "--json"
    auc, recall = json.loads(cli(*flags).out)["results"]
    assert auc["scorer"] == "link model" and auc["score"] > 0.8
    vectors, both_ways = mindvec.load(run), HELD_OUT + [edge[::-1] for edge in HELD_OUT]
    hits = np.mean([v in dict(vectors.recommend(u)) for u, v in both_ways])
    assert recall["score"] == pytest.approx(hits, abs=1e-4) and hits > 0.7
    scores = mindvec.WordVectors.link_scores
    monkeypatch.setattr(mindvec.WordVectors, "link_scores", lambda *given: -scores(*given))
    assert json.loads(cli(*flags).out)["results"][0]["score"] == pytest.approx(1 - auc["score"])


def test_commands_build_a_missing_link_model_from_the_checkpoint(run, cli, write):
    old = shutil.copytree(run, "old")
    for name in "recommender.safetensors", "training_data.safetensors":  # as in version 0.1
        Path(old, name).unlink()
    assert cli("recommend", old, "000_0").out == cli("recommend", run, "000_0").out
    flags = "--heldout_edges", write(edge_list(HELD_OUT), "held.tsv"), "--json"
    expected = cli("eval", run, *flags).out
    assert cli("eval", old, *flags).out == expected
    assert cli("eval", "--checkpoint_path", run, *flags).out == expected


def test_a_new_node_joins_the_group_of_its_neighbours_also_in_a_model_file(run, tmp_path):
    linked = ["002_1", "002_2", "002_3"]
    grown = mindvec.load(run).with_keys({"new": linked})
    grown.save(tmp_path / "m", "int8")
    for model in grown, mindvec.load(tmp_path / "m"):
        assert {node[:3] for node, _ in model.most_similar("new")} == {"002"}
        suggested = [node for node, _ in model.recommend("new", 5)]
        assert {node[:3] for node in suggested} == {"002"} and not {*suggested} & {*linked}
        assert "new" not in dict(model.recommend("002_1", 99))


def test_a_bipartite_graph_gets_links_to_the_other_side(cli, write):
    pairs = [(user, item) for user in range(24) for item in range(16) if user % 2 == item % 2]
    trained = [pair for at, pair in enumerate(pairs) if at % 7]
    vectors = mindvec.train(edges=trained, bipartite=True, output_dir="run", threads=1)
    for model, node in (vectors, "1:0"), (vectors.with_keys({"1:new": ["2:2"]}), "1:new"):
        assert {other[:2] for other, _ in model.recommend(node, 99)} == {"2:"}
    assert vectors.recommend("1:0")[0][0] in ("2:0", "2:14")
    flags = "--heldout_edges", write(edge_list(pairs[::7]), "held.tsv"), "--json"
    assert json.loads(cli("eval", "run", *flags).out)["results"][0]["score"] > 0.95


def test_an_adapted_graph_knows_the_earlier_edges(run):
    vectors = mindvec.train(edges=HELD_OUT, pre_trained=run, walks_per_node=1, threads=1)
    known = {other for edge in planted_edges() if "000_0" in edge for other in edge}
    assert dict(vectors.recommend("000_0", 99)).keys() == {*vectors} - known - {"alone"}


def test_serving_needs_only_the_lookup_package(run, python, checkout):
    program = f"""
import sys
from mindvec.installation import NOT_IN_LOOKUP
sys.modules.update(dict.fromkeys(NOT_IN_LOOKUP))
import mindvec, mindvec.cli
shop = {str(checkout / "tests/fixtures/items/refreshed")!r}
assert mindvec.cli.main(["recommend", shop, "a", "b"]) == 0
for path in shop, {str(run)!r}:
    vectors = mindvec.load(path)
    vectors.with_keys({{"new": vectors.words[:1]}}).save("m")
    assert mindvec.load("m").recommend("new", candidates=vectors.words)
assert mindvec.load("m").link_scores([("new", "000_1")]).shape == (1,)
"""
    result = python("-c", program)
    assert result.returncode == 0, result.stderr


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))), st.booleans())
def test_paths_of_two_edges(pairs, is_directed):
    linked = np.zeros((6, 6))
    for source, target in pairs:
        linked[source, target] = source != target
    linked = linked if is_directed else np.maximum(linked, linked.T)
    edges, ends = Edges.of(np.flatnonzero(linked), 6, is_directed), np.divmod(np.arange(36), 6)
    expected = linked @ (linked / np.maximum(linked.sum(axis=1, keepdims=True), 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edges_module, "_EDGES_AT_ONCE", 7)
        np.testing.assert_allclose(edges.paths_between(*ends), expected.reshape(-1))
    np.testing.assert_allclose(edges.paths_between(*ends, 0), (linked @ linked).reshape(-1))
    np.testing.assert_allclose([edges.paths_from(node) for node in range(6)], expected)


def test_stored_link_models_and_filters_open():
    """Never regenerate the fixtures, which come from one run on a ring of five nodes."""
    vectors = mindvec.load(FIXTURES / "links.mindvec")
    assert dict(vectors.recommend("a")) == pytest.approx({"d": -2.339, "c": -2.389}, abs=1e-3)
    saved = open_checkpoint(FIXTURES / "filtered.ckpt")
    np.testing.assert_allclose(saved.vectors().matrix, vectors.matrix, atol=1e-6)
