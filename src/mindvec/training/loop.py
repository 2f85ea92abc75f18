"""The training loop: Model.train over the planned rounds, with callbacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from mindspore.dataset import GeneratorDataset
from mindspore.train import Callback, Model

from mindvec.training.engine import Batch, Engine
from mindvec.training.schedule import PolynomialDecay


class Feed:
    """Every batch of the run, each with its rates."""

    def __init__(self, engine: Engine, schedule: PolynomialDecay) -> None:
        self._engine, self._schedule = engine, schedule
        self._failures: list[Exception] = []

    def __deepcopy__(self, _: object) -> Feed:
        return self  # MindSpore copies a dataset's source, and this one holds the tables

    def __len__(self) -> int:
        return self._engine.plan.round_count * self._engine.steps_per_round

    def __iter__(self) -> Iterator[Batch]:
        try:
            for round_ in self._engine.plan.rounds():
                first = round_.number * self._engine.steps_per_round
                for step, batch in enumerate(self._engine.batches(round_), first):
                    rates = self._schedule.at(step), self._schedule.at(step + 1)
                    yield *batch, np.array(rates, np.float32)
        except Exception as error:
            # Raised here, it would reach the user as text inside MindSpore's own error.
            self._failures.append(error)

    def raise_failure(self) -> None:
        if self._failures:
            raise self._failures[0]


def run_loop(engine: Engine, schedule: PolynomialDecay, callbacks: Sequence[Callback]) -> None:
    feed = Feed(engine, schedule)
    columns = [*engine.columns, "rates"]
    dataset = GeneratorDataset(feed, columns, shuffle=False, python_multiprocessing=False)
    try:
        Model(engine.step).train(1, dataset, callbacks=list(callbacks), dataset_sink_mode=False)
    finally:
        feed.raise_failure()
