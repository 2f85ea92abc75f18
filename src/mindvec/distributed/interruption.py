"""Ctrl-C and SIGTERM while MindSpore runs a graph."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGUSR1

# `timeout`, and a scheduler that signals a whole process group, can deliver one request twice.
_SECONDS_OF_ONE_REQUEST = 0.5


class StopRequest:
    """A signal handler. The first signal only asks the run to stop; a second one stops it.

    SIGUSR1 only ever asks, so a launcher can pass on a signal that the rank may have got already.
    """

    def __init__(self) -> None:
        self.is_made = False
        self._time: float | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.is_made = True
        if number == signal.SIGUSR1:
            return
        if self._time is None:
            self._time = time.monotonic()
        elif time.monotonic() - self._time > _SECONDS_OF_ONE_REQUEST:
            raise KeyboardInterrupt


@contextlib.contextmanager
def handling_signals(
    handler: Callable[[int, FrameType | None], object], *others: signal.Signals
) -> Iterator[None]:
    """Gives SIGINT, SIGTERM and any `others` to `handler`, and restores their handlers after.

    At every step MindSpore installs a native handler that answers Ctrl-C with a SIGTERM to its own
    process, and it never removes it. Left alone, that would kill a notebook long after training.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, *others)}
    for number, own in before.items():
        if not (number in others and own is signal.SIG_IGN):  # nohup keeps its meaning
            signal.signal(number, handler)
    try:
        yield
    finally:
        for number, own in before.items():
            signal.signal(number, signal.SIG_DFL if own is None else own)
