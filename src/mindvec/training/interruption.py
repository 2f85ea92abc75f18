"""Ctrl-C and SIGTERM while MindSpore runs a graph."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def interruptible(*others: signal.Signals) -> Iterator[None]:
    """Makes both signals, and any others, raise KeyboardInterrupt. Then restores their handlers.

    At every step MindSpore installs a native handler that answers Ctrl-C with a SIGTERM to its own
    process, and it never removes it. Left alone, that would kill a notebook long after training.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, *others)}
    for number, handler in before.items():
        if not (number in others and handler is signal.SIG_IGN):  # nohup keeps its meaning
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
