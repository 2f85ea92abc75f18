"""What every back end must do with every feature that it declares, and with those it does not."""

import json

import numpy as np
import pytest
from device_under_test import DEVICE
from planted import topic_purity

import mindvec
from behaviour.cases import DECLARED, FEATURES, LINES, UNDECLARED
from behaviour.support_table import support_table
from mindvec.backends.declared import BACKENDS


def assert_learned(case, vectors, folder, expected_pairs):
    metrics = json.loads((folder / "metrics.json").read_text())
    assert (metrics["engine"], metrics["number_format"]) == (
        case.backend.engine,
        case.number_format,
    )
    assert metrics["device"] == case.settings["device_target"]
    assert metrics["epochs"][-1]["loss"] < metrics["epochs"][0]["loss"]
    assert [epoch["pairs"] for epoch in metrics["epochs"][:2]] == expected_pairs(case)
    assert topic_purity(vectors) > 0.9


@pytest.mark.parametrize("case", DECLARED, ids=str)
def test_a_deterministic_run_learns_and_resumes_to_the_same_bytes(
    case, folder, expected_pairs, capsys
):
    settings = case.settings | {"deterministic": True, "threads": 3, "output_dir": folder}
    if case.backend.name != "cpu":  # these are slow here. The next test trains their five epochs
        settings["train_epoch"] = 2
    unbroken = mindvec.train(case.corpus, **settings)
    assert_learned(case, unbroken, folder, expected_pairs)
    max(folder.glob("checkpoints/*.ckpt")).unlink()
    resumed = mindvec.train(case.corpus, resume=True, **settings)
    assert "Resuming from" in capsys.readouterr().err
    np.testing.assert_array_equal(resumed.matrix, unbroken.matrix)


@pytest.mark.parametrize(
    "case",
    [c for c in DECLARED if c.backend.name == "cpu" or c.feature == "model skipgram"],
    ids=str,
)
def test_racing_threads_and_streams_learn(case, folder, expected_pairs):
    vectors = mindvec.train(LINES, threads=4, output_dir=folder, **case.settings)
    assert_learned(case, vectors, folder, expected_pairs)


@pytest.mark.parametrize("case", UNDECLARED, ids=str)
def test_what_is_not_declared_is_refused(case, folder):
    with pytest.raises(mindvec.InputError, match=f"{case.feature}.*needs the graph engine"):
        mindvec.train(case.corpus, output_dir="run", **case.settings)
    assert not (folder / "run").exists()


CPU, CUDA, _ = BACKENDS
fused = pytest.mark.skipif(DEVICE != "CPU", reason="the fused engine keeps MindSpore on the CPU")
INT16_EDGES = [
    (name, edge, beyond)
    for name, (lowest, highest) in CPU.int16.ranges.items()
    for edge, beyond in [
        (lowest, type(lowest)(lowest * 0.99)),
        (highest, highest + max(highest // 9, 0.01 if highest < 1 else 1)),
    ]
    if edge
]


@fused
@pytest.mark.parametrize(("name", "edge", "beyond"), INT16_EDGES, ids=str)
def test_int16_learns_at_each_limit_and_gives_way_to_floats_beyond(
    folder, capsys, name, edge, beyond
):
    assert topic_purity(mindvec.train(LINES, device_target="CPU", **{name: edge})) > 0.9
    assert "(CPU, int16)" in capsys.readouterr().err
    if beyond:
        mindvec.train(LINES, device_target="CPU", fixed_point=True, train_epoch=1, **{name: beyond})
        shown = capsys.readouterr().err
        assert f"fixed_point is False, and not True, because fixed point needs {name}" in shown
        assert "(CPU, float32)" in shown


@fused
def test_bands_learn_and_resume_to_the_same_bytes(folder, expected_pairs, capsys):
    settings = {"device_target": "CPU", "bands": True, "sample": 1e-4, "output_dir": folder}
    settings |= {"deterministic": True, "threads": 3}
    unbroken = mindvec.train(LINES, **settings)
    assert topic_purity(unbroken) > 0.9
    pairs = json.loads((folder / "metrics.json").read_text())["epochs"][0]["pairs"]
    of_windows = expected_pairs(DECLARED[0]._replace(feature="model skipgram"))[0]
    assert pairs != of_windows and pairs == pytest.approx(of_windows, rel=0.02)
    max(folder.glob("checkpoints/*.ckpt")).unlink()
    resumed = mindvec.train(LINES, resume=True, **settings)
    assert "Resuming from" in capsys.readouterr().err
    np.testing.assert_array_equal(resumed.matrix, unbroken.matrix)


@fused
def test_cuda_learns_at_its_widest_row_and_refuses_a_wider_one(folder):
    widest = CUDA.limits.ranges["emb_size"][1]
    settings = {"device_target": "GPU", "engine": "fused", "train_epoch": 1, "lr": 0.2}
    lines = [line[:100] for line in LINES[:8]]
    vectors = mindvec.train(lines, emb_size=widest, sample=0, output_dir=folder, **settings)
    assert vectors.matrix.shape[1] == widest
    assert json.loads((folder / "metrics.json").read_text())["epochs"][0]["loss"] < 4
    with pytest.raises(mindvec.InputError, match=f"at most {widest}"):
        mindvec.train(lines, emb_size=widest + 1, **settings)


def test_every_feature_has_a_back_end():
    assert {case.feature for case in DECLARED} == set(FEATURES)


def test_the_manuals_support_table_is_up_to_date(checkout):
    manual = (checkout / "docs/devices.md").read_text()
    assert support_table() in manual, "paste in what tests/behaviour/support_table.py prints"
