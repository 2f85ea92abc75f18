"""MindSpore's scheduler, through which the ranks find each other, for a job without msrun.

Left to MindSpore, ranks wait for ever for a scheduler that has died. So each rank first makes sure
that the scheduler listens, and then keeps a connection to it, which closes when it dies.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from typing import NoReturn

from mindvec.distributed.environment import master_address, ranks_on_this_machine, usable_port
from mindvec.distributed.interruption import STOP_SIGNALS
from mindvec.errors import MindvecError, on_one_line
from mindvec.progress import notice, report_error

_MOST_SECONDS_TO_START = 600  # many machines may be loading MindSpore from one file server
_SECONDS_BEFORE_NOTICE = 30

# Ranks that fail together know a better reason, and get this long to give it.
_SECONDS_OF_GRACE = 3

# The scheduler outlives a request to stop, since the ranks need it for their last checkpoint. It
# ends by itself once they have signed off or timed out.
_PROGRAM = f"""
import gc, signal
gc.disable()
for number in {tuple(map(int, STOP_SIGNALS))}:
    signal.signal(number, signal.SIG_IGN)
import mindspore as ms
ms.set_device("CPU")
try:
    ms.communication.init()
except RuntimeError as error:
    raise SystemExit(str(error))
"""

_own_processes: list[subprocess.Popen[bytes]] = []


class Scheduler:
    """Rank 0 starts the scheduler. Every rank gets msrun's variables."""

    def __init__(self, rank: int, size: int) -> None:
        self._rank, self._address = rank, master_address()
        self._process: subprocess.Popen[bytes] | None = None
        host, port = self._address
        if host.startswith("127.") and ranks_on_this_machine() < size:
            notice(f"Warning: MASTER_ADDR stands for {host}, which other machines cannot reach")
        os.environ.update(MS_WORKER_NUM=str(size), MS_SCHED_HOST=host, MS_SCHED_PORT=str(port))
        if rank == 0:
            usable_port(host, port)
            self._log = tempfile.TemporaryFile()  # noqa: SIM115 - for as long as the process lives
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM],
                env=os.environ | {"MS_ROLE": "MS_SCHED"},
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )
            _own_processes.append(self._process)
        os.environ.update(MS_ROLE="MS_WORKER", MS_NODE_ID=str(rank))

    def watch(self) -> None:
        """Returns once the scheduler listens. From then on, its death ends this process."""
        connection, is_over = self._connection(), threading.Event()

        def end_with_it() -> None:
            with contextlib.suppress(OSError):
                while connection.recv(1024):
                    pass
            if not is_over.wait(_SECONDS_OF_GRACE):
                report_error(self._obituary())
                leave_job(1)

        atexit.register(is_over.set)
        threading.Thread(target=end_with_it, daemon=True).start()

    def _connection(self) -> socket.socket:
        started, where = time.monotonic(), "{}:{}".format(*self._address)
        notices = [f"Waiting for the job's scheduler at {where}"]
        while True:
            try:
                connection = socket.create_connection(self._address, timeout=5)
                connection.settimeout(None)
                return connection
            except OSError as error:
                if self._process and self._process.poll() is not None:
                    raise MindvecError(self._obituary()) from None
                if (waited := time.monotonic() - started) > _MOST_SECONDS_TO_START:
                    raise MindvecError(
                        f"rank {self._rank} found no scheduler at {where} in {waited:.0f} s "
                        f"({error.strerror or error}). Check MASTER_ADDR, MASTER_PORT and rank 0"
                    ) from None
            if notices and waited > _SECONDS_BEFORE_NOTICE:
                notice(notices.pop())
            time.sleep(0.05)

    def _obituary(self) -> str:
        if not self._process or (status := self._process.poll()) is None:
            return f"rank {self._rank} has lost the job's scheduler. Rank 0's log has the reason"
        if status < 0:
            return f"the scheduler was killed by {signal.Signals(-status).name}"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        said = on_one_line(" ".join(line for line in lines if not line.startswith("[INFO]")))
        return f"the scheduler failed: {said[-1000:] or f'its status is {status}'}"


def leave_job(status: int) -> NoReturn:
    """Ends a rank that has failed or was stopped, and any scheduler that it has started.

    On an orderly exit MindSpore signs a rank off as finished, and its peers wait on for it.
    """
    for process in _own_processes:
        process.kill()
    sys.stderr.flush()
    os._exit(status)
