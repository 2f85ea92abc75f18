"""Damage to a stored file is refused, and never changes an answer."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_model_file import assert_same_model, whole_model

import mindvec
from mindvec import InputError, NeighbourIndex, WordVectors
from mindvec.data.prepared import PreparedCorpus
from mindvec.io import tensor_file
from mindvec.recommend.storage import read_recommender, write_recommender
from mindvec.vectors.unseen_words import SubwordRows

FIXTURES = Path(__file__).parents[1] / "fixtures"
CHECKED = FIXTURES / "checksums"  # never regenerate it


def flipped(content, at, bit=0):
    return content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]


def assert_refused_or_same(path, read, places):
    content, expected = path.read_bytes(), pickle.dumps(read())
    for at in places:
        path.write_bytes(flipped(content, at, at % 3))
        try:
            assert pickle.dumps(read()) == expected, at
        except InputError as error:
            assert path.parent.name in str(error)


@pytest.fixture
def all_are_large(monkeypatch):
    monkeypatch.setattr(tensor_file, "MOST_BYTES_CHECKED", 0)


@pytest.fixture(scope="module")
def trained_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    settings = {"subwords": True, "phrases": True, "min_count": 1, "emb_size": 4, "threads": 1}
    mindvec.train(FIXTURES / "v3/corpus.txt", output_dir=folder, train_epoch=1, **settings)
    return folder


@pytest.fixture
def run(trained_run, tmp_path):
    return shutil.copytree(trained_run, tmp_path / "run")


def test_a_large_model_is_checked_as_it_is_read(tmp_path):
    matrix = np.ones((1100, 1 << 14), np.float32)
    WordVectors(range(len(matrix)), matrix).save(path := tmp_path / "m.mindvec")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(4096))
    loaded = mindvec.load(path)
    assert loaded[3].all() and loaded[[0, 1099]].all() and mindvec.load(path, 9).matrix.all()
    for use in (
        lambda: [loaded[word] for word in loaded],
        lambda: loaded[loaded.words],
        lambda: loaded.most_similar(3),
        lambda: loaded.matrix,
        lambda: pickle.dumps(loaded),
        lambda: loaded.save(tmp_path / "copy"),
        lambda: mindvec.export(loaded, tmp_path / "copy.bin"),
    ):
        with pytest.raises(InputError, match=r"m\.mindvec: the file is damaged"):
            use()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_arrays_that_are_checked_late_give_the_same_answers(tmp_path, all_are_large, dtype):
    whole_model().save(path := tmp_path / "m.mindvec", dtype)
    loaded = mindvec.load(path)
    assert_same_model(loaded, whole_model(), 2e-2)
    assert_same_model(pickle.loads(pickle.dumps(loaded)), loaded, 0)
    loaded.save(tmp_path / "again", dtype)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    first = mindvec.load(path, limit=2)
    first.matrix[1] = first.matrix[0]
    assert first.most_similar("king") == [("new_york", pytest.approx(1))]


@pytest.mark.parametrize("stored", [FIXTURES / "model/v1.mindvec", CHECKED / "model.mindvec"])
def test_every_part_of_a_large_model_is_checked(write, all_are_large, stored):
    path = write(stored.read_bytes(), "m.mindvec")
    assert_same_model(mindvec.load(path), whole_model(), 2e-2)
    assert_refused_or_same(path, lambda: mindvec.load(path), range(8, path.stat().st_size, 47))


def test_a_recommender(tmp_path):
    write_recommender(whole_model().recommender, path := tmp_path / "recommender.safetensors")
    assert_refused_or_same(path, lambda: read_recommender(path), range(0, path.stat().st_size, 11))


def test_a_recommender_without_checksums_names_no_item_that_it_lacks(write):
    stored = FIXTURES / "items/recommender.safetensors"
    content, neighbours = stored.read_bytes(), read_recommender(stored).counts.neighbours
    with pytest.raises(InputError, match="damaged"):
        read_recommender(write(flipped(content, content.rindex(neighbours.tobytes()) + 3, 7), "r"))


def test_the_settings_of_an_index(tmp_path):
    vectors = WordVectors(range(1000), np.arange(2000).reshape(-1, 2) ** 2 % 1009 - 500)
    NeighbourIndex.load(FIXTURES / "model/v1.index", vectors).save(path := tmp_path / "index")
    content = path.read_bytes()
    path.write_bytes(flipped(content, content.index(b",", content.index(b"probes")) - 1))
    with pytest.raises(InputError, match="damaged"):
        NeighbourIndex.load(path, vectors)


def test_subwords(tmp_path):
    whole_model(dimensions=400).unseen.stored.write(path := tmp_path / "subwords.npz")
    size, shape = path.stat().st_size, path.read_bytes().index(b"(12, 400)")
    places = [*range(0, 300, 7), *range(shape, shape + 9), size // 2, *range(size - 400, size, 7)]
    assert_refused_or_same(path, lambda: SubwordRows.read(path), places)


@pytest.mark.parametrize("name", ["phrases.tsv", "vocab.tsv", "vectors.txt", ".run.json"])
@pytest.mark.parametrize("damage", [lambda data: flipped(data, len(data) - 2), lambda d: d[:-2]])
def test_the_text_files_of_a_run(run, name, damage):
    (run / name).write_bytes(damage((run / name).read_bytes()))
    with pytest.raises(InputError, match=f"{name} is damaged"):
        mindvec.load(run)


def test_vectors_that_were_rewritten_on_purpose_are_read(run):
    vectors = mindvec.load(run)
    vectors.matrix *= -1
    mindvec.export(vectors, run / "vectors.txt")
    np.testing.assert_array_equal(mindvec.load(run).matrix, vectors.matrix)


def test_the_manifest_of_prepared_data(run):
    path = next(run.glob("records/blocks-*/manifest.json"))

    def read():
        corpus = PreparedCorpus(path.parent)
        return corpus.block_count, corpus.block_tokens, corpus.halo, corpus.tokens_read

    assert_refused_or_same(path, read, range(0, 110))


def test_a_stored_run_with_checksums_opens(tmp_path):
    run = shutil.copytree(CHECKED / "run", tmp_path / "run")
    assert mindvec.load(run).tokenize("In New York!") == ["in", "new_york"]
    (run / "phrases.tsv").write_text("first\tsecond\tscore\tcount\n")
    with pytest.raises(InputError, match="damaged"):
        mindvec.load(run)
