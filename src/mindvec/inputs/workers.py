"""Runs tasks on a machine's cores: in this process's threads, and in further processes.

Tasks that spend their time in Python need processes. multiprocessing cannot start them here: its
`fork` would copy MindSpore's threads in mid-step, and its `spawn` runs the user's program again.
"""

from __future__ import annotations

import contextlib
import contextvars
import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mindvec.errors import MindvecError

T = TypeVar("T")

Advance = Callable[[int], object]
Task = Callable[[Advance], T]
"""A task tells its argument how much more of its work is done."""

_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"
_READY = b"mindvec: ready\n"  # a site's start-up code may print lines before this one


class _AbandonedError(Exception):
    """Ends a task whose result is no longer wanted."""


def run_tasks(
    tasks: Sequence[Task[T]],
    advance: Advance,
    threads: int = 1,
    processes: int = 0,
    module: str = __name__,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[T]:
    """Returns the tasks' results, or raises the first failure as soon as the others have stopped.

    The calling thread is one of `threads`, and calls `meanwhile` before it takes a task. A process
    takes tasks once it has imported `module`, so a slow start delays no task.
    """
    results: dict[int, T] = {}
    failures: list[BaseException] = []
    waiting, lock = iter(enumerate(tasks)), threading.Lock()

    def advance_or_stop(amount: int) -> None:
        if failures:
            raise _AbandonedError
        with lock:
            advance(amount)

    def work(run: Callable[[Task[T], Advance], T] = lambda task, told: task(told)) -> None:
        try:
            while not failures and (taken := next(waiting, None)):
                results[taken[0]] = run(taken[1], advance_or_stop)
                finished.release()
        except BaseException as error:
            failures.append(error)
            finished.release()

    def drive(process: _Process) -> None:
        if process.is_ready():
            work(process.run)

    finished = threading.Semaphore(0)
    with contextlib.ExitStack() as stack:
        for _ in range(min(threads, len(tasks)) - 1):
            stack.callback(_started(work).join)
        for _ in range(processes if sys.executable else 0):
            process = _Process(module)
            stack.callback(process.end, _started(drive, process))
        stack.callback(failures.append, _AbandonedError())  # Ctrl-C stops the other threads too
        meanwhile()
        work()
        while len(results) < len(tasks) and not failures:
            finished.acquire()
        if failures:
            raise failures[0]
    return [results[at] for at in range(len(tasks))]


def import_whole(module: str) -> None:
    """Lets Ctrl-C wait for the import's end, since half of MindSpore makes Python abort at exit."""
    handler, interrupts = signal.getsignal(signal.SIGINT), []
    with contextlib.ExitStack() as stack:
        if callable(handler) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, lambda number, frame: interrupts.append(number))
            stack.callback(signal.signal, signal.SIGINT, handler)
        importlib.import_module(module)
    if interrupts:
        signal.raise_signal(signal.SIGINT)


def _started(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    in_context = contextvars.copy_context().run  # which says where notices go
    thread = threading.Thread(target=in_context, args=(function, *arguments), daemon=True)
    thread.start()
    return thread


class _Process:
    """A child that runs `serve`. Only this process writes to it, or reads from it."""

    def __init__(self, module: str) -> None:
        self._child: Any = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, module, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent
        )

    def is_ready(self) -> bool:
        return any(line.endswith(_READY) for line in self._child.stdout)

    def run(self, task: Task[T], advance: Advance) -> Any:
        try:
            pickle.dump(task, self._child.stdin)
            self._child.stdin.flush()
            while (message := pickle.load(self._child.stdout))[0] == "advance":
                advance(message[1])
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise MindvecError(
                f"a process that prepared the text ended with status {self._child.wait()}. "
                "If memory ran out, lower --threads. The next run continues the preparation"
            ) from None
        if message[0] == "error":
            raise message[1]
        return message[1]

    def end(self, driver: threading.Thread) -> None:
        self._child.kill()
        driver.join()
        self._child.communicate()


def serve() -> None:
    """Runs the tasks that come on standard input. The process ends as soon as its parent has."""
    tasks: queue.SimpleQueue[Task[Any]] = queue.SimpleQueue()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not disturb the answers

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(1)

    def answer(data: bytes) -> None:
        try:
            answers.write(data)
            answers.flush()
        except BrokenPipeError:
            os._exit(1)

    importlib.import_module(sys.argv[1])
    _started(listen)
    answer(_READY)
    while True:
        task = tasks.get()
        try:
            result = task(lambda amount: answer(pickle.dumps(("advance", amount))))
            answer(pickle.dumps(("result", result)))
        except Exception as error:
            answer(pickle.dumps(("error", error)))
