import faiss
import numpy as np
import pytest

import mindvec
from mindvec import InputError, NeighbourIndex, WordVectors


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    """Loose clusters in an odd number of dimensions, with unequal lengths, stored as int8."""
    generator, path = np.random.default_rng(0), tmp_path_factory.mktemp("index") / "m.mindvec"
    rows = np.tile(generator.normal(size=(30, 15)), (50, 1)) + generator.normal(size=(1500, 15))
    WordVectors(range(1500), rows * generator.lognormal(size=(1500, 1))).save(path, "int8")
    return mindvec.load(path)


@pytest.fixture(scope="module")
def index(vectors):
    faiss.omp_set_num_threads(1)  # its threads spin while other tests hold the cores
    return NeighbourIndex.build(vectors)


def test_most_neighbours_are_found_with_their_exact_cosines(vectors, index):
    exact, found = (vectors.neighbours(vectors.words, indexer=each) for each in (None, index))
    kept = [len(dict(a).keys() & dict(b).keys()) for a, b in zip(exact, found, strict=True)]
    assert np.mean(kept) >= 9.5
    assert index.probes < index.lists.nlist
    for word, cosine in vectors.most_similar(7, indexer=index):
        assert cosine == pytest.approx(vectors.similarity(7, word), abs=1e-5)


def test_more_neighbours_than_the_scanned_lists_hold(vectors, index):
    assert len(vectors.most_similar(7, topn=5000, indexer=index)) == 1499
    assert vectors.neighbours([], indexer=index) == []


def test_a_saved_index_opens_only_with_its_own_vectors(vectors, index, tmp_path):
    index.save(path := tmp_path / "m.index")
    same, changed = (WordVectors(vectors.words, vectors[vectors.words]) for _ in range(2))
    found = same.most_similar([1, 2], [3], indexer=NeighbourIndex.load(path, same))
    assert found == vectors.most_similar([1, 2], [3], indexer=index)
    changed.matrix[700, 3] += 1
    with pytest.raises(InputError, match="built from other vectors"):
        NeighbourIndex.load(path, changed)
    with pytest.raises(InputError, match="built from other vectors"):
        changed.most_similar(1, indexer=index)
    path.write_bytes(path.read_bytes()[:-9] + b"123456789")
    with pytest.raises(InputError, match="damaged"):
        NeighbourIndex.load(path, vectors)


def test_version_1_opens(checkout):
    vectors = WordVectors(range(1000), np.arange(2000).reshape(-1, 2) ** 2 % 1009 - 500)
    index = NeighbourIndex.load(checkout / "tests/fixtures/model/v1.index", vectors)
    assert vectors.most_similar(7, indexer=index)[0][0] == vectors.most_similar(7)[0][0]


def test_bad_requests(vectors, index):
    with pytest.raises(InputError, match="recall must be"):
        NeighbourIndex.build(vectors, recall=95)
    with pytest.raises(InputError, match="needs 1,000 words"):
        NeighbourIndex.build(WordVectors("a", [[1]]))
    with pytest.raises(ValueError, match="restrict_vocab"):
        vectors.most_similar(1, restrict_vocab=5, indexer=index)
