import json
import math

import mindspore as ms
import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from planted import topic_lines, topic_purity

import mindvec
from mindvec.data import prepared
from mindvec.data.plan import Plan
from mindvec.io import writing
from mindvec.runs.checkpoints import Checkpoint
from mindvec.settings import memory

SMALL = {"emb_size": 20, "sample": 0, "threads": 1}


def flags(**settings):
    return [f"--{name}={value}" for name, value in (SMALL | settings).items()]


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.fixture(scope="module")
def run(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "我的 run [1]"
    mindvec.train(corpus, output_dir=folder, **SMALL)
    return folder


def test_the_planted_topics_are_found(run):
    assert topic_purity(mindvec.load(run)) > 0.99
    losses = [epoch["loss"] for epoch in metrics_of(run)["epochs"]]
    assert len(losses) == 5
    assert losses[-1] < losses[0] < 6 * math.log(2)


def test_the_run_folder(run):
    metrics = metrics_of(run)
    assert (metrics["raw_words"], metrics["engine"], metrics["device"]) == (180_000, "fused", "CPU")
    assert metrics["words_per_second"] == pytest.approx(180_000 / metrics["train_seconds"])
    rows = [line.split("\t") for line in (run / "vocab.tsv").read_text().splitlines()]
    assert [word for word, _ in rows] == mindvec.load(run).words
    assert sum(int(count) for _, count in rows) == 36_000
    assert len(list(run.glob("checkpoints/*.ckpt"))) == 3


def test_gensim_loads_the_vectors(run):
    theirs, ours = KeyedVectors.load_word2vec_format(run / "vectors.txt"), mindvec.load(run)
    assert theirs.index_to_key == ours.words
    np.testing.assert_array_equal(theirs.vectors, ours.matrix)


def test_a_checkpoint_alone_is_enough_to_export_from(run, cli, tmp_path):
    oldest, *_, newest = sorted(run.glob("checkpoints/*.ckpt"))
    (tmp_path / "moved.ckpt").write_bytes(newest.read_bytes())
    assert cli("export", "moved.ckpt", "--output", "new.txt").status == 0
    assert (tmp_path / "new.txt").read_bytes() == (run / "vectors.txt").read_bytes()
    assert cli("export", oldest).status == 0
    assert not np.array_equal(mindvec.load("vectors.txt").matrix, mindvec.load(run).matrix)


def test_mindspore_loads_a_checkpoint_into_the_cell(run):
    net = mindvec.SkipGram(96, 20)
    newest = max(run.glob("checkpoints/*.ckpt"))
    missing, _ = ms.load_param_into_net(net, ms.load_checkpoint(str(newest), crc_check=True))
    assert missing == []
    assert (
        topic_purity(mindvec.WordVectors(mindvec.load(run).words, net.input_table.asnumpy())) > 0.99
    )


def test_vectors_are_centered_unless_that_is_turned_off(run, corpus):
    plain = mindvec.train(corpus, center_vectors=False, **SMALL).matrix
    counts = np.loadtxt(run / "vocab.tsv", usecols=1)
    mean = np.average(plain, axis=0, weights=counts**0.75)
    assert np.linalg.norm(mean) > 0.1
    np.testing.assert_allclose(mindvec.load(run).matrix, plain - mean, atol=1e-6)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-17], lambda data: data[:99] + b"xy" + data[101:]]
)
def test_a_damaged_checkpoint_is_named(run, cli, tmp_path, damage):
    (tmp_path / "bad.ckpt").write_bytes(damage(max(run.glob("checkpoints/*.ckpt")).read_bytes()))
    result = cli("export", "bad.ckpt")
    assert (result.status, "bad.ckpt is damaged" in result.err) == (2, True)


def test_one_thread_repeats_bit_for_bit_from_the_saved_config(run, python, checkout, tmp_path):
    result = python(checkout / "train.py", "--config", run / "config.yaml", "--output_dir", "again")
    assert (result.returncode, result.stdout) == (0, "again/vectors.txt\n")
    assert (tmp_path / "again/vectors.txt").read_bytes() == (run / "vectors.txt").read_bytes()
    assert "\r" not in result.stderr
    assert all(part in result.stderr for part in ["words/s", "left", "epoch 5/5", "rate", "loss"])


@pytest.mark.parametrize(("emb_size", "fixed_point"), [(20, False), (40, True)])
def test_deterministic_threads_repeat_and_resume(corpus, tmp_path, emb_size, fixed_point):
    options = SMALL | {
        "deterministic": True,
        "threads": 3,
        "emb_size": emb_size,
        "fixed_point": fixed_point,
        "output_dir": tmp_path,
    }
    first = mindvec.train(corpus, **options)
    assert mindvec.Config.from_yaml(tmp_path / "config.yaml").fixed_point is fixed_point
    max(tmp_path.glob("checkpoints/*.ckpt")).unlink()
    resumed = mindvec.train(corpus, resume=True, **options | {"threads": None})
    assert (metrics_of(tmp_path)["threads"], topic_purity(first)) == (3, 1)
    np.testing.assert_array_equal(resumed.matrix, first.matrix)
    np.testing.assert_array_equal(mindvec.train(corpus, **options).matrix, first.matrix)


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        ({"sample": 1e-3, "fixed_point": None, "train_epoch": 20}, 2**-12),
        ({"fixed_point": None}, None),
        ({}, 2**-12),
        ({"model": "cbow"}, 2**-11),
        ({"subwords": True}, 2**-11),
        ({"fixed_point": False}, None),
        ({"shared_negatives": False}, None),
        ({"lr": 0.01, "train_epoch": 10}, None),
        ({"emb_size": 31}, None),
    ],
)
def test_fixed_point_is_used_where_the_settings_allow(corpus, tmp_path, settings, step):
    settings = SMALL | {"emb_size": 40, "fixed_point": True} | settings
    given = {name: value for name, value in settings.items() if value is not None}
    vectors = mindvec.train(corpus, output_dir=tmp_path, **given)
    checkpoint = Checkpoint.load(max(tmp_path.glob("checkpoints/*.ckpt")))
    assert checkpoint.config.fixed_point is bool(step)
    steps = np.diff(np.unique(checkpoint.arrays["output_table"]))
    assert steps.min() == step if step else steps.min() < 2**-16
    assert topic_purity(vectors) > 0.99


def test_a_generator_trains_like_a_file_and_the_seed_matters(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    same, other = (mindvec.train(iter(topic_lines()), seed=seed, **SMALL) for seed in (1, 2))
    np.testing.assert_array_equal(same.matrix, mindvec.load(run).matrix)
    assert not np.array_equal(other.matrix, same.matrix)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("settings", [{}, {"batch_size": 1}, {"batch_size": 2, "threads": 3}])
def test_every_pair_is_trained_once_an_epoch(tmp_path, settings):
    line = [word for line in topic_lines() for word in line]
    options = SMALL | {"window_size": 1, "train_epoch": 2, "data_epoch": 2} | settings
    mindvec.train([line], output_dir=tmp_path, **options)
    assert [epoch["pairs"] for epoch in metrics_of(tmp_path)["epochs"]] == [2 * 35_999] * 4


def test_the_rate_follows_the_schedule(cli, corpus):
    settings = flags(
        lr=0.04, end_lr=0, power=2, decay_step=4, print_interval=1, train_epoch=2, batch_size=1
    )
    result = cli("train", "--train_data_dir", corpus, *settings)
    rates = [float(part.split(",")[0]) for part in result.err.split("rate ")[1:]]
    assert rates == [0.0225, 0.01, 0.0025, 0, 0, 0]


def test_a_rate_of_zero_moves_nothing(corpus):
    settings = SMALL | {"end_lr": 0, "decay_step": 1}
    short, long = (mindvec.train(corpus, train_epoch=n, **settings) for n in (1, 3))
    np.testing.assert_array_equal(short.matrix, long.matrix)


def test_the_power_acts_inside_a_single_step(corpus):
    linear, cubic = (mindvec.train(corpus, train_epoch=1, power=p, **SMALL).matrix for p in (1, 3))
    assert np.abs(cubic - linear).max() > 0.05


@pytest.mark.parametrize("engine", ["fused", "graph"])
def test_items_that_repeat_train_at_the_default_rate(engine):
    generator = np.random.default_rng(0)
    plays = [
        [word for word in line for _ in range(generator.integers(1, 40))]
        for line in topic_lines(800 if engine == "fused" else 150)
    ]
    assert topic_purity(mindvec.train(plays, window_size=10, engine=engine, **SMALL)) > 0.9


def test_lines_of_one_repeated_word_train_on_the_graph_engine():
    lines = topic_lines(600)
    lines += [[line[0]] * 50 for line in lines[:400]]
    assert topic_purity(mindvec.train(lines, engine="graph", **SMALL)) > 0.9


def test_results_inside_the_corpus_folder_are_not_read_as_text(corpus, tmp_path):
    (tmp_path / "text.txt").write_bytes(corpus.read_bytes())
    first, second = (
        mindvec.train(tmp_path, output_dir=tmp_path / "out", **SMALL) for _ in range(2)
    )
    np.testing.assert_array_equal(first.matrix, second.matrix)
    with pytest.raises(mindvec.InputError, match="another folder"):
        mindvec.train(tmp_path, output_dir=tmp_path)


def test_checkpoints_by_step(corpus, tmp_path):
    settings = {
        "batch_size": 1,
        "save_checkpoint_steps": 2,
        "keep_checkpoint_max": 4,
        "train_epoch": 3,
    }
    mindvec.train(corpus, output_dir=tmp_path, ckpt_dir=tmp_path / "c", **SMALL | settings)
    assert sorted(int(path.stem[-10:]) for path in tmp_path.glob("c/*.ckpt")) == [4, 6, 8, 9]


@pytest.mark.parametrize("lr", [2, 1e30])
def test_a_run_that_diverges_exports_nothing(cli, corpus, tmp_path, lr):
    result = cli("train", "--train_data_dir", corpus, *flags(lr=lr))
    assert (result.status, "diverged" in result.err) == (1, True)
    assert not list(tmp_path.rglob("vectors.txt")) + list(tmp_path.rglob("*.ckpt"))


def test_damage_met_during_training_is_reported(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "_check_files", lambda *_: None)  # as if it came after that check
    cli("prepare", "--train_data_dir", corpus)
    (blocks,) = tmp_path.glob("output/records/*/blocks.mindrecord")
    blocks.write_bytes(blocks.read_bytes()[:-8] + bytes(8))
    result = cli("train", "--train_data_dir", corpus, *flags(batch_size=1))
    assert (result.status, "blocks.mindrecord is damaged" in result.err) == (2, True)
    assert not (tmp_path / "output/vectors.txt").exists()


def test_an_earlier_run_is_set_aside(corpus, tmp_path):
    first = mindvec.train(corpus, output_dir=tmp_path, **SMALL)
    mindvec.train(corpus, output_dir=tmp_path, train_epoch=1, **SMALL)
    np.testing.assert_array_equal(mindvec.load(tmp_path / "earlier-1").matrix, first.matrix)
    assert len(list(tmp_path.glob("checkpoints/earlier-1/*.ckpt"))) == 3
    assert len(list(tmp_path.glob("checkpoints/*.ckpt"))) == 1


def test_two_runs_cannot_share_a_folder(corpus, tmp_path):
    with (
        writing.locked(tmp_path / ".run.lock", print),
        pytest.raises(mindvec.InputError, match="another run"),
    ):
        mindvec.train(corpus, output_dir=tmp_path)


def test_subsampling_that_leaves_nothing_is_explained(capsys):
    with pytest.raises(mindvec.InputError, match="--sample 0"):
        mindvec.train([["a", "b"]], min_count=1, sample=1e-12)
    assert "discards 100%" in capsys.readouterr().err


@given(st.integers(1, 200), st.integers(1, 40))
def test_each_epoch_takes_each_block_once(blocks, most):
    plan = Plan.with_round_size(blocks, 2, most, seed=1)
    orders = [[b for r in plan.rounds() if r.epoch == epoch for b in r.blocks] for epoch in (0, 1)]
    assert [sorted(order) for order in orders] == [list(range(blocks))] * 2
    assert max(len(r.blocks) for r in plan.rounds()) == plan.round_size <= most
    assert blocks < 10 or orders[0] != orders[1]


def test_poly_decay_lr():
    assert mindvec.poly_decay_lr(1, 0.2, 2, 5, 1) == pytest.approx([1, 0.6, 0.2, 0.2, 0.2])
    assert mindvec.poly_decay_lr(1, 0, 2, 6, 2, True) == pytest.approx(
        [1, 1 / 4, 0, 1 / 16, 0, 1 / 36]
    )


def test_tables_that_cannot_fit_are_refused_before_anything_is_written(
    cli, corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr(memory, "free_bytes", lambda: 9_000_000)
    result = cli("train", "--train_data_dir", corpus, "--emb_size=8192")
    assert (result.status, "96 words of 8,192 dimensions need" in result.err) == (2, True)
    assert not list(tmp_path.rglob("*.mindrecord"))


def test_a_containers_memory_limit_counts(write):
    assert memory.free_bytes((write("1000\n", "limit"),)) < 1000
    assert memory.free_bytes((write("max\n", "limit"),)) > 1000
