"""`train --events NEW --pre_trained RUN` carries a run's counts, histories and blend forward."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from test_recommending import shoppers
from test_shortlists import dense

import mindvec
from mindvec.inputs.events.event_log import EventLog
from mindvec.runs.training_data import kept_events_of, training_data_of

FIXTURE = Path(__file__).parent / "fixtures" / "items" / "refreshed"
SESSIONS = [[f"{item} cm" for item in own] for own in shoppers(240)]
SESSIONS[5][9] = "new hat"


def write_log(name, first, end, users=range(240)):
    """An event's time is its place in its session. Six hours pass before the seventh."""
    rows = [
        f"u{user},{item},{1_600_000_000 + at + 21_600 * (at >= 6)}\n"
        for user in users
        for at, item in list(enumerate(SESSIONS[user]))[first:end]
    ]
    Path(name).write_text("user,item,time\n" + "".join(rows))
    return name


def train(log, output_dir, **settings):
    return mindvec.train(events=log, output_dir=output_dir, emb_size=16, threads=1, **settings)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`first` lacks the last three events of each user, and 20 users. `whole` lacks only one."""
    folder = tmp_path_factory.mktemp("runs")
    train(write_log(folder / "first.csv", 0, 9, range(220)), folder / "first")
    train(write_log(folder / "whole.csv", 0, 11), folder / "whole")
    return folder


@pytest.fixture
def shop(runs, cli):
    return shutil.copytree(runs / "first", "shop")


def yesterday(first=9):
    rows = Path(write_log("old.csv", first, 11, range(220))).read_text()
    rows += Path(write_log("new.csv", 0, 11, range(220, 240))).read_text().partition("\n")[2]
    Path("yesterday.csv").write_text(rows)
    return "yesterday.csv"


def assert_same_counts(found, expected):
    own, others, rows = (
        found.recommender.counts,
        expected.recommender.counts,
        found.rows_of(expected),
    )
    np.testing.assert_array_equal(own.events[rows], others.events)
    np.testing.assert_array_equal(own.endings[rows], others.endings)
    np.testing.assert_allclose(dense(own)[np.ix_(rows, rows)], dense(others), 1e-5)


def histories(run):
    return dict(kept_events_of(Path(run)).histories.listed())


def hit_rate(vectors):
    lists = vectors.recommend_many(own[:-1] for own in SESSIONS)
    return np.mean([own[-1] in dict(found) for own, found in zip(SESSIONS, lists, strict=True)])


@pytest.mark.parametrize("first", [9, 7, 0], ids=["new events", "overlap", "grown log"])
def test_a_refresh_in_place_counts_and_ranks_as_retraining_does(runs, shop, cli, first):
    train(yesterday(first), shop, pre_trained=shop)
    refreshed, whole = mindvec.load(shop), mindvec.load(runs / "whole")
    assert_same_counts(refreshed, whole)
    assert hit_rate(refreshed) > 0.9 * hit_rate(whole) > 0.5
    metrics = json.loads(Path(shop, "metrics.json").read_text())
    printed = metrics["recommender"]["for_history"]["hit_rate"]["blend"]
    assert printed["covered"] == 66  # a tenth of the new events
    assert printed["score"] == pytest.approx(10 / 15, abs=0.15)  # 15 items of a taste are left
    assert histories(shop) == {f"u{user}": own[:11] for user, own in enumerate(SESSIONS)}
    expected = "".join(f"{item}\t{s:.3f}\n" for item, s in refreshed.recommend(SESSIONS[7][:11]))
    assert cli("recommend", shop, "--user", "u7").out == expected


def test_small_refreshes_keep_the_blend_and_train_only_near_their_events(shop):
    before = mindvec.load(shop).recommender
    for night, users in enumerate([range(3), range(3, 6), range(3, 6)]):  # the last comes twice
        train(write_log(f"{night}.csv", 9, 10, users), shop, pre_trained=shop)
        assert json.loads(Path(shop, "metrics.json").read_text())["tokens_read"] == 30
    after = mindvec.load(shop)
    assert after.recommender.for_history == before.for_history
    assert after.recommender.counts.events.sum() == before.counts.events.sum() + 6
    assert {item[:2] for item, _ in after.recommend("new hat")} == {"05"}
    assert len(training_data_of(Path(shop)).runs) == 2  # the earlier nights have been merged


def test_late_events_take_their_places_and_sessions_keep_their_gap(cli):
    users, how = range(20), {"train_epoch": 1}
    expected = train(write_log("whole.csv", 0, 12, users), "whole", session_gap="1h", **how)
    train(write_log("first.csv", 3, 8, users), "first", session_gap="1h", **how)
    assert_same_counts(train("whole.csv", "second", pre_trained="first", **how), expected)
    assert histories("second") == histories("whole")


def test_logs_without_times_and_items_below_min_count(runs, shop):
    refreshed = train(yesterday(), "second", pre_trained=shop, time_field="none", min_count=9)
    whole = mindvec.load(runs / "whole")
    known = [item for item in whole if item != "new hat"]
    assert "new hat" not in refreshed and histories("second") == histories(runs / "whole")
    own, others = (v.recommender.counts.events[v.rows_of(known)] for v in (refreshed, whole))
    np.testing.assert_array_equal(own, others)


def test_a_stopped_refresh_resumes_without_the_earlier_run(shop):
    expected = train(yesterday(7), "second", pre_trained=shop, keep_checkpoint_max=9)
    shutil.rmtree(shop)
    for path in [*sorted(Path("second/checkpoints").glob("*.ckpt"))[2:]]:
        path.unlink()
    for name in "recommender.safetensors", "vectors.txt":
        Path("second", name).unlink()
    with pytest.raises(mindvec.InputError, match="a refresh that did not finish"):
        train("yesterday.csv", "third", pre_trained="second")
    resumed = mindvec.train(config="second/config.yaml", resume=True)
    assert resumed.recommend(SESSIONS[3]) == expected.recommend(SESSIONS[3])
    assert_same_counts(resumed, expected)


def test_a_run_without_stored_histories_takes_them_from_its_log(runs, shop):
    Path(shop, "training_data.safetensors").unlink()  # as in a run of version 0.1
    refreshed = train(yesterday(7), "second", pre_trained=shop)
    assert_same_counts(refreshed, mindvec.load(runs / "whole"))


@pytest.mark.parametrize("first", [9, 0], ids=["new events", "grown log"])
def test_a_model_file_passes_on_its_counts(runs, shop, first):
    mindvec.load(shop).save("model.mindvec")
    refreshed = train(yesterday(first), "second", pre_trained="model.mindvec")
    whole = mindvec.load(runs / "whole")
    events = refreshed.recommender.counts.events[refreshed.rows_of(whole)]
    np.testing.assert_array_equal(events, whole.recommender.counts.events)
    assert hit_rate(refreshed) > 0.85 * hit_rate(whole)


def test_a_partial_overlap_with_a_model_file_stops_also_on_a_later_night(runs, shop):
    vectors = mindvec.load(shop)
    vectors.with_keys({"cap": ["0001 cm"]}).save("model.mindvec")
    train(write_log("night.csv", 9, 11, range(9)), "second", pre_trained="model.mindvec")
    for earlier in "model.mindvec", "second":
        with pytest.raises(mindvec.InputError, match=f"some of the events that {earlier} has"):
            train(yesterday(7), "third", pre_trained=earlier)
    with pytest.raises(mindvec.InputError, match="without times"):
        train(yesterday(7), "third", pre_trained="model.mindvec", time_field="none")
    grown = train(yesterday(0), "third", pre_trained="second", train_epoch=1)
    assert_same_counts(grown, mindvec.load(runs / "whole"))
    vectors.read_sketch = None  # as in a file of version 0.1
    vectors.save("old.mindvec")
    with pytest.raises(mindvec.InputError, match="does not show whether"):
        train(yesterday(7), "fourth", pre_trained="old.mindvec")


def rebuyers(share, first, end):
    """A log without times, in which an event repeats the one before with that probability."""
    random = np.random.default_rng(0)
    changes = (random.random((300, 12)) > share).cumsum(axis=1)
    items = np.take_along_axis(random.integers(60, size=(300, 13)), changes, axis=1)
    rows = [f"u{user},i{item}\n" for user, own in enumerate(items) for item in own[first:end]]
    Path(name := f"{first}-{end}.csv").write_text("user,item\n" + "".join(rows))
    return name


def test_repeats_without_times_are_new_events(cli):
    before = train(rebuyers(0.85, 0, 10), "shop", train_epoch=1).recommender
    with pytest.raises(mindvec.InputError, match="repeat items so often"):
        train(rebuyers(0.85, 7, 12), "shop", pre_trained="shop")
    after = train(rebuyers(0.85, 10, 12), "shop", pre_trained="shop", train_epoch=1).recommender
    assert after.counts.events.sum() == 3600 and after.for_history != before.for_history
    metrics = json.loads(Path("shop/metrics.json").read_text())
    assert metrics["recommender"]["for_history"]["hit_rate"]["blend"]["score"] > 0.75


@pytest.mark.parametrize("first", [10, 7, 0], ids=["new events", "overlap", "grown log"])
def test_the_order_tells_repeats_from_copies(cli, first):
    earlier, log = (
        EventLog(rebuyers(0.2, *part), mindvec.Config()).as_arrays
        for part in [(0, 10), (first, 12)]
    )
    assert earlier.continued_by(log)[1].sum() == pytest.approx(600, abs=4)


def test_sessions_as_text_are_counted_once(cli):
    how = {"config": "items", "min_count": 1, "train_epoch": 1, "emb_size": 8}
    lines = shoppers(200)
    expected = mindvec.train(lines, **how)
    mindvec.train(lines[:120], output_dir="first", **how)
    assert_same_counts(mindvec.train(lines[60:], pre_trained="first", **how), expected)
    mindvec.load("first").save("model.mindvec")
    with pytest.raises(mindvec.InputError, match="some of the sessions"):
        mindvec.train(lines[60:], pre_trained="model.mindvec", **how)


def test_a_stored_refresh_opens_and_goes_on(cli, write):
    """Never regenerate the fixture: a recommender of version 2, histories and carried counts."""
    run = shutil.copytree(FIXTURE, "run")
    assert histories(run) == {"ann": ["a", "b", "c"], "bo": ["a", "b"], "cy": ["b", "c"]}
    assert kept_events_of(Path(run)).carried.recommender.counts.events.tolist() == [2, 2]
    assert [item for item, _ in mindvec.load(run).recommend("a")] == ["b", "c"]
    mindvec.train(
        events=write("user,item,time\nbo,b,2\nbo,d,3\n"), pre_trained=run, output_dir="new"
    )
    assert histories("new")["bo"] == ["a", "b", "d"]
