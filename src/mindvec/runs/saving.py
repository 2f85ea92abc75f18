"""Writes checkpoints while training goes on. An old one goes only once the new one is safe."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import DivergedError, WriteError
from mindvec.files import publishing
from mindvec.run_ids import files_in
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.run_spec import RunSpec

# Larger tables are written in place while training waits, so that they need no second copy.
_MOST_BYTES_COPIED = 1 << 28


class Saver:
    """`size` is about the bytes of a checkpoint. `copies` is for Tables.snapshot."""

    def __init__(self, spec: RunSpec, size: int) -> None:
        self._spec, self._folder = spec, RunFolder(spec)
        self._background = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None
        self.copies: dict[str, NDArray[Any]] | None = {} if size <= _MOST_BYTES_COPIED else None

    def save(self, checkpoint: Checkpoint) -> None:
        """Returns once training may continue. Call `wait` before `copies` is filled again."""
        if self.copies is None:
            self._write(checkpoint)
        else:
            self._pending = self._background.submit(self._write, checkpoint)

    def wait(self) -> None:
        """Returns once the last checkpoint is on disk, or raises why it is not."""
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def close(self) -> None:
        self._background.shutdown()
        self.copies = None
        self.wait()

    def _write(self, checkpoint: Checkpoint) -> None:
        step = checkpoint.history.step
        floats = (array for array in checkpoint.arrays.values() if array.dtype.kind == "f")
        if not all(np.isfinite(np.einsum(array, range(array.ndim), ())) for array in floats):
            raise diverged(self._spec, step, "the vectors are not finite")
        path = self._folder.checkpoint_at(step)
        try:
            with publishing(path) as draft:
                checkpoint.write(draft)
        except WriteError as error:
            raise WriteError(
                f"{error}. Earlier checkpoints are whole: continue with --resume"
            ) from None
        # A later name can only be a damaged checkpoint that this run has passed over.
        so_far = [
            saved for saved in files_in(self._folder.checkpoints, "checkpoints") if saved <= path
        ]
        for old in so_far[: -self._spec.keep_checkpoint_max]:
            old.unlink()


def diverged(spec: RunSpec, step: int, sign: str) -> DivergedError:
    return DivergedError(
        f"training diverged at step {step}: {sign}. No vectors were written. "
        f"Try an lr well below {spec.lr:g}"
    )
