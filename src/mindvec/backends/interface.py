"""What the training loop needs from an engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from mindspore import Parameter
from numpy.typing import NDArray

from mindvec.backends.tallying import TallyingStep
from mindvec.data.plan import Plan, Round
from mindvec.kernels.layout import Tally
from mindvec.model.skipgram import SkipGram

Batch = tuple[NDArray[Any], ...]

RowCounts = Mapping[str, int]
"""For each table, a number of its first rows."""

Planner = Callable[[int], Plan]
"""Makes the run's plan, given the most blocks that the engine would like in a round."""


class Engine(ABC):
    name: str
    kernel: str
    model: SkipGram
    plan: Plan
    steps_per_round: int
    columns: Sequence[str]
    fixed_one: int = 0
    step: TallyingStep
    """Takes a batch's `columns` and then `rates`: the rate at even places along the step."""

    @abstractmethod
    def batches(self, round_: Round) -> Iterator[Batch]:
        """The round's `steps_per_round` batches, all of one shape."""

    def optimizer_state(self) -> Sequence[Parameter]:
        """What a resumed run needs besides the tables."""
        return ()

    def take_tally(self) -> Tally:
        """This rank's sums since the last call."""
        return self.step.take_tally()

    def trained_tables(self) -> dict[str, NDArray[Any]]:
        """The tables as they now stand. If `fixed_one` is set, they are in fixed point."""
        self.download()
        return self.model.tables()

    def download(self, rows: RowCounts | None = None) -> None:  # noqa: B027
        """If the step trains a copy of the tables, brings `model`'s rows up to date."""

    def upload(self, rows: RowCounts | None = None) -> None:  # noqa: B027
        """The reverse, after `model` has been changed."""

    def close(self) -> None:  # noqa: B027
        """Frees what Python does not."""
