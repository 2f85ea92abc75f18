"""A held-out score leaves out what the vectors were trained on, and nothing else."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mindvec
from mindvec.data.seen.event_keys import EventKeys, event_keys, seen_events
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.seen.hashing import hashes_of
from mindvec.data.seen.line_keys import LineHasher
from mindvec.data.seen.search import seen_tokens

FIXTURES = Path(__file__).parents[1] / "fixtures"
QUICK = {"emb_size": 8, "train_epoch": 1, "threads": 1}
STORED = "training_data.safetensors"


def random_rows(users, length=8):
    """Rows of user, item and time. A user's earlier events do not depend on `length`."""
    items = {user: np.random.default_rng(user).permutation(300) for user in users}
    return [(u, items[u][t], 1_600_000_000 + 100 * u + t) for u in users for t in range(length)]


def write_log(path, rows, header="user,item,time"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def results(cli, *flags):
    done = cli("eval", *flags, "--json")
    assert done.status == 0, done.err
    return json.loads(done.out)["results"]


def refuses(cli, *flags):
    done = cli("eval", *flags)
    return done.status == 2 and "were trained on all" in done.err


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    log = write_log(folder / "log.csv", random_rows(range(400)))
    mindvec.train(events=log, output_dir=folder / "run", **QUICK)
    shutil.rmtree(folder / "run/records")
    return folder / "run"


TRAINED = random_rows(range(400))
COPIES = {
    "reordered": TRAINED[::-1],
    "shortened": random_rows(range(100), 5),
    "with dates": [(u, item, np.datetime64(t, "s")) for u, item, t in TRAINED[:800]],
    "with other names": [(f"x{u}", item, t + 3600) for u, item, t in TRAINED[:800]],
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_of_the_log_is_refused(shop, cli, tmp_path, name):
    assert refuses(cli, shop, "--events", write_log(tmp_path / "copy.csv", COPIES[name]))


def test_only_the_new_events_of_a_grown_log_are_scored(shop, cli, tmp_path):
    rows = random_rows(range(30), 9) + random_rows(range(30, 420))
    log = write_log(tmp_path / "grown.csv", rows)
    assert results(cli, shop, "--events", log)[0]["covered"] == 50
    assert results(cli, shop, "--events", log, "--time_field=none")[0]["covered"] == 50


def test_the_blend_is_fitted_on_events_that_no_earlier_run_saw(shop, cli, tmp_path):
    shutil.copytree(shop, "first")
    other = write_log(tmp_path / "other.csv", random_rows(range(1000, 1020)))
    mindvec.train(events=other, pre_trained="first", output_dir="second", **QUICK)
    shutil.rmtree("first")
    log = write_log(tmp_path / "grown.csv", random_rows(range(450)))
    for resume in False, True:
        mindvec.train(events=log, pre_trained="second", output_dir="third", resume=resume, **QUICK)
        assert results(cli, "third")[0]["covered"] == 40  # a tenth of the new events
    assert refuses(cli, "third", "--events", other)


def test_a_model_file_stops_at_an_overlap_and_scores_new_data(shop, cli, tmp_path):
    mindvec.load(shop).save("model.mindvec")
    mindvec.load("model.mindvec").save("small.mindvec", "int8")
    grown = write_log(tmp_path / "grown.csv", random_rows(range(300, 500)))
    later = write_log(tmp_path / "later.csv", random_rows(range(400, 500)))
    for flags in [], ["--time_field=none"]:
        assert refuses(cli, "small.mindvec", "--events", grown, *flags)
        assert results(cli, "small.mindvec", "--events", later, *flags)[0]["covered"] == 100
    some = [(user, item) for user, item, time in TRAINED[::-1] if time % 2]
    some_events = write_log(tmp_path / "some.csv", some, "user,item")
    assert refuses(cli, "small.mindvec", "--events", some_events)


def test_no_blend_is_scored_after_vectors_of_unknown_origin(shop, cli):
    assert cli("export", shop, "--output", "items.txt").status == 0
    log = shop.parent / "log.csv"
    mindvec.train(events=log, pre_trained="items.txt", output_dir="run", **QUICK)
    assert not json.loads(Path("run/metrics.json").read_text())["recommender"]


def test_the_training_text_is_refused_or_left_out(cli, corpus, write):
    lines = corpus.read_text().splitlines(keepends=True)
    mindvec.train(write("".join(lines[:2000])), output_dir="run", **QUICK).save("model.mindvec")
    part, fresh = write("".join(lines[:500]), "part.txt"), write("".join(lines[2000:]), "new.txt")
    checkpoint = next(Path("run/checkpoints").glob("*.ckpt"))
    assert refuses(cli, "--checkpoint_path", checkpoint, "--heldout", part)
    (expected,) = results(cli, "run", "--heldout", fresh)
    assert results(cli, "model.mindvec", "--heldout", fresh)[0]["covered"] == expected["covered"]
    assert refuses(cli, "model.mindvec", "--heldout", corpus)
    (mixed,) = results(cli, "run", "--heldout", corpus)
    assert mixed["covered"] == pytest.approx(expected["covered"], rel=0.02)
    Path("run", STORED).unlink()  # as in a run of version 0.1, whose prepared data is used
    assert refuses(cli, "run", "--heldout", part)


@pytest.mark.parametrize("neighbour_weight", [0, 1])
def test_links_are_scored_against_the_stored_graph(cli, write, neighbour_weight):
    edges = [f"n{a}\tn{b}\n" for a in range(40) for b in range(a) if a % 4 == b % 4]
    write("".join(edges[::5] + edges[1:3]), "held.tsv")
    write("".join(edge for at, edge in enumerate(edges) if at % 5), "graph.tsv")
    settings = QUICK | {"neighbour_weight": neighbour_weight, "walks_per_node": 5}
    mindvec.train(edges="graph.tsv", output_dir="run", **settings).save("model.mindvec")
    assert refuses(cli, "model.mindvec", "--heldout_edges", "held.tsv")
    assert results(cli, "model.mindvec", "--heldout_edges", "held.tsv", "--edges", "graph.tsv")
    flags = "run", "--heldout_edges", "held.tsv"
    expected = results(cli, *flags, "--edges", "graph.tsv")
    write("".join(f"n{a}\tn{a + 1}\n" for a in range(39)), "graph.tsv")
    assert results(cli, *flags) == expected
    assert results(cli, *flags, "--edges", "graph.tsv")[0]["covered"] == len(edges[::5])
    Path("run", STORED).unlink()
    assert results(cli, *flags) == expected


def test_stored_fingerprints_of_version_1(cli, write):
    """Never regenerate the fixture: a log's run that adapted a text's run."""
    run = Path(shutil.copytree(FIXTURES / "training_data", "run"))
    lines = (run / "sessions.txt").read_text().splitlines(keepends=True)
    assert refuses(cli, run, "--heldout", write("".join(lines[:20])))
    rows = (run / "log.csv").read_text().splitlines(keepends=True)
    assert refuses(cli, run, "--events", write("".join(rows[:4]), "first.csv"))
    assert refuses(cli, run / "sketch.mindvec", "--events", "first.csv")
    content = bytearray((run / STORED).read_bytes())
    content[-9] ^= 1
    (run / STORED).write_bytes(content)
    assert "damaged" in cli("eval", run, "--events", "first.csv").err


WORDS = hashes_of(map(str, range(3000)))


def zipf_lines(count, lengths, words, seed):
    random, odds = np.random.default_rng(seed), 1 / np.arange(1, words + 1)
    sizes = random.choice(lengths, count)
    return np.split(random.choice(words, sizes.sum(), p=odds / odds.sum()), np.cumsum(sizes)[:-1])


def stream(lines):
    return np.concatenate([np.append(line, -1) for line in lines]).astype(np.int32)


def seen_lines(trained, lines, stride=1):
    """Marks the lines whose last token counts as seen."""
    keys = LineHasher(WORDS, stride).sorted_keys(np.array_split(stream(trained), 7))
    ids = stream(lines)
    is_seen = seen_tokens(WORDS, ids, Fingerprints(WORDS[:0], *keys, stride=stride))
    return is_seen[np.flatnonzero(ids == -1) - 1]


@pytest.mark.parametrize("words", [10, 100, 3000])
@pytest.mark.parametrize("lengths", [[2], [2, 3, 4], [2, 8, 20]], ids=str)
def test_lines_that_recur_by_chance_are_kept(lengths, words):
    trained, fresh = (zipf_lines(n, lengths, words, seed=n) for n in (4000, 1000))
    assert not seen_lines(trained, fresh).any()
    assert seen_lines(trained, trained[::-1]).all()
    if words > 10:
        assert seen_lines(trained, trained + fresh).sum() == pytest.approx(4000, abs=50)


@pytest.mark.parametrize("stride", [1, 32])
def test_parts_of_lines_are_found(stride):
    trained, fresh = (zipf_lines(n, [12], 3000, seed=n) for n in (3000, 1000))
    is_seen = seen_lines(trained, [line[:-2] for line in trained] + fresh, stride)
    assert is_seen[:3000].all() and is_seen[3000:].mean() <= (0 if stride == 1 else 0.9)
    whole = np.concatenate(trained)
    assert seen_lines([whole], np.array_split(whole[5000:], 200), stride).all()


@pytest.mark.parametrize("stride", [1, 32])
def test_last_tokens_that_were_left_out_of_training_are_scored(stride):
    lines = zipf_lines(3000, [3, 6, 20], 3000, seed=0)
    assert seen_lines([line[:-1] for line in lines], lines, stride).mean() < 0.01


def test_users_who_return_to_their_items_are_kept_in_a_log_without_times():
    def log(seed):
        items = np.random.default_rng(seed).random((200, 30)).argsort()[:, :10].reshape(-1)
        keys = event_keys(WORDS[:200].repeat(10), WORDS[items], np.zeros(2000, int))
        return EventKeys(keys, np.arange(2000) % 10 == 0, False)

    assert seen_events(log(0), np.sort(log(0).keys), False).all()
    assert seen_events(log(1), np.sort(log(0).keys), False)[9::10].mean() < 0.01
