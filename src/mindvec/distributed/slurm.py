"""Reads a process's place in a job from the variables that Slurm sets."""

from __future__ import annotations

import os
import re

from mindvec.errors import InputError

# Below the ports that Linux hands out itself. Jobs that share a machine seldom get the same one.
_FIRST_PORT, _PORTS, _PORTS_PER_JOB = 20_000, 12_000, 7


def rank_variables() -> dict[str, str]:
    """Returns the variables of a launcher for a task of `srun`, or none outside Slurm."""
    if not _first_of("PROCID"):
        return {}
    size = _number("STEP_NUM_TASKS", "NTASKS", "NPROCS") or 1
    is_script = os.environ.get("ENVIRONMENT") == "BATCH" and not _first_of("STEP_ID", "STEPID")
    if is_script and size > 1:
        raise InputError(
            f"this Slurm job has {size} tasks, but only its batch script is running. Put `srun` "
            "before the command"
        )
    counts = _tasks_per_node(_first_of("STEP_TASKS_PER_NODE", "TASKS_PER_NODE"))
    node, nodes = _number("NODEID"), _number("STEP_NUM_NODES", "JOB_NUM_NODES", "NNODES") or 1
    local = counts[node] if sum(counts) == size and node < len(counts) else -(-size // nodes)
    hosts = _first_of("STEP_NODELIST", "JOB_NODELIST", "NODELIST")
    # A requeued job may find the scheduler of its last attempt still on that attempt's port.
    attempt = _number("STEP_ID", "STEPID") + _number("RESTART_COUNT")
    port = _FIRST_PORT + (_number("JOB_ID", "JOBID") * _PORTS_PER_JOB + attempt) % _PORTS
    return {
        "RANK_SIZE": str(size),
        "RANK_ID": _first_of("PROCID"),
        "LOCAL_RANK_SIZE": str(local),
        "LOCAL_RANK": _first_of("LOCALID"),
        "MASTER_ADDR": "127.0.0.1" if local == size else first_host(hosts),
        "MASTER_PORT": str(port),
    }


def cores_of_machine(usable: int, local_ranks: int) -> int:
    """Returns the cores of all of a machine's ranks, given those that this process may use.

    A cluster may bind each task to its own cores, or may not even keep it to those of its job.
    """
    given = _number("CPUS_ON_NODE")
    if _first_of("STEP_NUM_TASKS") != os.environ["RANK_SIZE"]:  # the ranks are not Slurm's tasks
        return min(usable, given or usable)
    per_task = _number("CPUS_PER_TASK") or max((given or usable) // local_ranks, 1)
    return min(usable, per_task) * local_ranks


def first_host(nodes: str) -> str:
    """Returns the first name of a list such as `gpu[03-05,09],cpu1`."""
    return re.sub(r"\[(\d+)[^]]*\]", r"\1", nodes).partition(",")[0]


def _tasks_per_node(counts: str) -> list[int]:
    """Expands a list such as `2(x3),1`."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", counts)
    return [int(tasks) for tasks, nodes in runs for _ in range(int(nodes or 1))]


def _first_of(*names: str) -> str:
    return next(filter(None, (os.environ.get(f"SLURM_{name}") for name in names)), "")


def _number(*names: str) -> int:
    return int(text) if (text := _first_of(*names)).isdecimal() else 0
