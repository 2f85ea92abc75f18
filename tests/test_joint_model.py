"""The joint model, and the recipe `best` that uses it."""

import numpy as np
import pytest
from planted import id_lines, prose_lines, topic_purity

import mindvec
from mindvec import Config
from mindvec.runs.checkpoints import Checkpoint

LINES = prose_lines(300, length=200, topics=4, words_per_topic=12, on_topic=0.8)


def test_best_exports_serves_unseen_words_and_can_be_trained_further(cli, write, tmp_path):
    write("".join(" ".join(line) + "\n" for line in LINES))
    (tmp_path / "best").mkdir()  # a run folder of that name does not hide the recipe
    assert cli("train", "--config", "best", "--train_data_dir", "corpus.txt").status == 0
    vectors = mindvec.load("output")
    assert topic_purity(vectors) > 0.9
    assert vectors.most_similar("t1w11x", topn=1)[0][0].startswith("t1")

    assert cli("export", "output", "--output", "again.txt").status == 0
    assert (tmp_path / "again.txt").read_bytes() == (tmp_path / "output/vectors.txt").read_bytes()
    further = mindvec.train(LINES[:50], Config.from_yaml("best"), pre_trained="output")
    assert topic_purity(further) > 0.9


@pytest.mark.parametrize("engine", ["fused", "graph"])
def test_both_output_tables_learn_which_words_meet(engine, tmp_path):
    settings = {"engine": engine, "sample": 0, "train_epoch": 1, "output_dir": tmp_path}
    vectors = mindvec.train(LINES[:100], model="joint", subwords=True, **settings)
    arrays = Checkpoint.load(max(tmp_path.glob("checkpoints/*.ckpt"))).arrays
    for table in ("output_table", "cbow_table"):
        assert topic_purity(mindvec.WordVectors(vectors.words, arrays[table])) > 0.9
    assert not np.allclose(arrays["output_table"], arrays["cbow_table"], atol=0.01)


def test_best_learns_from_ids_that_share_most_ngrams_on_many_threads():
    lines, topic_of = id_lines(6000, topics=8, ids_per_topic=12)
    url = {name: f"shop/{name[:4]}/item.html" for name in topic_of}
    lines = [list(map(url.get, line)) for line in lines]
    vectors = mindvec.train(lines, Config.from_yaml("best"), threads=16, sample=1e-3)
    assert topic_purity(vectors, {url[name]: topic for name, topic in topic_of.items()}) > 0.9


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(mindvec.InputError, match=r"none of the recipes \(adapt, best, "):
        Config.from_yaml("bset")
