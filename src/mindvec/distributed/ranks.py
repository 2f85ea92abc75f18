"""The ranks of a job, and how they talk: all through one collective, a float32 AllReduce.

That is the one that HCCL, NCCL and MindSpore's CPU library all offer alike.
"""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError, MindvecError
from mindvec.kernels.layout import Floats

T = TypeVar("T")

MESSAGE_FLOATS = 1 << 19
"""The largest message. On CPU larger ones are no faster."""

# Each size of message is compiled once, so there are few sizes. The last message is padded.
# A size serves up to this many floats; beyond that, one message of the next size is faster.
_MESSAGE_SIZES = {1 << 10: 1 << 10, 1 << 15: 1 << 15, 1 << 17: 1 << 18}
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
        flat, sums, done = values.reshape(-1), np.empty(values.size, np.float32), 0
        while done < flat.size:
            fitting = (size for size, most in _MESSAGE_SIZES.items() if flat.size - done <= most)
            size = next(fitting, MESSAGE_FLOATS)
            part = flat[done : done + size]
            message = part if len(part) == size else np.pad(part, (0, size - len(part)))
            sums[done : done + size] = self._all_reduce(message)[: len(part)]
            self.bytes_summed += message.nbytes
            done += size
        return sums.reshape(values.shape)

    def gather(self, values: np.typing.ArrayLike) -> Floats:
        """Every rank's values, a row for each."""
        rows = np.zeros((self.size, *np.shape(values)), np.float32)
        rows[self.rank] = values
        return self.sum(rows)

    def from_first(self, value: Any) -> Any:
        return self.from_rank(0, value)

    def from_rank(self, rank: int, value: Any) -> Any:
        """Returns the value that `rank` passed, on all ranks. The value must be fit for JSON."""
        if self.size == 1:
            return value
        data = np.frombuffer(json.dumps(value).encode() if self.rank == rank else b"", np.uint8)
        high, low = map(int, self.sum(divmod(len(data), 1 << 20)))  # a float32 would round it
        codes = np.zeros((high << 20) + low, np.float32)
        codes[: len(data)] = data
        return json.loads(self.sum(codes).astype(np.uint8).tobytes())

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
