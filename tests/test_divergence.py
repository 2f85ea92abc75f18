import numpy as np
import pytest
from planted import topic_lines
from resolving import resolved

import mindvec
from mindvec.errors import DivergedError
from mindvec.runs.divergence import diverged


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "the corpus"),
        ({"lr": 2, "window_size": 20}, "the learning rate, lr 2"),
        ({"lr": 0.07, "window_size": 200}, "the wide window_size 200"),
        ({"neg_sample_num": 200}, "the many negatives of neg_sample_num 200"),
        ({"ns_exponent": 4}, "ns_exponent 4"),
        ({"threads": 64}, "the 64 threads"),
        ({"engine": "graph", "batch_size": 100_000}, "batch_size 100000"),
        ({"teacher": "t.txt", "teacher_weight": 500}, "teacher_weight 500"),
    ],
)
def test_the_most_unusual_setting_is_named_first(settings, cause):
    error = diverged(resolved(**{"threads": 1} | settings), 1, "the loss is nan", 100, None)
    assert f"likely cause is {cause}" in str(error)


def test_huge_pre_trained_vectors_are_blamed_and_not_the_rate(tmp_path):
    lines = topic_lines(300)
    words = sorted({word for line in lines for word in line})
    matrix = 1e18 * np.random.default_rng(0).normal(size=(len(words), 32))
    mindvec.export(mindvec.WordVectors(words, matrix.astype("f4")), tmp_path / "huge.npy")
    with pytest.raises(DivergedError, match="likely cause is pre_trained") as caught:
        mindvec.train(lines, pre_trained=tmp_path / "huge.npy", sample=0, threads=1)
    assert "learning rate" not in str(caught.value)
