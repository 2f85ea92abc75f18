"""`Crew`: who prepares a corpus. That is the ranks of a job, each with some cores."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Peers(Protocol):
    """The part of distributed.ranks.Ranks that preparing needs."""

    rank: int
    size: int

    def together(self, task: Callable[[], T]) -> T: ...

    def gather_bytes(self, data: bytes) -> list[bytes]: ...


class _NoPeers:
    rank, size = 0, 1

    def together(self, task: Callable[[], T]) -> T:
        return task()

    def gather_bytes(self, data: bytes) -> list[bytes]:
        return [data]


@dataclass(frozen=True)
class Crew:
    """All ranks must make the same calls. What a call passes between them must be fit for JSON."""

    cores: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))  # of this rank
    peers: Peers = field(default_factory=_NoPeers)
    local_ranks: int = 1

    def alone(self) -> Crew:
        """Returns the crew of a rank that works while the others of its machine wait for it."""
        return Crew(min(self.cores * self.local_ranks, Crew().cores))

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.peers.rank :: self.peers.size]

    def from_all(self, task: Callable[[], Any]) -> list[Any]:
        """Runs the task on every rank, and returns all their results."""
        own = json.dumps(self.peers.together(task)).encode()
        return [json.loads(data) for data in self.peers.gather_bytes(own)]

    def from_first(self, task: Callable[[], Any]) -> Any:
        """Runs the task on rank 0, and returns its result on all ranks."""
        return self.from_all(lambda: None if self.peers.rank else task())[0]

    def divided(self, items: Sequence[T], work: Callable[[Sequence[T]], list[Any]]) -> list[Any]:
        """Returns a result for each item. `work` gives those of this rank's share."""
        shares, size = self.from_all(lambda: work(self.share(items))), self.peers.size
        return [shares[at % size][at // size] for at in range(len(items))]
