"""What the training loop needs from an engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from mindspore import Parameter, nn
from numpy.typing import NDArray

from mindvec.kernels.layout import Tally
from mindvec.model.skipgram import SkipGram
from mindvec.training.plan import Plan, Round

Batch = tuple[NDArray[Any], ...]

Planner = Callable[[int], Plan]
"""Makes the run's plan, given the most blocks that the engine would like in a round."""


class Engine(Protocol):
    name: str
    kernel: str
    model: SkipGram
    plan: Plan
    steps_per_round: int
    columns: Sequence[str]
    step: nn.Cell
    """Takes a batch's `columns` and then `rates`: the rate at even places along the step."""

    def batches(self, round_: Round) -> Iterator[Batch]:
        """The round's `steps_per_round` batches, all of one shape."""

    def optimizer_state(self) -> Sequence[Parameter]:
        """What a resumed run needs besides the tables."""

    def take_tally(self) -> Tally:
        """This rank's sums since the last call."""
