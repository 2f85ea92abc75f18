"""Runs one process of a job, and leaves its pid and later its exit status for the launcher.

msrun starts this file as a script, so it imports nothing but the standard library.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

IGNORED_SIGNALS = signal.SIGTERM, signal.SIGUSR1
"""msrun, the reporters and the scheduler ignore these, since a checkpoint needs all of them."""


def _heed_signals() -> None:
    for number in IGNORED_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


def report(command: list[str]) -> int:
    name = "scheduler" if os.environ["MS_ROLE"] == "MS_SCHED" else os.environ["RANK_ID"]
    stem = Path(os.environ["MINDVEC_REPORTS"], name)
    # msrun numbers a machine's devices from 0, but a rank table may name others.
    device = os.environ["MINDVEC_DEVICE_IDS"].split()[int(os.environ["DEVICE_ID"])]
    stem.with_suffix(".pid").write_text(str(os.getpid()))
    is_rank = name != "scheduler"
    # The log that msrun gives to a process starts empty each time.
    with Path(os.environ["MINDVEC_LOGS"], f"{'rank_' * is_rank}{name}.log").open("a") as log:
        status = subprocess.call(
            command,
            env=os.environ | {"DEVICE_ID": device},
            stdout=log,
            stderr=log,
            preexec_fn=_heed_signals if is_rank else None,
        )
    status = 128 - status if status < 0 else status
    stem.with_suffix(".status").write_text(str(status))
    return status


if __name__ == "__main__":
    sys.exit(report(sys.argv[1:]))
