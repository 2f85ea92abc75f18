"""The counts, the blend's scores and its fit, each against a plain statement of it."""

from collections import Counter
from itertools import combinations, groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindvec import WordVectors
from mindvec.recommend import item_counts
from mindvec.recommend.blend import SCORES, Blend
from mindvec.recommend.blend_fitting import START, Trials, fit_blend
from mindvec.recommend.item_counts import ItemCounts
from mindvec.recommend.item_filter import Wishes
from mindvec.recommend.ranking import ItemRanker
from mindvec.recommend.recommender import Recommender
from mindvec.recommend.shortlists import Shortlists


def sessions_of(ids):
    return [list(own) for is_item, own in groupby(ids, lambda item: item >= 0) if is_item]


def plain_pairs(ids, items):
    """Returns [items, items, 3], with the columns AFTER, NEAR and ADJACENT."""
    table = np.zeros((items, items, 3))
    for session in sessions_of(ids):
        for (at, first), (later, second) in combinations(enumerate(session), 2):
            if first != second and (distance := later - at) <= 10:
                table[first, second] += 1 / distance, 1 / distance, distance == 1
                table[second, first] += 0, 1 / distance, distance == 1
    return table


def dense(counts):
    table = np.zeros((len(counts.events), len(counts.events), 3))
    table[np.arange(len(table)).repeat(np.diff(counts.starts)), counts.neighbours] = counts.pairs
    return table


@given(st.lists(st.tuples(st.integers(-1, 7), st.integers(0, 2)), max_size=60))
def test_counting_in_stages_and_parts_gives_the_whole_counts(events):
    ids, stages = np.array(events, np.int32).reshape(-1, 2).T
    counts = ItemCounts.empty(8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item_counts, "_EVENTS_AT_ONCE", 7)
        for stage in range(3):
            counts = counts.plus_sessions(ids, stages, stage)
    expected, endings = plain_pairs(ids, 8), Counter(own[-1] for own in sessions_of(ids))
    np.testing.assert_allclose(dense(counts), expected, 1e-5)
    np.testing.assert_allclose(counts.totals, expected.sum(axis=1), 1e-5)
    assert counts.events.tolist() == np.bincount(ids[ids >= 0], minlength=8).tolist()
    assert counts.endings.tolist() == [endings[item] for item in range(8)]
    moved = counts.renumbered(np.array([-1, 6, 5, 4, 3, 2, 1, 0]), 9)
    np.testing.assert_array_equal(dense(moved)[:7, :7], dense(counts)[:0:-1, :0:-1])


def test_an_item_keeps_its_strongest_neighbours_and_its_whole_total(monkeypatch):
    monkeypatch.setattr(item_counts, "MOST_NEIGHBOURS", 2)
    ids = np.concatenate([[0, other, -1] * times for other, times in enumerate([0, 1, 9, 2, 5])])
    counts = ItemCounts.empty(5).plus_sessions(ids.astype(np.int32))
    assert (counts.neighbours[: counts.starts[1]].tolist(), counts.totals[0, 1]) == ([2, 4], 17)


def random_model(items, events, dimensions=6):
    random = np.random.default_rng(0)
    ids = np.where(random.random(events) < 0.2, -1, random.integers(items, size=events))
    inputs, outputs = random.normal(size=(2, items, dimensions)).astype(np.float32)
    counts = ItemCounts.empty(items).plus_sessions(ids.astype(np.int32))
    blend = Blend(dict(zip(SCORES, random.random(len(SCORES)), strict=True)), may_repeat=True)
    return ids, inputs, Recommender(outputs, inputs.mean(axis=0), counts, 0.5, blend, blend)


@pytest.mark.parametrize("length", [1, 5, 70])
def test_the_scores_are_those_of_the_manual(length):
    ids, inputs, model = random_model(25, 300)  # so every neighbour takes the second hop
    history = np.random.default_rng(length).integers(25, size=length, dtype=np.int32)
    ages, is_item = np.arange(length), history[::-1, None] == np.arange(25)
    decays = np.array([ages == 0, 0.6**ages * (ages < 8), 0.95**ages * (ages < 50)])
    means = decays / decays.sum(axis=1, keepdims=True) @ is_item
    after, near, adjacent = plain_pairs(ids, 25).transpose(2, 0, 1)
    tables = [t / np.sqrt(np.outer(t.sum(axis=1) + 3, t.sum(axis=0) + 3)) for t in (after, near)]
    unit = inputs / np.linalg.norm(inputs, axis=1, keepdims=True)
    popularity, times = np.log(model.counts.events), is_item.sum(axis=0)
    expected = np.vstack(
        [
            (means @ inputs + model.offset) @ model.outputs.T,
            means @ unit @ unit.T,
            *(np.log1p(100 * means @ table) for table in tables),
            np.log1p(100 * means[1] @ (adjacent / adjacent.sum(axis=1, keepdims=True))),
            *(np.log1p(1000 * means @ table @ table) for table in tables),
            [popularity, popularity**2 / 5, popularity * 3 / (length + 1)],
            np.log1p(model.counts.endings),
            [times > 0, np.log1p(times), 0.8**ages * (ages < 50) @ is_item],
            np.outer([1 - np.count_nonzero(times) / length, np.log1p(length)], times > 0),
            is_item[0],
        ]
    )
    lists = next(ItemRanker(model, inputs).shortlists([history], 25, START, Wishes()))
    np.testing.assert_allclose(lists.scores[0], expected.T, atol=1e-4)


def test_a_batch_ranks_as_single_calls_do_and_a_category_is_scored_whole():
    _, inputs, model = random_model(3000, 30_000)
    vectors, random = WordVectors(range(3000), inputs, recommender=model), np.random.default_rng(1)
    histories = [random.integers(3000, size=length) for length in (0, 1, 2, 9, 300, 1, 60)]
    category = random.choice(3000, 400, replace=False)
    for options in {}, {"exclude_seen": True}, {"candidates": category}:
        batch = vectors.recommend_many(histories, **options)
        for history, own in zip(histories, batch, strict=True):
            assert dict(vectors.recommend(history, **options)) == pytest.approx(dict(own), abs=1e-4)
            assert len(own) == 10
    whole = [item for item, _ in vectors.recommend(histories[3], 3000) if int(item) in category]
    assert [item for item, _ in vectors.recommend(histories[3], candidates=category)] == whole[:10]


def test_a_row_of_zeros_gains_nothing_by_its_vector():
    _, inputs, model = random_model(25, 300)
    inputs[7], model.outputs[7] = 0, 99 * (inputs[3] + model.offset)
    vectors = WordVectors(range(25), inputs, recommender=model)
    assert "7" not in dict(vectors.recommend([3], 25, method="vectors"))
    lists = next(ItemRanker(model, inputs).shortlists([np.array([3])], 25, START, Wishes()))
    assert (lists.scores[0, 7, :6] <= lists.scores[0, :, :6]).all()


def test_fitting_finds_planted_weights():
    random, planted = np.random.default_rng(0), np.linspace(-0.5, 0.5, len(SCORES))
    scores = random.normal(size=(4000, 12, len(planted))).astype(np.float32)
    targets = (scores @ planted + random.gumbel(size=(4000, 12))).argmax(axis=1)
    items = np.tile(np.arange(12), (4000, 1))
    fitted = fit_blend(Trials.of([Shortlists(items, scores, items >= 0, items < 0)], targets))
    np.testing.assert_allclose(fitted.array, planted, atol=0.07)
    assert not fitted.may_repeat


@pytest.mark.parametrize(("repeats", "may_repeat"), [(1, False), (20, True)])
def test_the_newest_item_is_offered_again_only_after_several_repeats(repeats, may_repeat):
    scores = np.random.default_rng(0).normal(size=(100, 12, len(SCORES))).astype(np.float32)
    items, targets = np.tile(np.arange(12), (100, 1)), np.int32(np.arange(100) >= repeats)
    fitted = fit_blend(Trials.of([Shortlists(items, scores, items >= 0, items == 0)], targets))
    assert fitted.may_repeat == may_repeat
    assert np.isfinite(fitted.array).all()
