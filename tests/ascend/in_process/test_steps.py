"""What a step computes on the Ascend back end, and what it launches."""

import pytest
from ascend.launch_log import NEXT_BATCH, logged_launches, steps_of
from planted import topic_lines

import mindvec
from mindvec.backends.graph_mode.check import check_steps

SETTINGS = {"emb_size": 8, "sample": 0, "batch_size": 96, "train_epoch": 1, "min_count": 1}
WORDS = 8 * 13


def a_step(**settings):
    lines = topic_lines(150, words_per_topic=13)
    with logged_launches() as launches:
        assert len(mindvec.train(lines, **SETTINGS | {"subwords": False} | settings)) == WORDS
    return steps_of(launches)[0]


def passes_over_a_table(launch):
    """Only gathering and scattering may take a table. A copy would be a launch of its own."""
    by_rows = "aclnnIndexSelect", "aclnnIndexAdd", "ACLOP GatherV2"
    return f"[{WORDS},8]" in launch.tensors and launch.name not in by_rows


def test_the_steps_match_the_reference():
    findings = list(check_steps("Ascend"))
    assert all(finding.passed for finding in findings), findings


@pytest.mark.parametrize(
    ("settings", "most"),
    [({}, 26), ({"model": "cbow"}, 31), ({"subwords": True}, 44), ({"model": "joint"}, 48)],
    ids=str,
)
def test_negative_sampling_makes_few_launches_and_copies_no_table(settings, most):
    step = a_step(**settings)
    assert len(step) <= most
    assert [launch.name for launch in step if launch.compiles_at_run_time] == [NEXT_BATCH]
    assert list(filter(passes_over_a_table, step)) == []


def test_the_general_step_copies_no_table():
    assert list(filter(passes_over_a_table, a_step(loss="hinge", subwords=True))) == []


def test_the_step_for_pairs_copies_no_table(tmp_path):
    pairs = [(" ".join(line[:3]), " ".join(line[3:])) for line in topic_lines(150, 12, 0, 8, 13)]
    mindvec.export(mindvec.WordVectors(["t0w0"], [[1.0] * 8]), start := tmp_path / "start.txt")
    settings = {"pre_trained": start, "l2sp": 1, "subwords": True, "label_smoothing": 0.1}
    with logged_launches() as launches:
        assert len(mindvec.train(pairs=pairs, train_epoch=1, batch_size=7, **settings)) == WORDS
    assert list(filter(passes_over_a_table, steps_of(launches)[0])) == []


def test_the_log_shows_a_step_that_does_pass_over_its_tables():
    assert any(map(passes_over_a_table, a_step(optimizer="adam")))
