"""Ends a run with data sinking in the one way that makes MindSpore release the device's queue."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from types import FrameType
from typing import Any

from mindspore.train import Callback, RunContext


class OrderlyEnd(Callback):
    """Runs the callbacks after each sink, and turns any failure into a `request_stop`.

    Model.train skips the release when an exception passes through it. So exceptions wait in
    `failures`, which the feed shares, and the first one is raised after the release.
    """

    def __init__(
        self, callbacks: Sequence[Callback], failures: list[BaseException], signal_handler: Any
    ) -> None:
        self._callbacks, self._failures, self._signal_handler = callbacks, failures, signal_handler
        self._entered, self._is_calling = ExitStack(), False

    def __enter__(self) -> OrderlyEnd:
        for callback in self._callbacks:
            self._entered.enter_context(callback)
        return self

    def __exit__(self, *error: Any) -> None:
        self._entered.__exit__(*error)

    def on_train_step_end(self, run_context: RunContext) -> None:
        try:
            self._is_calling = True
            for callback in self._callbacks:
                # The device may run on until a callback reads from it, and may take padding by
                # then. So this is asked before each callback, and no padded step is ever saved.
                if not self._failures:
                    callback.on_train_step_end(run_context)
        except BaseException as error:
            self._failures.append(error)
        finally:
            self._is_calling = False
        if self._failures:
            run_context.request_stop()

    def on_train_end(self, run_context: RunContext) -> None:
        if self._failures:
            raise self._failures[0]

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        """Holds a Ctrl-C inside MindSpore until the queued steps end. One more is not held."""
        try:
            if callable(self._signal_handler):
                self._signal_handler(number, frame)
        except KeyboardInterrupt as error:
            if self._is_calling or self._failures:
                raise
            self._failures.append(error)
