"""Notices and progress, on standard error: a bar on a terminal, plain lines anywhere else.

Inside `logged`, they go to the logger `mindvec` instead. A rank also keeps them in its own log.
"""

from __future__ import annotations

import contextlib
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar, copy_context
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any

from mindvec.errors import ERROR_PREFIX

_SECONDS_BETWEEN_LINES, _SECONDS_UNWATCHED = 5.0, 2.0
_open_bars: list[Any] = []
_rank_log: list[IO[str]] = []  # where a rank's lines go: its log, and for rank 0 standard error
TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ")
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_is_logged = ContextVar("is_logged", default=False)
_logger = logging.getLogger("mindvec")
_logger.addHandler(logging.NullHandler())  # a program that sets up no logging sees nothing


@contextlib.contextmanager
def logged() -> Iterator[None]:
    """Sends this thread's notices and progress to `logging`."""
    before = _is_logged.set(True)
    try:
        yield
    finally:
        _is_logged.reset(before)


def open_rank_log(path: Path, is_shown: bool) -> None:
    """Appends all further notices to a file, with their time. `is_shown` prints them too."""
    _rank_log[:] = [path.open("a", encoding="utf-8", errors="backslashreplace")]
    if is_shown and not _is_standard_error(_rank_log[0]):
        _rank_log.append(sys.stderr)


def close_rank_log() -> None:
    with contextlib.suppress(OSError):
        for log in _rank_log[:1]:
            log.close()
    _rank_log.clear()


def stamped(line: str) -> str:
    return f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}"


def report_error(reason: object) -> None:
    report_end(f"{ERROR_PREFIX}{shown(reason)}")


def report_end(line: str) -> None:
    """Prints why a command ends. Any rank shows that, and keeps it in its log."""
    _print(stamped(line), _rank_log[:1])
    if not (_rank_log and _is_standard_error(_rank_log[0])):
        _print(line, [sys.stderr])


def _is_standard_error(file: IO[str]) -> bool:
    return os.path.sameopenfile(file.fileno(), 2)


def _print(line: str, files: list[IO[str]]) -> None:
    for file in files:
        with contextlib.suppress(OSError):  # a closed terminal or a full disk must not end a run
            file.write(f"{line}\n")
            file.flush()


def shown(text: object) -> str:
    """Returns a word, path or message with escapes for the characters that a terminal obeys."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def notice(message: str) -> None:
    if _is_logged.get():
        level = logging.WARNING if message.startswith("Warning: ") else logging.INFO
        _logger.log(level, "%s", shown(message.removeprefix("Warning: ")))
        return
    if _rank_log:
        _print(stamped(shown(message)), _rank_log)
        return
    for bar in _open_bars:
        bar.clear()
    _print(shown(message), [sys.stderr])
    for bar in _open_bars:
        bar.refresh()


class Progress:
    """Shows the work done out of a total (None if unknown), with the speed and the time left."""

    def __init__(self, task: str, total: int | None, unit: str, done: int = 0) -> None:
        self._task, self._total, self._unit = task, total, unit
        self._first = self._done = done
        self._started = self._printed = time.monotonic()
        self._bar: Any = None
        if not (_is_logged.get() or _rank_log) and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                total=total,
                initial=done,
                bar_format="{percentage:3.0f}%|{bar}| {desc}" if total else "{desc}",
                desc=task,
                file=sys.stderr,
                leave=False,
                dynamic_ncols=True,
            )
            _open_bars.append(self._bar)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        _open_bars[:] = [bar for bar in _open_bars if bar is not self._bar]
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: int) -> None:
        self.show(self._done + amount)

    def show(self, done: int, details: str = "", print_line: bool | None = None) -> None:
        """Shows the amount of work that is done so far.

        Without a terminal, `print_line` forces or skips a line. None prints every 5 seconds.
        """
        self._done, now = done, time.monotonic()
        if print_line is None:
            print_line = now - self._printed >= _SECONDS_BETWEEN_LINES
        if self._bar is None and not print_line:
            return
        speed = (done - self._first) / max(now - self._started, 1e-9)
        parts = [f"{speed:,.0f} {self._unit}/s"]
        if self._total and speed:
            parts.append(f"{timedelta(seconds=round(max(self._total - done, 0) / speed))} left")
        status = ", ".join([*parts, details] if details else parts)
        if self._bar is not None:
            self._bar.set_description_str(f"{self._task}: {status}", refresh=False)
            self._bar.update(done - self._bar.n)
        else:
            share = f" {done / self._total:.0%}" if self._total else ""
            notice(f"{self._task}{share}: {status}")
            self._printed = now


@contextlib.contextmanager
def watching(task: str, total: int | None, unit: str, measure: Callable[[], int]) -> Iterator[None]:
    """Shows the progress of work that does not report it, once that work proves to be long."""

    def watch() -> None:
        with contextlib.suppress(OSError, ValueError):  # a file that is measured may have gone
            if is_over.wait(_SECONDS_UNWATCHED):
                return
            with Progress(task, total, unit, measure()) as progress:
                while not is_over.wait(_SECONDS_UNWATCHED / 4):
                    progress.show(done := measure(), "" if total else f"{done:,} {unit} so far")

    is_over = threading.Event()
    watcher = threading.Thread(target=copy_context().run, args=[watch], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
