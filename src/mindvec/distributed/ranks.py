"""The ranks of a job, and how they talk: all through one collective, a float32 AllReduce.

That is the one that HCCL, NCCL and MindSpore's CPU library all offer alike.
"""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError, MindvecError
from mindvec.kernels.layout import Floats

T = TypeVar("T")

MESSAGE_FLOATS = 1 << 19
"""The largest message. On CPU larger ones are no faster."""

_LONGEST_POLL_SECONDS = 1.0


class Ranks:
    """One rank's link to the others. Every rank must make the same calls in the same order.

    The default is a job of one rank.
    """

    def __init__(
        self, rank: int = 0, size: int = 1, all_reduce: Callable[[Floats], Floats] = np.copy
    ) -> None:
        self.rank, self.size, self._all_reduce = rank, size, all_reduce
        self.bytes_summed = 0
        self._background = ThreadPoolExecutor(1)
        self._latest: list[Future[Any]] = []  # the task that was last given to the background

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def share(self, blocks: Sequence[int], round_number: int) -> list[int]:
        """Returns this rank's blocks of a round. Leftover blocks go to other ranks each round."""
        return list(blocks[(self.rank + round_number) % self.size :: self.size])

    def sum(self, values: np.typing.ArrayLike) -> Floats:
        values = np.asarray(values, np.float32)
        if self.size == 1:
            return values
        wait(self._latest)
        flat, sums = values.reshape(-1), np.empty(values.size, np.float32)
        for first in range(0, flat.size, MESSAGE_FLOATS):
            part = slice(first, first + MESSAGE_FLOATS)
            sums[part] = self._all_reduce(flat[part])
        self.bytes_summed += flat.nbytes
        return sums.reshape(values.shape)

    def in_background(self, task: Callable[[Ranks], T]) -> Future[T]:
        """Runs a task in another thread, with its own link to the ranks. Only CPU collectives can.

        The calls keep their order: tasks run in turn, and this link's next call waits for them.
        """
        outcome = self._background.submit(task, Ranks(self.rank, self.size, self._all_reduce))
        self._latest = [outcome]
        return outcome

    def gather(self, values: np.typing.ArrayLike) -> Floats:
        """Every rank's values, a row for each."""
        rows = np.zeros((self.size, *np.shape(values)), np.float32)
        rows[self.rank] = values
        return self.sum(rows)

    def gather_bytes(self, data: bytes) -> list[bytes]:
        """Returns every rank's bytes. A float32 carries three of them."""
        if self.size == 1:
            return [data]
        halves = self.gather(divmod(len(data), 1 << 20))  # a float32 would round the length
        lengths = [(int(high) << 20) + int(low) for high, low in halves]
        starts = np.cumsum([0, *(-(-length // 3) for length in lengths)]).tolist()
        cells = np.zeros((starts[-1], 4), np.uint8)
        own = np.frombuffer(data + bytes(-len(data) % 3), np.uint8)
        cells[starts[self.rank] : starts[self.rank + 1], :3] = own.reshape(-1, 3)
        cells = self.sum(cells.view("<u4")).astype("<u4").view(np.uint8)
        parts = zip(pairwise(starts), lengths, strict=True)
        return [cells[start:end, :3].tobytes()[:length] for (start, end), length in parts]

    def from_first(self, value: Any) -> Any:
        return self.from_rank(0, value)

    def from_rank(self, rank: int, value: Any) -> Any:
        """Returns the value that `rank` passed, on all ranks. The value must be fit for JSON."""
        if self.size == 1:
            return value
        data = json.dumps(value).encode() if self.rank == rank else b""
        return json.loads(self.gather_bytes(data)[rank])

    def array_from_first(self, array: NDArray[Any]) -> Floats:
        return self.sum(array if self.is_first else np.zeros(array.shape, np.float32))

    def require_equal(self, facts: Mapping[str, object]) -> None:
        digests = [
            list(hashlib.sha256(repr(fact).encode()).digest()[:8]) for fact in facts.values()
        ]
        everyone = self.gather(digests)
        for rank, at in np.argwhere((everyone != everyone[0]).any(axis=2)).tolist():
            name = list(facts)[at]
            raise InputError(
                f"ranks 0 and {rank} differ in {name} (rank {self.rank} has {facts[name]}). "
                "Give every rank the same text and settings"
            )

    def on_first(self, task: Callable[[], T]) -> T | None:
        """Runs the task on rank 0, while the other ranks wait and then get None."""
        return self.together(lambda: task() if self.is_first else None)

    def together(self, task: Callable[[], T]) -> T:
        """Runs each rank's task, however long it takes. If one fails, all stop with its reason.

        All ranks need that reason, because msrun kills the others as soon as any has ended. A
        collective times out while a peer is busy elsewhere, so the task gets a thread, and the
        ranks keep asking each other whether they are done.
        """
        if self.size == 1:
            return task()
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                outcome.set_result(task())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        pause = 0.005
        while True:
            done = bool(wait([outcome], pause).done)
            error = outcome.exception() if done else None
            states = self.gather([not done, error is not None, isinstance(error, InputError)])
            if states[:, 1].any():
                rank = int(states[:, 1].argmax())
                reason = self.from_rank(rank, str(error) or type(error).__name__)
                kind = InputError if states[rank, 2] else MindvecError
                raise error or kind(f"rank {rank}: {reason}")
            if not states[:, 0].any():
                return outcome.result()
            pause = min(1.5 * pause, _LONGEST_POLL_SECONDS)
