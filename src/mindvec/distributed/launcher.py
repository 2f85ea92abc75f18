"""Runs a job under msrun, and makes up for what msrun leaves out.

msrun exits 0 on Ctrl-C, leaves its workers running on SIGTERM, does not say which rank failed, and
waits half a minute before it says that one did.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from mindvec.distributed import reporter
from mindvec.distributed.interruption import STOP_SIGNALS, StopRequest, handling_signals
from mindvec.distributed.job import Job
from mindvec.errors import ERROR_PREFIX, InputError, MindvecError
from mindvec.io.writing import locked, make_folder
from mindvec.progress import TIMESTAMP, stamped

# Collecting garbage would only slow down the import of MindSpore, which every rank waits for.
_MSRUN = f"""
import gc, signal
gc.disable()
for number in {tuple(map(int, reporter.IGNORED_SIGNALS))}:
    signal.signal(number, signal.SIG_IGN)
from mindspore.parallel.cluster.run import main
main()
"""
_START = "mindvec: the job starts"  # in each log, where the lines of a new job begin
_POLL_SECONDS = 0.1
_INTERRUPTED = 130  # a rank's status before training, or once rank 0's checkpoint is safe
_VANISHED = -1  # killed along with its reporter, as msrun does to the survivors of a failure


def launch(job: Job, train_flags: Sequence[str], logs: Path) -> None:
    """Runs this machine's ranks, and returns once they have succeeded. No process outlives it."""

    def refuse() -> None:
        raise InputError(f"another job is using {logs.parent}. Give this job its own output_dir")

    make_folder(logs)
    stop, lock = StopRequest(), logs / f".node_{job.node_rank}.lock"
    with locked(lock, refuse), handling_signals(stop, signal.SIGHUP, signal.SIGUSR1):
        _supervise(job, train_flags, logs, stop)


def _supervise(job: Job, train_flags: Sequence[str], logs: Path, stop: StopRequest) -> None:
    names = [f"rank_{rank}" for rank in job.local_ranks] + ["scheduler"] * (job.node_rank == 0)
    for name in names:
        with (logs / f"{name}.log").open("a") as log:
            print(stamped(_START), file=log)
    shown = logs / f"rank_{job.local_ranks[0]}.log"
    with tempfile.TemporaryDirectory() as folder, shown.open(errors="replace") as log:
        reports, told = Path(folder), False
        log.seek(0, os.SEEK_END)
        with _started(job, train_flags, logs, reports) as msrun:
            while True:
                msrun_ended = msrun.poll() is not None
                statuses = {rank: _status(reports, rank) for rank in job.local_ranks}
                lines = [TIMESTAMP.sub("", line) for line in log]
                lines = [line for line in lines if not line.startswith(("mindvec: ", "[INFO]"))]
                with contextlib.suppress(OSError):  # a closed terminal must not cost the checkpoint
                    print(*lines, sep="", end="", file=sys.stderr, flush=True)
                if stop.is_made and not told:
                    told = True
                    _ask_to_stop(job, reports)
                if _INTERRUPTED in statuses.values() or (told and any(statuses.values())):
                    raise KeyboardInterrupt
                if all(status == 0 for status in statuses.values()):
                    break
                if any(statuses.values()):
                    raise _failure(statuses, logs)
                if status := _status(reports, "scheduler"):
                    raise _failure_of_scheduler(status, logs)
                if msrun_ended:
                    raise MindvecError(
                        f"the job ended before its ranks did. Its logs are in {logs}"
                    )
                time.sleep(_POLL_SECONDS)
            if len(job.local_ranks) < job.size:
                msrun.wait()  # other machines still sign off with the scheduler


@contextlib.contextmanager
def _started(
    job: Job, flags: Sequence[str], logs: Path, reports: Path
) -> Iterator[subprocess.Popen[bytes]]:
    options = {
        "worker_num": job.size,
        "local_worker_num": len(job.local_ranks),
        "node_rank": job.node_rank,
        "master_addr": job.master,
        "master_port": job.port,
        "log_dir": reports,
        "worker_log_name": "rank",
        "tail_worker_log": job.size,  # no such rank, so none
        "join": True,
        "rank_table_file": job.rank_table or "",
    }
    (reports / "python").symlink_to(sys.executable)  # msrun starts the `python` on PATH
    command = [sys.executable, "-c", _MSRUN]
    command += [f"--{name}={value}" for name, value in options.items()]
    command += [reporter.__file__, sys.executable, "-m", "mindvec", "train", *flags]
    environment = os.environ | {
        "LOCAL_RANK_SIZE": str(len(job.local_ranks)),
        "MINDVEC_DEVICE_IDS": " ".join(map(str, job.device_ids)),
        "MINDVEC_REPORTS": str(reports),
        "MINDVEC_LOGS": str(logs.absolute()),
        "DEVICE_ID": "0",
        "PATH": f"{reports}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    with (logs / f"msrun_{job.node_rank}.log").open("a") as log:
        msrun = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    try:
        yield msrun
    finally:
        for number in (*STOP_SIGNALS, signal.SIGHUP):  # none may cut this short
            signal.signal(number, signal.SIG_IGN)
        msrun.kill()
        msrun.wait()
        _kill_marked(str(reports))


def _ask_to_stop(job: Job, reports: Path) -> None:
    """Signals one rank, which stops them all, with a checkpoint if they are training."""
    try:
        pid = int((reports / f"{job.local_ranks[0]}.pid").read_text())
        psutil.Process(pid).children()[0].send_signal(signal.SIGUSR1)
    except (OSError, ValueError, IndexError, psutil.Error):  # it has not started, or has ended
        raise KeyboardInterrupt from None


def _kill_marked(mark: str) -> None:
    """Kills the processes that have this job's mark in their environment.

    Workers have sessions of their own and may be orphans, but all inherit the environment.
    """
    while marked := [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("MINDVEC_REPORTS") == mark
    ]:
        for process in marked:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(_POLL_SECONDS)


def _status(reports: Path, name: object) -> int | None:
    """A process's exit status, as the shell gives it, or None while it runs."""

    def number(suffix: str) -> int | None:
        with contextlib.suppress(FileNotFoundError, ValueError):  # not written yet
            return int((reports / f"{name}.{suffix}").read_text())
        return None

    with contextlib.suppress(psutil.NoSuchProcess):
        if (pid := number("pid")) is None or psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            return None
    status = number("status")
    return _VANISHED if status is None else status


def _failure(statuses: dict[int, int | None], logs: Path) -> MindvecError:
    """Returns the error of the rank that most likely caused the failure.

    Other ranks fail after it, but with a message and not by a signal.
    """
    failed = {rank: status for rank, status in statuses.items() if status}
    failed = {rank: status for rank, status in failed.items() if status != _VANISHED} or failed
    reasons = {rank: _last_error(logs / f"rank_{rank}.log") for rank in failed}
    for rank, status in failed.items():
        if (status > 128 or status == _VANISHED) and not reasons[rank]:
            number = signal.SIGKILL.value if status == _VANISHED else status - 128
            return MindvecError(
                f"rank {rank} was killed by signal {number}. Continue with --resume"
            )
    rank = min(failed, key=lambda other: (failed[other] != 2, not reasons[other]))
    reason = reasons[rank] or f"failed; see {logs}/rank_{rank}.log"
    kind = InputError if failed[rank] == 2 else MindvecError
    return kind(reason if reason.startswith("rank ") else f"rank {rank}: {reason}")


def _failure_of_scheduler(status: int, logs: Path) -> MindvecError:
    is_killed = status > 128 or status == _VANISHED
    reason = _last_error(logs / "scheduler.log") or (
        "the scheduler was killed"
        if is_killed
        else f"the scheduler failed; see {logs}/scheduler.log"
    )
    kind = InputError if status == 2 else MindvecError
    return kind(f"the job ended before its ranks were done: {reason}")


def _last_error(log: Path) -> str:
    text = log.read_text(errors="replace").rpartition(_START)[2] if log.exists() else ""
    lines = [TIMESTAMP.sub("", line) for line in text.splitlines()]
    errors = [line.removeprefix(ERROR_PREFIX) for line in lines if line.startswith(ERROR_PREFIX)]
    return errors[-1] if errors else ""
