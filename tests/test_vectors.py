import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mindvec import InputError, WordVectors, load
from mindvec.vectors.text_format import write_text_vectors

ROWS = "cat 1 0 0.5\ndog 0.9 0.1 0.5\ncafé 0 1 0\n"


@pytest.fixture
def load_text(tmp_path):
    def load_text(text):
        (tmp_path / "v.txt").write_bytes(text.encode())
        return load(tmp_path / "v.txt")

    return load_text


@given(
    arrays(
        np.float32,
        st.tuples(st.just(4), st.integers(1, 5)),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    )
)
def test_values_round_trip_as_float32(tmp_path_factory, matrix):
    path = tmp_path_factory.getbasetemp() / "round-trip.txt"
    write_text_vectors(WordVectors(["007", "a,b", "#]", "語"], matrix), path)
    loaded = load(path)
    assert loaded.words == ["007", "a,b", "#]", "語"]
    assert loaded.matrix.tobytes() == matrix.tobytes()


@pytest.mark.parametrize(
    "text", [ROWS, "3 3\n" + ROWS, "\ufeff3 3\r\n" + ROWS.replace("\n", " \r\n") + "\r\n"]
)
def test_forms_of_one_file(load_text, text):
    vectors = load_text(text)
    assert vectors.words == ["cat", "dog", "café"]
    np.testing.assert_array_equal(vectors["dog"], np.float32([0.9, 0.1, 0.5]))


def test_a_key_may_hold_a_space(load_text):
    assert load_text("2 3\nnew york 1 0 0\nparis 0 1 0\n").words == ["new york", "paris"]


def test_the_first_of_two_rows_for_a_word_is_kept(load_text, capsys):
    vectors = load_text("3 2\ncat 1 0\ncat 0 1\ndog 1 1\n")
    assert (vectors.words, vectors["cat"].tolist()) == (["cat", "dog"], [1, 0])
    assert capsys.readouterr().err.count("Warning") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("4 3\n" + ROWS, "should have 4 rows, but has 3"),
        ("3 3\ncat 1 0 0.5\ndog 0.9 0.1", "line 3.*promises 3 rows"),
        ("1 2\ncat 1 0 0.5\n", "line 2"),
        (ROWS + "ant 1 nan 0\n", "line 4"),
        (ROWS + "ant 1 1e99 0\n", "line 4"),
        (ROWS + "ant  1 2 3\n", "line 4"),
        ("the cat sat\n", "line 1"),
    ],
)
def test_bad_files(load_text, text, message):
    with pytest.raises(InputError, match=f"v.txt.*{message}"):
        load_text(text)


def test_neighbours_agree_with_gensim():
    words, matrix = list("abcdefghijkl"), np.random.default_rng(0).normal(size=(12, 5))
    ours, theirs = WordVectors(words, matrix), KeyedVectors(5)
    theirs.add_vectors(words, matrix)
    for query in [{"positive": "a"}, {"positive": ["a", "b"], "negative": ["c"], "topn": 9}]:
        found, expected = dict(ours.most_similar(**query)), dict(theirs.most_similar(**query))
        assert list(found) == list(expected)
        assert found == pytest.approx(expected, abs=1e-6)
    assert len(ours.most_similar("a", topn=99)) == 11
    with pytest.raises(KeyError, match="zebra"):
        ours.most_similar("zebra")
