"""Writes checkpoints during training, and removes an old checkpoint once a new one is safe."""

from __future__ import annotations

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import WriteError
from mindvec.io.writing import publishing
from mindvec.model.origin import Origin
from mindvec.runs.checkpoints import Checkpoint
from mindvec.runs.divergence import diverged
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.memory import free_bytes
from mindvec.settings.run_ids import files_in
from mindvec.settings.run_spec import RunSpec

# Larger tables are written in place while training waits, so that they need no second copy.
# Several ranks would all wait, so there any tables are copied if the memory allows it.
_MOST_BYTES_COPIED = 1 << 28

_SHARE_OF_TIME = 1 / 20
_SHORTEST_RUN_SECONDS = 5.0  # about what starting MindSpore and reading a small text take
_ASSUMED_BYTES_PER_SECOND = 3e8


class SavingBudget:
    """Tells whether one more checkpoint leaves saving within its share of the run's time."""

    def __init__(self, size: int) -> None:
        self._size, self._count, self._spent = size, 0, 0.0

    def add(self, seconds: float, checkpoints: int = 0) -> None:
        self._spent += seconds
        self._count += checkpoints

    def allows(self, train_seconds: float, progress: float) -> bool:
        """Whether another checkpoint fits the budget, with time set aside for the last one.

        `progress` is the share of the run that is done.
        """
        each = self._spent / self._count if self._count else self._size / _ASSUMED_BYTES_PER_SECOND
        allowed = _SHARE_OF_TIME * max(train_seconds, _SHORTEST_RUN_SECONDS)
        return self._spent + each * (1 + progress) <= allowed


class Saver:
    """Writes checkpoints, in the background if they are small enough to copy.

    `size` is about the bytes of a checkpoint. `copies` is for Tables.snapshot.
    """

    def __init__(self, spec: RunSpec, size: int) -> None:
        self._spec, self._folder = spec, RunFolder(spec)
        self._background = ThreadPoolExecutor(1)
        self._pending: Future[float] | None = None
        self.budget = SavingBudget(size)
        is_copied = size <= _MOST_BYTES_COPIED or (spec.ranks > 1 and 2 * size < free_bytes())
        self.copies: dict[str, NDArray[Any]] | None = {} if is_copied else None

    def save(self, checkpoint: Checkpoint) -> None:
        """Saves a checkpoint.

        Returns once training may continue. Call `wait` before `copies` is filled again.
        """
        if self.copies is None:
            self._write(checkpoint)
        else:
            self._pending = self._background.submit(self._write, checkpoint)

    @property
    def is_writing(self) -> bool:
        return self._pending is not None

    def is_affordable(self, train_seconds: float, progress: float) -> bool:
        """Whether a checkpoint that nobody asked for is to be written now."""
        if self._pending and self._pending.done():
            self.wait()
        is_free = not (self._pending and self._spec.ranks > 1)  # or all ranks would wait for it
        return is_free and self.budget.allows(train_seconds, progress)

    def wait(self) -> None:
        """Returns once the last checkpoint is on disk, or raises why it is not."""
        pending, self._pending = self._pending, None
        if pending:
            self.budget.add(pending.result())

    def close(self) -> None:
        self._background.shutdown()
        self.copies = None
        self.wait()

    def _write(self, checkpoint: Checkpoint) -> float:
        """Writes a checkpoint and removes old ones. Returns the CPU time that this took."""
        step, started = checkpoint.history.step, time.thread_time()
        if not is_finite(checkpoint):
            words, origin = len(checkpoint.vocabulary), Origin.from_arrays(checkpoint.arrays)
            raise diverged(self._spec, step, "the vectors are not finite", words, origin)
        path = self._folder.checkpoint_at(step)
        try:
            with publishing(path) as draft:
                checkpoint.write(draft)
        except WriteError as error:
            raise WriteError(
                f"{error}. Earlier checkpoints are undamaged, so continue with --resume"
            ) from None
        # A later name can only be a damaged checkpoint that this run has passed over.
        so_far = [
            saved for saved in files_in(self._folder.checkpoints, "checkpoints") if saved <= path
        ]
        for old in so_far[: -self._spec.keep_checkpoint_max]:
            old.unlink()
        return time.thread_time() - started


def is_finite(checkpoint: Checkpoint) -> bool:
    floats = (array for array in checkpoint.arrays.values() if array.dtype.kind == "f")
    return all(np.isfinite(np.einsum(array, range(array.ndim), ())) for array in floats)
