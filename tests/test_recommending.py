"""From an event log to recommendations, on logs with a planted answer."""

import csv
import io
import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mindvec
from mindvec.data.held_out_events import hold_out_events
from mindvec.errors import UnknownItemWarning
from mindvec.inputs.preparing import prepare
from mindvec.inputs.text.sources import open_source
from mindvec.recommend.blend import Blend
from mindvec.recommend.csv_output import write_table
from mindvec.recommend.storage import read_recommender, write_recommender
from mindvec.training import recommending as building

FIXTURE = Path(__file__).parent / "fixtures" / "items"
TASTES, ITEMS_PER_TASTE = 12, 25


def shoppers(users=500, length=12, seed=0):
    """Each user takes items of one taste, in any order, and none twice."""
    random = np.random.default_rng(seed)
    return [
        [f"{user % TASTES:02}{item:02}" for item in random.permutation(ITEMS_PER_TASTE)[:length]]
        for user in range(users)
    ]


def write_log(path, sessions):
    rows = [
        (f"u{u}", i, 1_600_000_000 + t) for u, s in enumerate(sessions) for t, i in enumerate(s)
    ]
    rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("who", "what", "when"), *rows])
    return path


FIELDS = {"user_field": "who", "item_field": "what", "time_field": "when"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    log = write_log(folder / "log.csv", shoppers())
    mindvec.train(events=log, output_dir=folder / "run", **FIELDS)
    return folder / "run"


def test_the_defaults_find_a_users_taste_and_learn_that_nothing_repeats(shop):
    vectors = mindvec.load(shop)
    assert len(vectors) == TASTES * ITEMS_PER_TASTE
    for history in shoppers(24, seed=1):
        items = [item for item, _ in vectors.recommend(history)]
        assert {item[:2] for item in items} == {history[0][:2]}
        assert not {*items} & {*history}
    config = mindvec.Config.from_yaml(shop / "config.yaml")
    assert (config.sample, config.min_count, config.recommender) == (0, 1, True)


def test_evaluation_shows_the_baselines_with_the_same_history(shop, cli, tmp_path):
    log = write_log(tmp_path / "later.csv", shoppers(300, 16, seed=2))
    result = cli("eval", "--vectors", shop, "--events", log, "--json")
    hits, gains = json.loads(result.out)["results"]
    counted, popular = (hits["baselines"][name] for name in ("adjacent counts", "popularity"))
    assert (hits["kind"], gains["kind"], hits["covered"]) == ("hit_rate", "ndcg", 300)
    assert hits["interval"][0] > counted["interval"][1] > counted["interval"][0] > popular["score"]
    assert hits["score"] > 0.9  # ten items of the user's taste are left

    vectors, sessions = mindvec.load(shop), shoppers(300, 16, seed=2)
    lists = [[item for item, _ in vectors.recommend(items[:-1])] for items in sessions]
    places = [own.index(s[-1]) for s, own in zip(sessions, lists, strict=True) if s[-1] in own]
    assert gains["score"] == pytest.approx(sum(1 / np.log2(2 + p) for p in places) / 300, abs=1e-3)


def test_held_out_text_gets_the_counts_too_and_the_training_log_a_warning(shop, cli, write):
    text = write("".join(" ".join(items) + "\n" for items in shoppers(50, seed=3)))
    table = cli("eval", "--vectors", shop, "--heldout", text).out
    assert (table.count("adjacent counts"), "hit_rate@10" in table) == (5, True)
    assert "too high" in cli("eval", "--vectors", shop, "--events", shop.parent / "log.csv").err


def test_histories_of_any_kind(shop):
    vectors = mindvec.load(shop)
    assert (
        vectors.recommend([1101, "no such item"])
        == vectors.recommend("1101")
        == vectors.recommend([1101.0])
    )
    popular = vectors.recommend([], 3)
    assert [item for item, _ in popular] == vectors.words[:3]
    assert vectors.recommend(["no such item"], 3) == popular
    everything = vectors.recommend(np.array(["0001", "0002"]), 1000, method="counts")
    assert {*vectors} - {item for item, _ in everything} == {"0002"}
    assert len(vectors.recommend(["0001", "0002"], 1000, exclude_seen=True)) == len(vectors) - 2
    first = mindvec.load(shop, limit=20)
    assert len(first.recommend(first.words[:2], 100)) == 19
    with pytest.raises(ValueError, match="method must be one of blend, vectors"):
        vectors.recommend([], method="magic")


def test_the_vectors_alone_score_is_input_times_output_plus_popularity(shop):
    from mindvec.runs.run_folder import open_checkpoint

    vectors, saved = mindvec.load(shop), open_checkpoint(shop)
    expected = saved.arrays["output_table"] @ saved.inputs[7] + 0.5 * np.log(
        saved.vocabulary.counts
    )
    for item, score in vectors.recommend([vectors.words[7]], 50, method="vectors"):
        assert score == pytest.approx(expected[vectors.index(item)], abs=1e-3)


def test_filters_come_before_the_ranking(shop, cli, write):
    vectors, history = mindvec.load(shop), shoppers()[0][:5]
    whole = [item for item, _ in vectors.recommend(history, len(vectors))]
    category = [item for item in vectors if item.endswith("7")]  # most are of other tastes
    found = vectors.recommend(history, 10, candidates=iter(category))
    assert [item for item, _ in found] == [item for item in whole if item in category][:10]
    assert [item for item, _ in vectors.recommend(history, 5, exclude=whole[:3])] == whole[3:8]
    with pytest.warns(UnknownItemWarning, match="such as 'gone'"):
        lists = list(vectors.recommend_many([history, []], 9, True, [*history, 1101, "gone"]))
    assert [{item for item, _ in own} for own in lists] == [{"1101"}, {*history, "1101"}]
    assert vectors.recommend(history, candidates=[]) == vectors.recommend(history, 0) == []

    best = [item for item, _ in found]
    flags = ["--candidates", write("\r\n".join(category), "category.txt")]
    flags += ["--exclude", write(f"{best[0]}\n\nunknown\n", "sold.txt")]
    assert cli("recommend", shop, *history, *flags, "--topn=9").out.split()[::2] == best[1:]
    assert "lists no item" in cli("recommend", shop, "0001", "--candidates", write("id,name\n")).err
    flags = "--all_items", "--candidates", write("0001\n", "list.csv"), "--output", "list.csv"
    assert "is one of the inputs" in cli("recommend", shop, *flags).err


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_new_item_takes_the_place_of_those_that_it_is_like(shop, tmp_path, dtype):
    mindvec.load(shop).save(tmp_path / "m", dtype)
    vectors, likes = mindvec.load(tmp_path / "m"), {"new hat": ["0301", "0302"], 5: ["0701"]}
    vectors.with_keys(likes).save(tmp_path / "m", dtype)
    grown = mindvec.load(tmp_path / "m")
    assert (grown.words, grown.table[:].shape) == ([*vectors, "new hat", "5"], (302, 128))
    np.testing.assert_allclose(grown["new hat"], vectors[likes["new hat"]].mean(axis=0), atol=0.02)
    assert {item[:2] for item, _ in grown.recommend(["new hat"])} == {"03"}
    scores = dict(grown.recommend(["0703", "0704"], 25))
    assert scores["5"] == pytest.approx(scores["0701"], abs=0.5) and "new hat" not in scores
    first = mindvec.load(shop, limit=20)
    assert len(first.with_keys({"new": first.words[:2]}).recommend("new", 99)) == 20
    for bad, message in [({"0301": ["0302"]}, "already has"), ({"new": ["gone"]}, "cannot place")]:
        with pytest.raises(mindvec.InputError, match=message):
            vectors.with_keys(bad)


def test_the_blend_learns_that_users_buy_their_item_again(cli, tmp_path):
    def buyers(seed):
        random = np.random.default_rng(seed)
        others, is_own = random.integers(40, size=(90, 12)), random.random((90, 12)) < 0.85
        return np.where(is_own, np.arange(90)[:, None] % 40, others).astype(str).tolist()

    log = write_log(tmp_path / "log.csv", buyers(0))
    vectors = mindvec.train(events=log, output_dir="run", **FIELDS)
    assert [vectors.recommend(own, 1)[0][0] for own in (["3"], ["9", "3", "3"])] == ["3", "3"]
    assert "3" not in dict(vectors.recommend(["3", "3"], exclude_seen=True))
    later = write_log(tmp_path / "later.csv", [[]] * 90 + buyers(1))
    for flags in [], ["--events", later]:
        hits, _ = json.loads(cli("eval", "run", *flags, "--json").out)["results"]
        assert hits["covered"] >= 90 and hits["score"] > 0.8
    table = csv.DictReader(io.StringIO(cli("recommend", "run", "--all_items").out))
    assert not any(row["item"] == row["recommended_item"] for row in table)


def test_a_blend_that_loses_on_held_out_events_gives_way_to_counting(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "fit_blend", lambda *_: Blend({"near_recent": -1}))
    vectors = mindvec.train(
        shoppers(), recommender=True, train_epoch=1, sample=0, output_dir=tmp_path
    )
    report = json.loads((tmp_path / "metrics.json").read_text())["recommender"]["for_history"]
    assert report["chosen"] == "adjacent counts without seen items"
    history = ["0001", "0002", "0003"]
    assert vectors.recommend(history) == vectors.recommend(history, 10, True, method="counts")


def test_a_tiny_dataframe_is_counted(capsys):
    frame = pytest.importorskip("pandas").DataFrame(
        {"user": [1, 1, 1, 2, 2], "item": ["007", "red hat", "7", "007", "red hat"]}
    )
    vectors = mindvec.train(events=frame)
    assert "Too few events" in capsys.readouterr().err
    assert [item for item, _ in vectors.recommend(["red hat"])] == ["007", "7"]


@pytest.mark.parametrize(("users", "length"), [(4000, 6), (3, 9000)])
def test_exactly_the_held_out_events_are_hidden_from_training(tmp_path, users, length):
    lines = np.random.default_rng(0).integers(50, size=(users, length)).astype(str).tolist()
    events = hold_out_events(prepare(open_source(lines), 1, tmp_path))
    whole, rest = (c.read_blocks(range(c.block_count)).tokens for c in (events.whole, events.rest))
    own = np.s_[:, events.whole.halo : -events.whole.halo]
    hidden = np.flatnonzero((whole != rest)[own])
    stream = whole[own].reshape(-1)
    assert len(hidden) == int(0.03 * users * length)
    held_out = zip(events.histories, events.targets, strict=True)
    assert Counter(zip(stream[hidden - 1], stream[hidden], strict=True)) == Counter(
        (history[-1], target) for history, target in held_out
    )
    assert (hidden % (length + 1) >= (length - 1 if users > 3 else length - 512)).all()
    assert events.rest.sampled_vocabulary.counts.sum() == np.count_nonzero(rest[own] >= 0)
    halo = events.whole.halo
    np.testing.assert_array_equal(rest[0, -halo:], rest[1, halo : 2 * halo])


def test_tables(shop, cli):
    vectors, history = mindvec.load(shop), shoppers()[7]
    expected = [item for item, _ in vectors.recommend(history, 2)]
    users = list(csv.DictReader(io.StringIO(cli("recommend", shop, "--all_users", "--topn=2").out)))
    assert len(users) == 2 * 500
    assert [row["recommended_item"] for row in users if row["user"] == "u7"] == expected
    for asked in (["--user", "u7"], history):
        assert cli("recommend", shop, *asked, "--topn=2").out.split()[::2] == expected
    assert cli("recommend", "--vectors", shop, "--all_items", "--output", "t/t.csv").status == 0
    assert len(Path("t/t.csv").read_text().splitlines()) == 1 + 10 * len(vectors)
    assert "no user 'nobody'" in cli("recommend", shop, "--user", "nobody").err
    log = shop.parent / "log.csv"
    assert "is one of the inputs" in cli("recommend", shop, "--all_users", "--output", log).err
    assert "is one of the inputs" in cli("recommend", shop, "--all_items", "--output", log).err
    by_file = cli("recommend", shop / "vectors.txt", "--all_users", "--output", log)
    assert "is one of the inputs" in by_file.err
    assert cli("recommend", shop, "--topn=2", *history).out.split()[::2] == expected
    assert "give one of" in cli("recommend", shop).err


def test_no_cell_of_a_table_is_a_formula():
    ids, file = ["=1+1", "@x", "+a", "-a", " =b", "-5", "007", 'a;="b"'], io.StringIO()
    write_table(file, "user", [(name, [(name, -1.0)]) for name in ids])
    rows = list(csv.reader(io.StringIO(file.getvalue())))[1:]
    safe = ["'=1+1", "'@x", "'+a", "'-a", "' =b", *ids[5:]]
    assert rows == [[name, "1", name, "-1.0"] for name in safe]


def test_serving_imports_no_mindspore(shop, python):
    program = (
        "import sys; from mindvec.cli import main;"
        f"assert main(['recommend', {str(shop)!r}, '--all_users']) == 0;"
        "assert 'mindspore' not in sys.modules"
    )
    assert python("-c", program).returncode == 0


def test_vectors_with_no_recommender_rank_by_cosine_and_warn_once(capsys):
    vectors = mindvec.WordVectors(["a", "b", "c"], [[1, 0], [0, 9], [1, 1]])
    assert [[item for item, _ in vectors.recommend([w])] for w in "ab"] == [["c", "b"], ["c", "a"]]
    assert dict(vectors.recommend(["b"])) == pytest.approx(dict(vectors.most_similar("b")))
    assert capsys.readouterr().err.count("no recommender") == 1


def test_a_finished_run_resumes_to_the_same_recommender(shop, cli, tmp_path):
    shutil.copytree(shop, run := tmp_path / "run")
    (run / "recommender.safetensors").unlink()
    result = cli("train", "--config", run / "config.yaml", "--output_dir", run, "--resume")
    assert "Resuming from" in result.err
    assert mindvec.load(run).recommend(["0001"]) == mindvec.load(shop).recommend(["0001"])


def test_a_recommender_is_ignored_once_the_rows_are_reordered(shop, tmp_path, capsys):
    shutil.copytree(shop, run := tmp_path / "run")
    header, *rows = (run / "vectors.txt").read_text().splitlines(keepends=True)
    (run / "vectors.txt").write_text("".join([header, *sorted(rows)]))
    assert mindvec.load(run).recommender is None
    assert "has been changed since training" in capsys.readouterr().err


def test_a_run_from_before_the_recipe_had_a_recommender_resumes(cli, corpus):
    flags = "train", "--config", "items", "--train_data_dir", corpus, "--train_epoch=1"
    cli(*flags, "--recommender=false")
    result = cli(*flags, "--resume")
    assert (result.status, "Resuming from" in result.err) == (0, True)


@pytest.mark.parametrize(
    ("gap", "seconds"), [("30m", 1800), ("1.5 hours", 5400), (90, 90), ("2d", 172_800)]
)
def test_session_gaps(gap, seconds):
    assert mindvec.Config(session_gap=gap).session_gap_seconds == seconds


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"session_gap": "30ms"}, "such as 90s, 30m"),
        ({"edges": "graph.tsv"}, "events cannot be combined with edges"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(mindvec.InputError, match=message):
        mindvec.Config(events="log.csv", **settings)


def test_a_stored_recommender_of_version_1_opens_and_a_damaged_one_is_named(tmp_path):
    stored = read_recommender(FIXTURE / "recommender.safetensors")
    assert list(stored.for_history.weights.values()) == list(range(8))
    write_recommender(stored, path := tmp_path / "again")
    for recommender in stored, read_recommender(path):
        vectors = mindvec.WordVectors(["a", "b", "c"], np.eye(3), recommender=recommender)
        assert vectors.recommend(["a"]) == [("c", 3), ("b", 2)]
        assert vectors.recommend(["c", "a"], method="counts")[0][0] == "b"

    write_recommender(replace(stored, outputs=stored.outputs[:2]), path)
    with pytest.raises(mindvec.InputError, match="sizes of its arrays disagree"):
        read_recommender(path)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(mindvec.InputError, match="cannot read the recommender in"):
        read_recommender(path)
