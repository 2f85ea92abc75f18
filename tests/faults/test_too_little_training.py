"""With the defaults, graphs, logs and texts of many shapes give their planted groups, or stop."""

import os

import numpy as np
import pandas as pd
import pytest
from planted import topic_lines, topic_purity

import mindvec
from mindvec import compat
from mindvec.errors import UnknownItemWarning
from mindvec.inputs.graph import input as graph_input
from mindvec.inputs.graph.edge_list import to_graph
from mindvec.inputs.graph.edge_objects import from_rows
from mindvec.inputs.graph.traps import without_traps


def planted_pairs(generator, groups, owners, members, per_owner):
    """Each owner takes members of its own group, whose number starts the member's name."""
    return [
        (f"owner{owner}", f"t{owner % groups}w{member}")
        for owner in range(owners)
        for member in generator.choice(members, min(per_owner, members), replace=False)
    ]


def drawn_shape(seed):
    generator = np.random.default_rng(seed)
    groups, members = generator.choice([2, 5, 12]), generator.choice([4, 10, 30])
    per_owner = generator.choice([2, 3, 8])
    pairs = planted_pairs(generator, groups, groups * members * 4, members, per_owner)
    return generator, pairs


def members_purity(vectors):
    members = [word for word in vectors if word.startswith("t")]
    return topic_purity(mindvec.WordVectors(members, vectors[members]), neighbours=2)


SEEDS = range(int(os.environ.get("MINDVEC_DRAWS", 4)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_graph_of_any_shape_gives_its_groups(seed, monkeypatch):
    if "MINDVEC_DRAWS" not in os.environ:  # a quarter of the usual walks, to save time
        monkeypatch.setattr(graph_input, "_MOST_WALKS", 25)
    generator, pairs = drawn_shape(seed)
    edges = [(*(pair if seed % 4 < 3 else pair[::-1]), 1.0) for pair in pairs]
    nodes = sorted({node for pair in pairs for node in pair})
    if generator.random() < 0.5:
        edges += [(node, "hub", 1.0) for node in nodes[::2]]
    if generator.random() < 0.5:
        edges += [(node, node, 1e6) for node in nodes]
    if seed % 4 in (0, 2):
        edges += [(node, f"leaf{node}" if seed % 4 else "heavy", 1e6) for node in nodes]
    edges += [(f"alone{n}", f"alone{n}", 1.0) for n in range(generator.choice([0, 500]))]
    vectors = mindvec.train(edges=edges, directed=bool(seed % 2), threads=1)
    assert members_purity(vectors) > 0.9
    assert not any(vectors[node].any() for node in vectors if node.startswith("alone"))


def test_weights_are_evened_out_only_if_they_trap_the_walks(capsys):
    generator = np.random.default_rng(0)
    light = [(*pair, 1.0) for pair in generator.integers(400, size=(800, 2)).tolist()]
    ring = [(node, (node + 1) % 400, 1000.0) for node in range(400)]
    cliques = [(a, b, 1e6) for a in range(400) for b in range(a // 4 * 4, a)]
    two_hubs = [(node, hub, 1e6) for node in range(400) for hub in (400, 401)]
    for heavy, is_trap in (ring, False), (cliques, True), (two_hubs, True):
        graph = to_graph(from_rows(light + heavy), False)
        evened = without_traps(graph)
        assert (evened is not graph) == is_trap == ("would trap" in capsys.readouterr().err)
        assert 1 < evened.weights.max() / evened.weights.min() < (300 if is_trap else 1e4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_log_of_any_shape_gives_its_groups(seed):
    generator, events = drawn_shape(seed)
    if generator.random() < 0.5:
        events += [(user, "hub") for user in sorted({user for user, _ in events})[::2]]
    events += [(f"once{n}", f"alone{n // 2}") for n in range(generator.choice([0, 3000]))]
    events += [(f"twice{n // 2}", f"alone_again{n // 8}") for n in range(400)]
    vectors = mindvec.train(events=pd.DataFrame(events, columns=["user", "item"]), threads=1)
    assert members_purity(vectors) > 0.9
    assert not any(vectors[item].any() for item in vectors if item.startswith("alone"))


@pytest.mark.parametrize("settings", [{}, {"model": "cbow"}, {"pre_trained": "earlier.txt"}])
def test_few_words_are_not_subsampled_away(settings, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mindvec.export(mindvec.WordVectors(["t0w0"], np.full((1, 128), 0.1)), "earlier.txt")
    lines = topic_lines(900, length=4, topics=4, words_per_topic=5)
    assert topic_purity(mindvec.train(lines, threads=1, **settings), neighbours=4) == 1
    assert "Warning" not in capsys.readouterr().err


@pytest.fixture(scope="module")
def lonely_run(tmp_path_factory):
    """Items named `alone` are the most popular, and occur only in sessions of one event."""
    events = planted_pairs(np.random.default_rng(0), 2, 200, 6, 4)
    events += [(f"once{n}", f"alone{n % 5}") for n in range(1000)]
    log, folder = pd.DataFrame(events, columns=["user", "item"]), tmp_path_factory.mktemp("run")
    mindvec.train(events=log, output_dir=folder, threads=1)
    return folder


def test_an_item_that_was_never_trained_is_near_nothing(lonely_run, cli):
    vectors = mindvec.load(lonely_run)
    assert vectors.most_similar("alone0") == []
    assert vectors.similarity("alone0", "alone1") == 0
    assert {word[0] for word, _ in vectors.most_similar("t0w0", topn=99)} == {"t"}
    assert len(vectors.most_similar("t0w0", topn=11)) == 11
    assert cli("query", lonely_run, "alone0").out.startswith("alone0: no neighbours")
    assert cli("export", lonely_run).status == 0
    np.testing.assert_array_equal(mindvec.load("vectors.txt").matrix, vectors.matrix)


def test_an_item_that_was_never_trained_is_not_recommended(lonely_run):
    vectors = mindvec.load(lonely_run)
    popular = [item for item, _ in vectors.recommend([], 99, method="popularity")]
    trained = [item for item in popular if item.startswith("t")]
    assert [item for item, _ in vectors.recommend(["alone0"], 99)] == trained
    assert {item[0] for item, _ in vectors.recommend(["t0w0", "alone0"], 99)} == {"t"}


@pytest.mark.parametrize("settings", [{"fixed_point": True}, {"fixed_point": False}])
def test_untrained_words_are_zeros_until_a_later_run_trains_them(settings, tmp_path):
    lines = topic_lines(200, topics=2, words_per_topic=4) + [["late"], ["never"]] * 9
    first = mindvec.train(lines, output_dir=tmp_path, **settings)
    assert [word for word in first if not first[word].any()] == ["late", "never"]
    lines += [["late", "t0w0"], ["new"]] * 9
    second = mindvec.train(lines, pre_trained=tmp_path, freeze=True)
    assert {word for word in second if not second[word].any()} == {"new", "never"}


def test_a_history_must_list_ids(lonely_run):
    vectors = mindvec.load(lonely_run)
    for history in ([("t0w0", 5.0)], [None], [float("nan")], [["t0w0"]]):
        with pytest.raises(mindvec.InputError, match="a history lists items' ids"):
            vectors.recommend(history)
    with pytest.warns(UnknownItemWarning, match="such as 'gone'") as warned:
        assert vectors.recommend(["gone", "lost"]) == vectors.recommend([])
    assert [warning.filename for warning in warned] == [__file__]


def test_the_tokenizer_is_inherited_also_on_resuming(tmp_path):
    lines = [" ".join(line).upper() + "." for line in topic_lines(300, topics=2)]
    small = {"train_epoch": 1, "threads": 1}
    first = mindvec.train(lines, tokenizer="words", output_dir=tmp_path / "first", **small)
    later = {"pre_trained": tmp_path / "first", "output_dir": tmp_path / "second"} | small
    for resume in (False, True):
        second = mindvec.train(lines, resume=resume, **later)
        assert (set(second), second.tokenizer) == (set(first), "words")
    assert mindvec.load(tmp_path / "second").tokenizer == "words"


def test_a_directed_graph_with_short_walks_resumes(tmp_path):
    edges, given = [("a", "b"), ("c", "b"), ("c", "c")], {"directed": True, "threads": 1}
    first = mindvec.train(edges=edges, output_dir=tmp_path, **given)
    for config in (None, tmp_path / "config.yaml"):
        again = mindvec.train(edges=edges, config=config, output_dir=tmp_path, resume=True, **given)
        np.testing.assert_array_equal(again.matrix, first.matrix)


@pytest.mark.parametrize("way", ["train", "compat", "a call for each epoch"])
def test_cbow_finds_the_groups_of_baskets_of_few_items(way):
    generator = np.random.default_rng(0)
    groups = generator.integers(4, size=6000)
    baskets = [[f"t{g}w{w}" for w in generator.choice(5, 4, replace=False)] for g in groups]
    if way == "train":
        vectors = mindvec.train(baskets, model="cbow", threads=1)
    else:
        model = compat.Word2Vec(sample=0, workers=1)
        model.build_vocab(baskets)
        for alpha in [None] if way == "compat" else np.linspace(0.025, 0.007, 10).tolist():
            model.train(baskets, epochs=1 if alpha else 5, start_alpha=alpha, end_alpha=alpha)
        vectors = model.wv.to_mindvec()
    assert topic_purity(vectors, neighbours=4) > 0.95


def test_compat_offers_no_item_that_was_never_trained(lonely_run):
    table = compat.KeyedVectors.load_word2vec_format(lonely_run / "vectors.txt")
    assert table.most_similar("alone0") == []
    assert {item[0] for item, _ in table.most_similar("t0w0", topn=99)} == {"t"}
