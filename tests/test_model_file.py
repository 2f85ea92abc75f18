"""The .mindvec file. Never regenerate fixtures/model/v1.mindvec, which is `whole_model()`."""

import gzip
import pickle
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mindvec
from mindvec import InputError, WordVectors
from mindvec.recommend.blend import Blend
from mindvec.recommend.item_counts import ItemCounts
from mindvec.recommend.recommender import Recommender
from mindvec.search.scaled_rows import ScaledRows, products
from mindvec.text.phrases import Phrases
from mindvec.text.subwords import choose_subwords
from mindvec.training.finetune.pre_trained import read_earlier
from mindvec.vectors import model_file
from mindvec.vectors.unseen_words import SubwordRows, UnseenWords

FIXTURES = Path(__file__).parent / "fixtures"
WORDS = ["king", "new_york", "007", "語", "a b\n", "", "\0\ud800", "zero"]
TOLERANCES = {"float32": 0, "float16": 2e-3, "int8": 2e-2}


def whole_model(words=WORDS, dimensions=4, subwords=12):
    def table(rows, phase):
        return np.sin(np.arange(rows * dimensions, dtype=np.float32) ** 2 + phase).reshape(rows, -1)

    counts, matrix = np.arange(len(words), 0, -1), table(len(words), 1)
    matrix[-1] = 0
    hashes, _ = choose_subwords(words[:2], counts[:2], subwords)
    stored = SubwordRows(hashes, table(len(hashes), 2), table(1, 3)[0])
    counted = ItemCounts.empty(len(words)).plus_sessions(np.array([0, 1, 2, 0, 3], np.int32))
    counted, blend = counted._replace(events=counts), Blend({"recent": 1, "adjacent": 0.5})
    recommender = Recommender(table(len(words), 4), table(1, 5)[0], counted, 0.75, blend, blend)
    phrases, unseen = Phrases([("new", "york")], [0.123456], [7]), UnseenWords(lambda: stored)
    parts = {"phrases": phrases, "unseen": unseen, "recommender": recommender, "counts": counts}
    return WordVectors(words, matrix, "words", **parts)


def assert_same_model(found, model, tolerance):
    assert (found.words, found.counts.tolist()) == (model.words, model.counts.tolist())
    assert found.tokenize("In New York!") == ["in", "new_york"]
    assert (found.phrases.scores, found.phrases.counts) == ([0.123456], [7])
    asked = [*model.words, "kingdom"]
    np.testing.assert_allclose(found[asked], model[asked], atol=tolerance)
    for ask in (lambda v: v.most_similar("kingdom"), lambda v: v.recommend(["007", "king"])):
        assert dict(ask(found)) == pytest.approx(dict(ask(model)), abs=2 * tolerance + 1e-6)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_every_part_comes_back(tmp_path, dtype):
    whole_model().save(path := tmp_path / "any name", dtype)
    loaded = mindvec.load(path)
    assert_same_model(loaded, whole_model(), TOLERANCES[dtype])
    assert_same_model(pickle.loads(pickle.dumps(loaded)), loaded, 0)
    first = mindvec.load(path, limit=2)
    assert (first.counts.tolist(), first.recommend(["king"])[0][0]) == ([8, 7], "new_york")


def test_version_1_opens():
    assert_same_model(mindvec.load(FIXTURES / "model/v1.mindvec"), whole_model(), 2e-2)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_saving_over_the_mapped_file(tmp_path, dtype):
    whole_model().save(path := tmp_path / "m.mindvec", dtype)
    loaded, content = mindvec.load(path), path.read_bytes()
    loaded.save(path, dtype)
    assert path.read_bytes() == content
    WordVectors(["other"], [[1]]).save(path)
    assert_same_model(loaded, whole_model(), TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_rows_of_any_magnitude_keep_their_precision(tmp_path, dtype):
    sizes = np.float32([[1e-12], [1], [1e12]])
    WordVectors("abc", sizes * [1, -0.3, 0.01]).save(tmp_path / "m", dtype)
    found = mindvec.load(tmp_path / "m").matrix / sizes
    np.testing.assert_allclose(found, [[1, -0.3, 0.01]] * 3, atol=4e-3)


def test_every_finite_float16_is_read_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    table = ScaledRows(values[:, None], np.ones(len(values), np.float32))
    np.testing.assert_array_equal(products(np.ones((1, 1), np.float32), table)[0], values)


@pytest.mark.parametrize("name", [*TOLERANCES, "v.npy"])
def test_serving_copies_no_table(tmp_path, name):
    model = whole_model(["king", "kings", *map(str, range(3000))], dimensions=1000)
    options = {"format": "mindvec", "dtype": name} if name in TOLERANCES else {}
    mindvec.export(model, tmp_path / name, **options)
    tracemalloc.start()
    loaded = mindvec.load(tmp_path / name)
    loaded.most_similar(["king", 7], [8]), loaded.recommend([1, 2]), loaded.has_vector("kingdom")
    repr(loaded), loaded[[1, 2]], loaded.similarity(1, 2), loaded.doesnt_match([1, 2, 3])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.matrix.nbytes / 3


def test_the_matrix_is_a_float32_array_that_can_be_changed(tmp_path):
    whole_model().save(tmp_path / "m", "int8")
    loaded = mindvec.load(tmp_path / "m")
    loaded.most_similar("king")
    assert (type(loaded.matrix), loaded.matrix.dtype) == (np.ndarray, np.float32)
    loaded.matrix[2] = 9 * loaded["king"]
    assert loaded.most_similar("king")[0] == ("007", pytest.approx(1))
    loaded.matrix[3] = 50 * (loaded["king"] + 0.5)
    assert loaded.most_similar("king")[0] == ("007", pytest.approx(1))
    loaded.matrix = np.eye(8, 4)[[0, 0, 1, 1, 1, 1, 1, 1]] / 100
    assert loaded.most_similar("king")[0] == ("new_york", pytest.approx(1))


def test_damage_is_refused_or_harmless(write):
    content, model = (FIXTURES / "model/v1.mindvec").read_bytes(), whole_model()
    damaged = [content[:end] for end in (0, 5, 9, 100, len(content) - 1)] + [content + b"x"]
    for at in [*range(10), *range(10, len(content), 13)]:
        damaged.append(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    for each in damaged:
        try:
            loaded = mindvec.load(write(each, "m.mindvec"))
        except InputError as error:
            assert "cannot read the model in" in str(error)
        else:
            assert_same_model(loaded, model, 2e-2)


def test_files_that_are_no_model_of_this_version(write, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no model of mindvec"):
        mindvec.load(FIXTURES / "items/recommender.safetensors")
    with pytest.raises(InputError, match="Unpack it"):
        mindvec.load(write(gzip.compress((FIXTURES / "model/v1.mindvec").read_bytes()), "m.gz"))
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "MODEL_VERSION", 99)
        whole_model().save(tmp_path / "m")
    with pytest.raises(InputError, match="needs a newer mindvec"):
        mindvec.load(tmp_path / "m")


def test_what_cannot_be_saved_leaves_no_file(tmp_path):
    other_outputs = replace(whole_model().recommender, outputs=np.ones((8, 3), np.float32))
    for vectors, name, dtype, message in [
        (whole_model(), "m", "int4", "dtype must be"),
        (whole_model(), "m.mindvec.gz", "int8", "uncompressed"),
        (WordVectors("ab", [[1], [np.nan]]), "m", "int8", "row 2 of 'vectors' is not all finite"),
        (WordVectors("ab", [[1], [2]], counts=[1]), "m", "int8", "2 words, but 1 counts"),
        (WordVectors("a", [[1]], recommender=other_outputs), "m", "int8", "does not suit"),
        (WordVectors([], np.zeros((0, 2))), "m", "float32", "no vectors"),
    ]:
        with pytest.raises(InputError, match=message):
            vectors.save(tmp_path / name, dtype)
    assert not list(tmp_path.iterdir())


def test_a_run_is_exported_with_its_recommender(cli, corpus):
    mindvec.train(corpus, output_dir="run", recommender=True, train_epoch=1, emb_size=8, threads=1)
    run = mindvec.load("run")
    assert run.counts.sum() == 36_000
    assert cli("export", "run", "--output", "m.mindvec").status == 0
    assert mindvec.load("m.mindvec").recommend(run.words[:3]) == run.recommend(run.words[:3])
    assert "leaves out the recommender. A .mindvec" in cli("export", "run").err
    assert cli("export", "run", "--dtype", "int8").out == "model.mindvec\n"
    assert "only a .mindvec file" in cli("export", "run", "--dtype=int8", "--output=v.txt").err


def test_counts_follow_the_words_of_an_edited_run(tmp_path):
    shutil.copytree(FIXTURES / "v5/out", run := tmp_path / "run")
    counts = mindvec.load(run).counts.tolist()
    header, *lines = (run / "vectors.txt").read_text().splitlines(keepends=True)
    (run / "vectors.txt").write_text("".join([header, *reversed(lines)]))
    assert mindvec.load(run).counts.tolist() == counts[::-1]
    (run / "vocab.tsv").write_text("not counts")
    assert mindvec.load(run).counts is None


def test_training_starts_from_a_model_file(tmp_path):
    earlier = mindvec.load(FIXTURES / "v3/parts")
    earlier.save(path := tmp_path / "m.mindvec", "int8")
    still = {
        "train_epoch": 1,
        "min_count": 1,
        "sample": 0,
        "lr": 1e-6,
        "end_lr": 1e-7,
        "threads": 1,
    }
    adapted = mindvec.train(
        FIXTURES / "v3/corpus.txt", output_dir=tmp_path, pre_trained=path, **still
    )
    asked = [*earlier.words, "gardenn"]
    np.testing.assert_allclose(adapted[asked], earlier[asked], atol=0.02)
    assert adapted.phrases.pairs == [("new", "york")]


def test_a_model_file_is_the_same_teacher_as_its_run(tmp_path):
    mindvec.load(FIXTURES / "v3/parts").save(tmp_path / "m.mindvec")
    settings = (mindvec.Config(teacher=p) for p in (FIXTURES / "v3/parts", tmp_path / "m.mindvec"))
    assert len({read_earlier(each, False)["teacher"].identity for each in settings}) == 1


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [
        ("v.txt", None, "leaves out the subwords, the phrases, the tokenizer, the recommender. A"),
        ("v.bin", "fasttext", "leaves out the phrases, the tokenizer, the recommender. A .mindvec"),
        ("v.mindvec", None, None),
    ],
)
def test_an_export_says_what_it_loses(tmp_path, capsys, name, format, expected):
    model = whole_model(WORDS[:4])
    mindvec.export(model, tmp_path / name, format)
    said = capsys.readouterr().err
    assert expected in said if expected else not said
    np.testing.assert_allclose(mindvec.load(tmp_path / name).matrix, model.matrix, atol=1e-4)


def test_serving_needs_no_training_library(python):
    code = f"""
import sys, mindvec
sys.modules.update(scipy=None, sklearn=None, mindspore=None, faiss=None)
model = mindvec.load({str(FIXTURES / "model/v1.mindvec")!r})
model.most_similar("Kingdom"), model.recommend(["king"]), model.close_spellings("kin")
mindvec.export(model, "m.mindvec")
mindvec.NeighbourIndex.build(model)
"""
    assert "InputError: an index needs faiss" in python("-c", code).stderr
