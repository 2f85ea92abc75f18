"""Which blocks are trained when. It is a pure function of the seed, so a run can be replayed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Round:
    """A group of blocks that is read and trained together."""

    number: int  # over the whole run
    epoch: int
    blocks: list[int]


@dataclass(frozen=True)
class Place:
    """Where in which plan a checkpoint was taken."""

    rounds_per_epoch: int
    steps_per_round: int
    ranks: int
    steps_done: int

    def steps_done_with(self, steps_per_round: int, ranks: int) -> int:
        """Converts `steps_done` to a plan with other ranks. An unfinished round starts again."""
        if (steps_per_round, ranks) == (self.steps_per_round, self.ranks):
            return self.steps_done
        return self.steps_done // self.steps_per_round * steps_per_round


@dataclass(frozen=True)
class Plan:
    """Each epoch shuffles the blocks and deals them into rounds of near-equal size."""

    block_count: int
    epochs: int
    rounds_per_epoch: int
    seed: int

    @classmethod
    def with_round_size(cls, block_count: int, epochs: int, most_blocks: int, seed: int) -> Plan:
        return cls(block_count, epochs, -(-block_count // most_blocks), seed)

    @property
    def round_count(self) -> int:
        return self.epochs * self.rounds_per_epoch

    @property
    def round_size(self) -> int:
        """The blocks in the largest round."""
        return -(-self.block_count // self.rounds_per_epoch)

    def rounds(self) -> Iterator[Round]:
        for epoch in range(self.epochs):
            order = np.random.default_rng([self.seed, epoch]).permutation(self.block_count)
            for at, blocks in enumerate(np.array_split(order, self.rounds_per_epoch)):
                yield Round(epoch * self.rounds_per_epoch + at, epoch, blocks.tolist())
