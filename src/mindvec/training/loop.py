"""The training loop: Model.train over the planned rounds, with callbacks."""

from __future__ import annotations

import gc
import math
from collections.abc import Iterator, Sequence

import numpy as np
from mindspore.dataset import GeneratorDataset
from mindspore.train import Callback, Model

from mindvec.backends.interface import BaseBackend, Batch
from mindvec.spec.run_spec import RunSpec
from mindvec.training.schedule import PolynomialDecay

# The rate goes on falling inside a step, because a fused step may be much of a small run.
_KNOTS = np.linspace(0, 1, 17)


class Feed:
    """Every batch of the run after the first `skip`, each with its rates."""

    def __init__(self, backend: BaseBackend, schedule: PolynomialDecay, skip: int) -> None:
        self._backend, self._schedule, self._skip = backend, schedule, skip
        self._failures: list[Exception] = []

    def __deepcopy__(self, _: object) -> Feed:
        return self  # MindSpore copies a dataset's source, and this one holds the tables

    def __len__(self) -> int:
        return self._backend.plan.round_count * self._backend.steps_per_round - self._skip

    def __iter__(self) -> Iterator[Batch]:
        try:
            for round_ in self._backend.plan.rounds():
                first = round_.number * self._backend.steps_per_round
                if first + self._backend.steps_per_round <= self._skip:
                    continue
                for step, batch in enumerate(self._backend.batches(round_), first):
                    if step >= self._skip:
                        yield *batch, self._schedule.at(step + _KNOTS).astype(np.float32)
        except Exception as error:
            self._failures.append(error)  # MindSpore passes on only its text
            raise

    def raise_failure(self) -> None:
        if self._failures:
            raise self._failures[0]


def is_sinking(spec: RunSpec) -> bool:
    """The CPU ignores sinking without a word, and would then take `sink_size` to bound nothing."""
    return spec.dataset_sink_mode and spec.graph_device != "CPU"


def loop_arguments(steps: int, steps_per_round: int, sink: bool) -> dict[str, int]:
    """Returns what makes Model.train take `steps` steps, and call back at every round's end.

    When it sinks, its "epoch" is `sink_size` steps on the device with no callback between them.
    """
    if not sink:
        return {"epoch": 1, "dataset_sink_mode": False}
    sink_size = math.gcd(steps, steps_per_round)
    return {"epoch": steps // sink_size, "dataset_sink_mode": True, "sink_size": sink_size}


def run_loop(
    backend: BaseBackend,
    schedule: PolynomialDecay,
    callbacks: Sequence[Callback],
    sink: bool,
    skip: int,
) -> None:
    feed = Feed(backend, schedule, skip)
    columns = [*backend.columns, "rates"]
    dataset = GeneratorDataset(feed, columns, shuffle=False, python_multiprocessing=False)
    gc.freeze()  # MindSpore collects garbage before it compiles a cell: 0.1 s for its own objects
    try:
        arguments = loop_arguments(len(feed), backend.steps_per_round, sink)
        Model(backend.step).train(train_dataset=dataset, callbacks=list(callbacks), **arguments)
    finally:
        gc.unfreeze()
        feed.raise_failure()
