"""Data and settings on which a run once learned little or nothing. Only the public API is used."""

import pytest
from planted import id_lines, play_lines, prose_lines, topic_purity

import mindvec


def test_cbow_with_subwords_learns_long_ids_in_fixed_point():
    """A window's input is then the mean of over 700 rows."""
    lines, topics = id_lines(2000, topics=100)
    vectors = mindvec.train(lines, model="cbow", subwords=True, sample=1e-3, emb_size=32)
    assert topic_purity(vectors, topics) > 0.8


@pytest.mark.parametrize(
    ("log", "settings"),
    [
        ({"count": 20_000, "most_repeats": 20}, {"sample": 1e-3, "train_epoch": 1}),
        ({"count": 8000, "most_repeats": 30}, {"train_epoch": 3}),
        ({"count": 1500, "most_repeats": 200, "topics": 5}, {"sample": 0, "train_epoch": 1}),
        (
            {"count": 30_000, "most_repeats": 6, "loop": 2},
            {"sample": 1e-3, "train_epoch": 1, "window_size": 1, "lr": 0.1},
        ),
    ],
    ids=str,
)
def test_shared_negatives_match_unshared_ones_on_a_log_of_plays(write, log, settings):
    text = write("".join(" ".join(line) + "\n" for line in play_lines(**log)))
    shared = topic_purity(mindvec.train(text, **settings))
    unshared = topic_purity(mindvec.train(text, shared_negatives=False, **settings))
    assert shared > unshared - 0.03 > 0.5


def test_many_deterministic_threads_train_as_well_as_two():
    lines = prose_lines(60_000)
    few, many = (
        topic_purity(
            mindvec.train(lines, deterministic=True, threads=n, sample=1e-3, train_epoch=1)
        )
        for n in (2, 128)
    )
    assert many > few - 0.03 > 0.9
