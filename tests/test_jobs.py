"""Jobs of real CPU ranks, under the launcher."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from planted import topic_purity

import mindvec

READ_LINE = r"(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d Read 36,000 tokens"


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def pairs_of(folder):
    return [epoch["pairs"] for epoch in metrics_of(folder)["epochs"]]


@pytest.fixture(scope="module")
def pairs_of_one_rank(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    mindvec.train(corpus, output_dir=folder, sample=0, emb_size=16, train_epoch=40)
    return pairs_of(folder)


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
    assert len(re.findall(READ_LINE, (tmp_path / "output/logs/rank_1.log").read_text())) == 2
    assert len(list(tmp_path.glob("output/records/blocks-*"))) == 1


@pytest.mark.parametrize(("number", "to_all"), [(signal.SIGTERM, True), (signal.SIGHUP, False)])
def test_a_signal_leaves_a_checkpoint_and_no_process(start_job, tmp_path, number, to_all):
    """tests/ascend/test_distributed_job.py sends a Ctrl-C."""
    job = start_job(2, "--train_epoch=10000")
    wait_for_checkpoint(job, tmp_path)
    for process in job_processes(tmp_path) if to_all else [job]:
        process.send_signal(number)
    shown = job.communicate(timeout=60)[1]
    assert (job.returncode, job_processes(tmp_path)) == (130, [])
    newest = max(tmp_path.glob("output/checkpoints/*.ckpt"))
    assert f"Stopped with a checkpoint of step {int(newest.stem[-10:])}." in shown


def test_slurms_tasks_stop_at_a_checkpoint_and_end_with_their_scheduler(
    start_job, corpus, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        job = {"MASTER_PORT": str(free.getsockname()[1]), "TEST_JOB": str(tmp_path)}
    job |= {"SLURM_NTASKS": "2", "SLURM_NNODES": "2", "SLURM_JOB_NODELIST": "localhost,n[1-2]"}
    command = [sys.executable, "-m", "mindvec", "train", corpus, "--run_distribute", "--resume"]
    command += ["--train_epoch=10000", "--emb_size=16", "--device_target=CPU"]

    def srun():
        options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
        places = ({"SLURM_PROCID": rank, "SLURM_NODEID": rank} for rank in "01")
        return [subprocess.Popen(command, env=os.environ | job | p, **options) for p in places]

    tasks = srun()
    wait_for_checkpoint(tasks[0], tmp_path)
    for process in job_processes(tmp_path):
        process.terminate()
    shown = [task.communicate(timeout=60)[1] for task in tasks]
    assert [task.returncode for task in tasks] == [130, 130], shown
    assert ["Stopped with a checkpoint" in text for text in shown] == [True, False]

    tasks = srun()
    assert any("Resuming from" in line for line in tasks[0].stderr)
    (scheduler,) = psutil.Process(tasks[0].pid).children()
    scheduler.kill()
    shown = [task.communicate(timeout=60)[1] for task in tasks]
    assert [task.returncode for task in tasks] == [1, 1], shown
    assert "error: the scheduler was killed by SIGKILL" in shown[0]
    assert len(re.findall(READ_LINE, (tmp_path / "output/logs/rank_1.log").read_text())) == 2


def test_the_rank_table_form_gives_the_runs_status_and_message(start_job, tmp_path, corpus):
    cards = [{"device_id": str(4 + rank), "rank_id": str(rank)} for rank in range(2)]
    Path(tmp_path, "table.json").write_text(
        json.dumps({"server_list": [{"server_id": "a", "device": cards}]})
    )
    job = start_job(2, "table.json", corpus, "--min_count=99999")
    shown = job.communicate(timeout=300)[1]
    assert (job.returncode, shown.count("reaches min_count 99999")) == (2, 1), shown


def test_a_scheduler_that_no_rank_reaches_says_why(python, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = {"MS_SCHED_HOST": "127.0.0.1", "MS_SCHED_PORT": port, "MS_TOPO_TIMEOUT": 1}
    job = {"MS_ROLE": "MS_SCHED", "MS_WORKER_NUM": 2, "RANK_SIZE": 2, "RANK_ID": 0}
    for name, value in (place | job).items():
        monkeypatch.setenv(name, str(value))
    done = python("-m", "mindvec", "train", "--run_distribute", timeout=200)
    assert done.returncode == 1
    assert done.stderr.startswith("mindvec: error: the scheduler failed: "), done.stderr
