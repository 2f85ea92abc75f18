"""Every declared feature on two real ranks, which talk over loopback or HCCL."""

import functools
import json

import mindspore as ms
import numpy as np
import pytest
from objective_cases import numeric_gradients, random_rows
from planted import topic_purity
from rank_processes import run_on_two_ranks
from test_ranks import on_ranks

import mindvec
from behaviour import own_rank
from behaviour.cases import ON_TWO_RANKS, PAIRS
from behaviour.merging_cases import BOOST, DIMENSIONS, WORDS, tables_after_each_merge
from mindvec.backends.cpu.tables import FloatTables
from mindvec.backends.reference.losses import global_hinge
from mindvec.distributed import packing


@pytest.fixture(scope="module")
def two_ranks(kernels, tmp_path_factory):
    return run_on_two_ranks([own_rank.__file__], tmp_path_factory, kernels | {"STAND_IN_GPUS": "2"})


@pytest.mark.parametrize("case", ON_TWO_RANKS, ids=str)
def test_two_ranks_train_each_pair_once_and_end_alike(two_ranks, expected_pairs, case):
    first, second = (np.load(folder / "found.npz")[str(case)] for folder in two_ranks)
    np.testing.assert_array_equal(first, second)
    run = two_ranks[0] / str(case)
    metrics = json.loads((run / "metrics.json").read_text())
    assert (metrics["ranks"], metrics["number_format"]) == (2, case.number_format)
    assert [epoch["pairs"] for epoch in metrics["epochs"][:2]] == expected_pairs(case)
    assert topic_purity(mindvec.load(run)) > 0.9
    assert [path.name for path in (two_ranks[1] / str(case)).iterdir()] == ["records"]


def test_a_run_that_merges_late_resumes_to_the_same_bytes(two_ranks):
    assert "merges_late: {value: true" in (two_ranks[0] / "resumed/config.yaml").read_text()
    np.testing.assert_array_equal(*np.load(two_ranks[0] / "found.npz")["resumed"])


def test_the_merge_on_a_device_is_that_on_the_host(two_ranks, monkeypatch):
    def on_the_host(ranks):
        tables = FloatTables(mindvec.SkipGram(WORDS, DIMENSIONS).layouts, DIMENSIONS)
        tables.randomize(1)
        return tables_after_each_merge(tables, tables.merger(ranks, BOOST), ranks.rank)

    monkeypatch.setattr(packing, "values_per_float", lambda ranks: 1)  # so it hardly rounds
    found = np.array([np.load(folder / "found.npz")["merged"] for folder in two_ranks])
    np.testing.assert_allclose(found, on_ranks(2, on_the_host), atol=1e-4, equal_nan=False)
    np.testing.assert_array_equal(found[0, -1], found[1, -1])


@pytest.mark.parametrize("rank", [0, 1])
def test_global_hinge_passes_no_gradient_through_the_other_rank(two_ranks, rank):
    found, own = np.load(two_ranks[rank] / "found.npz"), random_rows(rank)
    terms_of = functools.partial(global_hinge, margin=0.5, other_ranks=[random_rows(1 - rank)])
    np.testing.assert_allclose(found["terms"], terms_of(own), 1e-5, equal_nan=False)
    expected = np.concatenate([gradient.ravel() for gradient in numeric_gradients(terms_of, own)])
    np.testing.assert_allclose(found["gradients"], expected, 1e-3, 1e-3, equal_nan=False)


def test_a_query_meets_the_answers_of_both_ranks_under_the_global_hinge(two_ranks):
    first, last = json.loads((two_ranks[0] / "gathering/metrics.json").read_text())["epochs"]
    for name in ("local_centers", "local_negatives"):
        negatives = first["term_details"][name]["count"] / len(PAIRS)
        assert 48.5 < negatives <= 2 * 25 - 1  # a few pairs share a text
    assert last["loss"] < first["loss"]


def test_unevenly_filled_adam_ranks_make_the_update_of_one(two_ranks):
    ms.set_context(mode=ms.GRAPH_MODE)
    expected = own_rank.adam_after(own_rank.pairs(), ranks=1)
    for folder in two_ranks:
        np.testing.assert_allclose(
            np.load(folder / "found.npz")["uneven"], expected, 1e-4, 1e-6, False
        )


def test_a_causal_loss_is_divided_by_the_real_targets_of_all_ranks(two_ranks):
    (epoch,) = json.loads((two_ranks[0] / "language_model/metrics.json").read_text())["epochs"]
    targets = sum(len(line) - 1 for line in own_rank.UNEVEN_LINES)
    nats = np.log(len({word for line in own_rank.UNEVEN_LINES for word in line}))
    term = epoch["term_details"]["softmax"]
    assert term["count"] == targets
    assert (term["sum"], epoch["loss"]) == pytest.approx((targets * nats, nats), rel=1e-4)


def test_ranks_with_other_settings_or_teachers_stop(two_ranks):
    for found in (np.load(folder / "found.npz") for folder in two_ranks):
        assert "differ in seed" in str(found["refusal"])
        assert "differ in their teacher's vectors" in str(found["refused_teacher"])
