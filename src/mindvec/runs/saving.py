"""Writes checkpoints while training goes on. An old one goes only once the new one is safe."""

from __future__ import annotations

import copy
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.config import Config
from mindvec.errors import DivergedError, WriteError
from mindvec.files import publishing
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.run_folder import RunFolder

# Larger tables are written in place while training waits, so that they need no second copy.
_MOST_BYTES_COPIED = 1 << 28


class Saver:
    def __init__(self, config: Config, folder: RunFolder) -> None:
        self._config, self._folder = config, folder
        self._background = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None
        self._copies: dict[str, NDArray[Any]] = {}

    def save(self, checkpoint: Checkpoint) -> None:
        """Returns once the checkpoint's arrays may change again."""
        self.wait()
        if sum(array.nbytes for array in checkpoint.arrays.values()) > _MOST_BYTES_COPIED:
            self._write(checkpoint)
            return
        for name, array in checkpoint.arrays.items():
            np.copyto(self._copies.setdefault(name, np.empty_like(array)), array)
        still = replace(checkpoint, arrays=self._copies, history=copy.deepcopy(checkpoint.history))
        self._pending = self._background.submit(self._write, still)

    def wait(self) -> None:
        """Returns once the last checkpoint is on disk, or raises why it is not."""
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def close(self) -> None:
        self._background.shutdown()
        self._copies = {}
        self.wait()

    def _write(self, checkpoint: Checkpoint) -> None:
        step = checkpoint.history.step
        floats = (array for array in checkpoint.arrays.values() if array.dtype.kind == "f")
        if not all(np.isfinite(np.einsum(array, range(array.ndim), ())) for array in floats):
            raise diverged(self._config, step, "the vectors are not finite")
        path = self._folder.checkpoint_at(step)
        try:
            with publishing(path) as draft:
                checkpoint.write(draft)
        except WriteError as error:
            raise WriteError(
                f"{error}. Earlier checkpoints are whole: go on with --resume"
            ) from None
        # A later name can only be a damaged checkpoint that this run has passed over.
        so_far = [saved for saved in self._folder.saved_checkpoints() if saved <= path]
        for old in so_far[: -self._config.keep_checkpoint_max]:
            old.unlink()


def diverged(config: Config, step: int, sign: str) -> DivergedError:
    return DivergedError(
        f"training diverged at step {step}: {sign}. No vectors were written. "
        f"Try an lr well below {config.lr:g}"
    )
