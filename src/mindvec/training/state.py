"""The state that the callbacks share, and its conversion to and from a checkpoint."""

from __future__ import annotations

import copy
from typing import Any

import mindspore as ms
import numpy as np
from numpy.typing import NDArray

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.interface import BaseBackend
from mindvec.data.plan import Place
from mindvec.distributed.ranks import Ranks
from mindvec.errors import DivergedError
from mindvec.kernels.layout import Floats, Tally
from mindvec.model.pair_weights import POOLING_WEIGHTS
from mindvec.runs.checkpoints import HASHES, Checkpoint
from mindvec.runs.divergence import diverged
from mindvec.runs.history import History
from mindvec.settings.run_spec import RunSpec
from mindvec.training.clock import Clock
from mindvec.training.schedule import PolynomialDecay


class TrainingState:
    def __init__(
        self,
        spec: RunSpec,
        blueprint: Blueprint,
        backend: BaseBackend,
        ranks: Ranks,
        history: History,
        place: Place | None,
    ) -> None:
        self.spec, self.blueprint, self.backend, self.ranks = spec, blueprint, backend, ranks
        self.trains_apart = ranks.size > 1 and spec.optimizer != "adam"
        steps_per_sync = backend.steps_per_round if self.trains_apart else 1
        self.clock = Clock(backend, history, ranks.size, place, steps_per_sync)
        decay_step = spec.decay_step or self.clock.total_steps
        self.schedule = PolynomialDecay(spec.lr, spec.end_lr, decay_step, spec.power)
        self.latest: Tally | None = None  # the ranks' sums that arrived after the last step

    def restore(self, arrays: dict[str, NDArray[Any]]) -> None:
        """Sets all ranks' tables and optimizer state to rank 0's `arrays`.

        Other ranks pass an empty dict. The dict is emptied, to save memory.
        """
        for name, rows, _ in self.backend.tables.layouts:
            absent = np.zeros((rows, self.spec.emb_size), np.float32)
            values = self.ranks.array_from_first(arrays.pop(name, absent))
            self.backend.tables.write(name, slice(0, rows), values)
            del values  # before the next table is touched
        for parameter in self.backend.step.optimizer_state():
            values = self.ranks.array_from_first(arrays.pop(parameter.name, parameter.asnumpy()))
            parameter.set_data(ms.Tensor(values.reshape(parameter.shape)))

    def record_penalty(self) -> None:
        """Adds L2-SP's penalty at the end of this epoch to the history."""
        if self.spec.l2sp and (origin := self.blueprint.origin):
            inputs = self.backend.tables.read("input_table", slice(0, len(origin.start)))
            inputs = self.snapshot().inputs if self.spec.subwords else inputs
            self.clock.history.penalties[str(self.clock.epoch + 1)] = origin.penalty(inputs)

    def diverged(self, sign: str) -> DivergedError:
        words, origin = len(self.blueprint.corpus.vocabulary), self.blueprint.origin
        return diverged(self.spec, self.clock.history.step, sign, words, origin)

    def checkpoint_bytes(self) -> int:
        values = sum(rows for _, rows, _ in self.backend.tables.layouts) * self.spec.emb_size
        return 4 * int(values + sum(p.size for p in self.backend.step.optimizer_state()))

    def snapshot(self, copies: dict[str, Floats] | None = None) -> Checkpoint:
        """Returns the current state as a checkpoint.

        Without the `copies` of Tables.snapshot, the next step may change the checkpoint.
        """
        blueprint, clock, origin = self.blueprint, self.clock, self.blueprint.origin
        arrays: dict[str, NDArray[Any]] = self.backend.tables.snapshot(copies)
        for parameter in self.backend.step.optimizer_state():
            values = parameter.asnumpy()
            arrays[parameter.name] = values if copies is None else values.copy()
        if blueprint.hashes is not None:
            arrays[HASHES] = blueprint.hashes.astype("<u8").view(np.uint8)
        if blueprint.pairs:
            arrays[POOLING_WEIGHTS] = blueprint.pair_weights.pooling
        if origin:
            arrays |= origin.as_arrays()
        return Checkpoint(
            arrays | blueprint.input_arrays,
            blueprint.vocabulary,
            self.spec.settings(),
            blueprint.corpus.identity,
            copy.deepcopy(clock.history),
            clock.place,
            blueprint.corpus.phrases,
            blueprint.teacher_identity,
            blueprint.subwords,
            self.spec.run_id,
            self.spec.reasons,
        )
