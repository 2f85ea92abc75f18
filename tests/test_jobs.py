"""Real CPU ranks on loopback."""

import functools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import own_rank
import psutil
import pytest
from objective_cases import numeric_gradients, random_rows
from planted import topic_purity

import mindvec
from mindvec.backends.reference.losses import global_hinge


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def pairs_of(folder):
    return [epoch["pairs"] for epoch in metrics_of(folder)["epochs"]]


@pytest.fixture(scope="module")
def two_ranks(corpus, stand_in_folder, tmp_path_factory):
    """The folders of two ranks that share none, after own_rank.py."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folders = [tmp_path_factory.mktemp("rank") for _ in range(2)]
    processes = [
        subprocess.Popen(
            [sys.executable, own_rank.__file__, corpus, stand_in_folder],
            cwd=folder,
            env=os.environ | {"RANK_SIZE": "2", "RANK_ID": str(rank), "MASTER_PORT": str(port)},
        )
        for rank, folder in enumerate(folders)
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return folders


@pytest.fixture(scope="module")
def pairs_of_one_rank(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    mindvec.train(corpus, output_dir=folder, sample=0, emb_size=16, train_epoch=40)
    return pairs_of(folder)


@pytest.mark.parametrize("engine", ["fused", "graph", "adam"])
def test_two_ranks_train_each_pair_once_and_end_alike(two_ranks, pairs_of_one_rank, engine):
    first, second = (np.load(folder / "found.npz")[engine] for folder in two_ranks)
    np.testing.assert_array_equal(first, second)
    run = two_ranks[0] / engine
    assert topic_purity(mindvec.load(run)) > 0.95
    assert pairs_of(run) == pairs_of_one_rank[: 2 if engine == "adam" else 5]
    assert metrics_of(run)["ranks"] == 2
    assert [path.name for path in (two_ranks[1] / engine).iterdir()] == ["records"]


@pytest.mark.parametrize("name", ["subwords", "adapted", "hinge"])
def test_ranks_end_alike_under_other_models_and_objectives(two_ranks, name):
    np.testing.assert_array_equal(*(np.load(folder / "found.npz")[name] for folder in two_ranks))
    assert topic_purity(mindvec.load(two_ranks[0] / name)) > 0.95


@pytest.mark.parametrize("rank", [0, 1])
def test_global_hinge_passes_no_gradient_through_the_other_rank(two_ranks, rank):
    found, own = np.load(two_ranks[rank] / "found.npz"), random_rows(rank)
    terms_of = functools.partial(global_hinge, margin=0.5, other_ranks=[random_rows(1 - rank)])
    np.testing.assert_allclose(found["terms"], terms_of(own), 1e-5, equal_nan=False)
    expected = np.concatenate([gradient.ravel() for gradient in numeric_gradients(terms_of, own)])
    np.testing.assert_allclose(found["gradients"], expected, 1e-3, 1e-3, equal_nan=False)


def test_two_cards_end_alike(two_ranks):
    np.testing.assert_array_equal(*(np.load(folder / "found.npz")["cuda"] for folder in two_ranks))
    assert topic_purity(mindvec.load(two_ranks[0] / "cuda")) > 0.95
    assert "stand-in" in metrics_of(two_ranks[0] / "cuda")["kernel"]


def test_unevenly_filled_adam_ranks_make_the_update_of_one(two_ranks):
    expected = own_rank.adam_after(own_rank.pairs(), ranks=1)
    for folder in two_ranks:
        np.testing.assert_allclose(
            np.load(folder / "found.npz")["uneven"], expected, 1e-4, 1e-6, False
        )


def test_ranks_with_other_settings_or_teachers_stop(two_ranks):
    for found in (np.load(folder / "found.npz") for folder in two_ranks):
        assert "differ in seed" in str(found["refusal"])
        assert "differ in their teacher's vectors" in str(found["refused_teacher"])


def job_processes(folder):
    return [
        p
        for p in psutil.process_iter(["environ"])
        if (p.info["environ"] or {}).get("TEST_JOB") == str(folder)
    ]


@pytest.fixture
def start_job(checkout, corpus, tmp_path):
    def start(size, *arguments):
        flags = ["--train_data_dir", corpus, "--sample=0", "--emb_size=16", "--device_target=CPU"]
        variables = {"RANK_SIZE": str(size), "PYTHON": sys.executable, "TEST_JOB": str(tmp_path)}
        return subprocess.Popen(
            [
                "env",
                "--default-signal=HUP",
                "bash",
                checkout / "scripts/run_distribute_train.sh",
                *arguments,
                *flags,
            ],
            cwd=tmp_path,
            env=os.environ | variables,
            stderr=subprocess.PIPE,
            text=True,
        )

    yield start
    for process in job_processes(tmp_path):
        process.kill()


def wait_for_checkpoint(job, folder):
    while not list(folder.glob("output/checkpoints/*.ckpt")):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.01)


def test_a_killed_rank_is_named_and_the_job_goes_on_with_more_ranks_than_blocks(
    start_job, tmp_path, pairs_of_one_rank
):
    job = start_job(2, "--train_epoch=40")
    wait_for_checkpoint(job, tmp_path)
    for process in job_processes(tmp_path):
        if process.info["environ"].get("RANK_ID") == "1" and not process.children():
            process.kill()
    assert "rank 1 was killed by signal 9" in job.communicate(timeout=60)[1]
    assert (job.returncode, job_processes(tmp_path)) == (1, [])
    assert not (tmp_path / "output/vectors.txt").exists()

    job = start_job(4, "--train_epoch=40", "--resume")
    shown = job.communicate(timeout=300)[1]
    assert (job.returncode, "Resuming from" in shown, "epoch 40/40" in shown) == (0, True, True), (
        shown
    )
    assert pairs_of(tmp_path / "output") == pairs_of_one_rank
    assert topic_purity(mindvec.load(tmp_path / "output")) > 0.95
    assert len(list(tmp_path.glob("output/logs/rank_*.log"))) == 4
    assert len(list(tmp_path.glob("output/records/blocks-*"))) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_checkpoint_and_no_process(start_job, tmp_path, number):
    job = start_job(2, "--train_epoch=10000")
    wait_for_checkpoint(job, tmp_path)
    job.send_signal(number)
    shown = job.communicate(timeout=60)[1]
    assert (job.returncode, job_processes(tmp_path)) == (130, [])
    newest = max(tmp_path.glob("output/checkpoints/*.ckpt"))
    assert f"Stopped with a checkpoint of step {int(newest.stem[-10:])}." in shown


def test_the_rank_table_form_gives_the_runs_status_and_message(start_job, tmp_path, corpus):
    cards = [{"device_id": str(4 + rank), "rank_id": str(rank)} for rank in range(2)]
    Path(tmp_path, "table.json").write_text(
        json.dumps({"server_list": [{"server_id": "a", "device": cards}]})
    )
    job = start_job(2, "table.json", corpus, "--min_count=99999")
    shown = job.communicate(timeout=300)[1]
    assert (job.returncode, shown.count("reaches min_count 99999")) == (2, 1), shown
