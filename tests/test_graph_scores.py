import gzip
import itertools
import json

import numpy as np
import pytest
from reading_back import read_graph
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from mindvec import WordVectors
from mindvec.errors import InputError
from mindvec.evaluation import links
from mindvec.evaluation.links import LinkTest
from mindvec.evaluation.node_labels import read_node_labels
from mindvec.evaluation.nodes import score_nodes
from mindvec.io.tables.part import Reading
from mindvec.vectors.formats.text import write_text_vectors

NODES = [f"{number:03}" for number in range(120)]
GROUPS = np.arange(120) % 4


def planted(noise, seed=0):
    """Rows of any length that point to their node's group."""
    generator = np.random.default_rng(seed)
    rows = np.eye(8)[GROUPS] + noise * generator.normal(size=(120, 8))
    return WordVectors(NODES, rows * generator.uniform(0.1, 10, (120, 1)))


def edges_within_groups():
    """Returns held-out edges and training edges."""
    pairs = [(a, b) for a, b in itertools.combinations(NODES, 2) if int(a) % 4 == int(b) % 4]
    shuffled = np.random.default_rng(0).permutation(pairs).tolist()
    return shuffled[:200], shuffled[200:1400]


@pytest.fixture
def evaluate(cli, write, tmp_path):
    write_text_vectors(planted(0.05), tmp_path / "good.txt")
    noise = planted(100)
    write_text_vectors(WordVectors(NODES[:100], noise.matrix[:100]), tmp_path / "noise.txt")
    write("".join(f"{node}\t{int(node) % 4}\n" for node in [*NODES, "999"]), "labels.tsv")
    for name, edges in zip(("held.tsv", "train.tsv"), edges_within_groups(), strict=True):
        write("".join(f"{a}\t{b}\n" for a, b in edges), name)

    def evaluate(*flags):
        result = cli("eval", "--json", *flags)
        assert result.status == 0, result.err
        return json.loads(result.out)["results"]

    return evaluate


def test_f1_agrees_with_scikit_learn():
    vectors, truth = planted(0.6), np.eye(4, dtype=int)[GROUPS]
    truth[::3, 0] = truth[::5, 1] = 1
    rows, expected = normalize(vectors.matrix), []
    for seed in range(5):
        train, test = np.split(np.random.default_rng(seed).permutation(120), 2)
        model = OneVsRestClassifier(LogisticRegression()).fit(rows[train], truth[train])
        guessed = np.zeros((60, 4), int)
        for at, likelihoods in enumerate(model.predict_proba(rows[test])):
            guessed[at, likelihoods.argsort()[-truth[test[at]].sum() :]] = 1
        expected.append([f1_score(truth[test], guessed, average=a) for a in ("micro", "macro")])
    labels = {n: list(map(str, np.flatnonzero(row))) for n, row in zip(NODES, truth, strict=True)}
    micro, macro, *_ = score_nodes(vectors, dict(reversed(labels.items())))
    assert [micro.score, macro.score] == pytest.approx(np.mean(expected, axis=0))
    assert 0.04 < micro.interval[1] - micro.score < 0.12


def test_a_label_that_all_nodes_or_only_one_has_is_scored():
    labels = {node: ["all", str(int(node) % 4)] for node in NODES} | {"000": ["all", "lone"]}
    assert 0.98 < score_nodes(planted(0.05), labels).micro_f1.score < 1


def test_nodes_are_compared_on_those_that_all_vectors_cover(evaluate):
    results = evaluate("--vectors", "good.txt", "noise.txt", "--node_labels", "labels.tsv")
    assert [r["metric"] for r in results] == ["micro_f1"] * 2 + ["macro_f1"] * 2
    assert {(r["covered"], r["total"]) for r in results} == {(100, 121)}
    good, noise = results[:2]
    assert good["score"] > 0.95 and noise["score"] < 0.35 and good["baseline"]["score"] < 0.26
    assert good["baseline"] == noise["baseline"]


@pytest.mark.parametrize(
    "content",
    [
        "007\tx\n007\ty\n7\tx\n8\ty\n7\tx\n",
        "# labels\n007 x y\n\n7  x\n8 y",
        "\ufeffnode,label\r\n007,x\r\n007,y\r\n7, x\r\n8,y\r\n",
        'Our groups\n\nGroup;Name of it;Node ID\nx;a;007\ny;"a;b";007\nx;;7\ny;;8\n;;9\n',
        ",id,target\n0,007,x|y\n1,7,x\n2,8,y\n",
        'blogger,interest\n007,"x, y"\n7,x\n8,y\n',
        gzip.compress(b"007,x,y\n7,x,\n8,y,\n", mtime=0),
    ],
)
def test_labels_are_read_as_people_save_them(write, content):
    assert read_node_labels(write(content)) == {"007": ["x", "y"], "7": ["x"], "8": ["y"]}


def test_names_with_spaces_are_no_header(write):
    labels = read_node_labels(
        write("New York\tbig city\nRye\ttown\nLa Paz\thigh city\n"), Reading(header=False)
    )
    assert labels == {"New York": ["big city"], "Rye": ["town"], "La Paz": ["high city"]}


def test_label_field_picks_a_column(write):
    path = write("id,page,page_type\n1,a,x\n2,b,y\n3,c,x\n")
    assert read_node_labels(path, label_field="page_type") == {"1": ["x"], "2": ["y"], "3": ["x"]}
    with pytest.raises(InputError, match="--label_field"):
        read_node_labels(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no labels"),
        ("000\n001\n", "hold the nodes and labels"),
        ("000,x\n,y\n", "line 2: the node id is empty"),
        ("000 0 1 0\n001 1 0 0\n", "a column of 0 and 1"),
        ("0 x\n1 y\n2 x\n3 y\n", "'0' has none"),
        ("000 x\n001 x\n002 x\n003 x\n", "different labels, not 1"),
    ],
)
def test_bad_labels_are_refused(evaluate, cli, write, content, cause):
    result = cli("eval", "--vectors", "good.txt", "--node_labels", write(content))
    assert result.status == 2 and cause in result.err


def test_auc_agrees_with_scikit_learn_on_ties():
    generator = np.random.default_rng(0)
    edges, non_edges = generator.poisson(2, 400), generator.poisson(1, 400)
    auc = links._auc(edges, non_edges, 400)
    assert auc.score == pytest.approx(roc_auc_score([1] * 400 + [0] * 400, [*edges, *non_edges]))
    draws = [links._auc(*generator.poisson([[2], [1]], (2, 400)), 400).score for _ in range(200)]
    assert auc.interval[1] - auc.score == pytest.approx(1.96 * np.std(draws), rel=0.15)


def test_links_are_compared_beside_common_neighbours(evaluate):
    flags = "--heldout_edges", "held.tsv", "--edges", "train.tsv"
    good, noise = evaluate("--vectors", "good.txt", "noise.txt", *flags)
    assert good["score"] > 0.94 and 0.4 < noise["score"] < 0.6
    assert good["baseline"] == noise["baseline"] and good["baseline"]["score"] > 0.94
    covered = sum(max(edge) < "100" for edge in edges_within_groups()[0])
    assert (good["covered"], good["total"], good["scorer"]) == (covered, 200, "cosine")


def test_the_run_names_the_training_graph(evaluate, cli, write, tmp_path):
    write("edges: train.tsv\ndirected: true\n", "run/config.yaml")
    write((tmp_path / "good.txt").read_text(), "run/vectors.txt")
    held = "--heldout_edges", "held.tsv"
    by_flags = evaluate("--vectors", "good.txt", *held, "--edges", "train.tsv", "--directed")
    assert evaluate("--vectors", "run", *held) == by_flags
    assert evaluate("--vectors", "run", *held, "--directed=false") != by_flags
    (tmp_path / "train.tsv").unlink()
    assert "Name its file with --edges" in cli("eval", "--vectors", "run", *held).err


def test_links_have_no_baseline_without_a_training_graph(evaluate):
    (result,) = evaluate("--vectors", "good.txt", "--heldout_edges", "held.tsv")
    assert result["scorer"] == "cosine" and result["score"] > 0.85 and "baseline" not in result


def test_no_edge_is_drawn_as_a_non_edge():
    """The groups are cliques, so only an edge could have a common neighbour."""
    pairs = [(a, b) for a, b in itertools.combinations(NODES[:24], 2) if int(a) % 4 == int(b) % 4]
    training = read_graph([pair for pair in pairs if pair not in pairs[::7]])
    test = LinkTest([planted(0.05)], read_graph(pairs[::7]), training)
    assert test.auc(planted(0.05)).score == 1
    assert [auc.score for auc in test.auc_of_baselines().values()] == [1, 1]


@pytest.mark.parametrize(("directed", "covered"), [(False, 200), (True, 205)])
def test_trained_edges_are_left_out(capsys, directed, covered):
    held, trained = edges_within_groups()
    held += trained[:10] + [edge[::-1] for edge in trained[10:15]]
    test = LinkTest([planted(0.05)], read_graph(held, directed), read_graph(trained, directed))
    auc = test.auc(planted(0.05))
    assert (auc.covered, auc.total) == (covered, 215)
    assert f"{215 - covered} of the 215 held-out edges are also" in capsys.readouterr().err


def test_edges_that_cannot_be_scored_are_refused():
    path = read_graph([("000", "001"), ("001", "002")])
    with pytest.raises(InputError, match="no held-out edge is new"):
        LinkTest([planted(0)], path, path)
    with pytest.raises(InputError, match="no non-edges"):
        LinkTest([planted(0)], read_graph([("000", "002")]), path)


def test_the_table_names_each_score_and_baseline(evaluate, cli):
    flags = "--node_labels=labels.tsv", "--heldout_edges=held.tsv", "--edges=train.tsv"
    table = cli("eval", "--vectors", "good.txt", *flags).out
    for name in ("micro_f1", "macro_f1", "most frequent labels", "cosine", "resource allocation"):
        assert name in table
