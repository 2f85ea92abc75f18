"""Slurm's variables. test_jobs.py runs real ranks with them."""

import os

import pytest

from mindvec import Config, InputError
from mindvec.distributed import slurm
from mindvec.distributed.environment import adopt_slurm, local_rank, master_address, rank_and_size
from mindvec.training import facts

TASK = {
    "SLURM_JOB_ID": "41",
    "SLURM_STEP_ID": "0",
    "SLURM_STEP_NUM_TASKS": "5",
    "SLURM_STEP_TASKS_PER_NODE": "2(x2),1",
    "SLURM_STEP_NODELIST": "localhost,n[08-09]",
    "SLURM_PROCID": "3",
    "SLURM_NODEID": "1",
    "SLURM_LOCALID": "1",
    "SLURM_CPUS_ON_NODE": "16",
}


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", own := dict(TASK))
    return own


@pytest.mark.parametrize(
    ("nodes", "first"),
    [
        ("a", "a"),
        ("gpu[03-05,09],cpu1", "gpu03"),
        ("b.x,a[1-2]", "b.x"),
        ("r[1,3]n[07-9]", "r1n07"),
    ],
)
def test_the_first_host_of_a_list(nodes, first):
    assert slurm.first_host(nodes) == first


def test_a_task_finds_its_place_and_the_master(environment):
    adopt_slurm()
    assert (rank_and_size(), environment["LOCAL_RANK_SIZE"], local_rank()) == ((3, 5), "2", 1)
    assert master_address()[0] == "127.0.0.1"
    ports = {environment["MASTER_PORT"]}
    for name in ("SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"):
        environment[name] = "2"
        ports.add(slurm.rank_variables()["MASTER_PORT"])
    assert len(ports) == 4


def test_the_users_variables_and_those_of_a_launcher_come_first(environment):
    environment |= {"MASTER_PORT": "9000"}
    adopt_slurm()
    assert master_address()[1] == 9000
    environment |= {"RANK_SIZE": "8", "RANK_ID": "7"}
    adopt_slurm()
    assert rank_and_size() == (7, 8)


@pytest.mark.parametrize(("usable", "of_machine"), [(64, 16), (8, 16), (2, 4)])
def test_a_task_takes_the_cores_it_was_given_bound_or_not(
    environment, monkeypatch, usable, of_machine
):
    monkeypatch.setattr(facts, "usable_cores", lambda: usable)
    adopt_slurm()
    assert facts.first_facts(Config(run_distribute=True)).cores == of_machine


def test_a_batch_script_without_srun_does_not_wait_for_other_tasks(environment):
    environment.clear()
    environment |= {"ENVIRONMENT": "BATCH", "SLURM_PROCID": "0", "SLURM_NTASKS": "2"}
    with pytest.raises(InputError, match="Put `srun` before"):
        adopt_slurm()


def test_the_manual_has_the_batch_script(checkout):
    assert (checkout / "scripts/train.sbatch").read_text() in (
        checkout / "docs/ranks.md"
    ).read_text()
