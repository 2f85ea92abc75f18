"""The fused engine: one custom operator samples a round's blocks and trains on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import mindspore as ms
import numpy as np
from mindspore import ops

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu import binding as cpu
from mindvec.backends.interface import Batch, Engine, Planner, RowCounts
from mindvec.backends.tallying import TallyingStep
from mindvec.config import Config
from mindvec.data.plan import FEWEST_MERGES_PER_EPOCH, Round, blocks_per_round
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import sampling_for
from mindvec.distributed.ranks import Ranks
from mindvec.kernels import fixed_point, structures
from mindvec.kernels.layout import Method, padded_columns
from mindvec.kernels.library import Kind, library_path
from mindvec.kernels.sampling import noise_parts_for
from mindvec.model.skipgram import SkipGram, shared_parameter

# About a tenth of a second, beside a millisecond that MindSpore spends on any step.
_BLOCKS_PER_THREAD = 16


def fused_operator(kind: Kind) -> ops.Custom:
    """It gives the three sums of a Tally."""
    operator = ops.Custom(f"{library_path(kind)}:mindvec_fused_step", (3,), ms.float64, "aot")
    # Without this, graph mode may hand the operator copies of the tables and drop its updates.
    operator.add_prim_attr("side_effect_mem", True)
    return operator


def _fixed_one(config: Config) -> int:
    return fixed_point.fixed_point_scale(config.inputs_are_means) if config.fixed_point else 0


class FusedStep(TallyingStep):
    def __init__(
        self, config: Config, tables: Sequence[ms.Parameter], blueprint: Blueprint
    ) -> None:
        super().__init__(3, np.float64)
        assert config.threads
        corpus = blueprint.corpus
        is_lockstep = config.deterministic and config.threads > 1
        method = Method(
            config.shared_negatives,
            config.model == "cbow",
            is_lockstep,
            config.label_smoothing,
            _fixed_one(config),
        )
        parts = (
            1
            if method.shares_negatives
            else noise_parts_for(config.threads, len(corpus.vocabulary))
        )
        sampling = sampling_for(config, corpus.vocabulary, noise_parts=parts)
        anchors, pieces = blueprint.anchors(config, tables[0].shape[1]), blueprint.pieces

        # In the order of csrc/cpu/operator.cc. What a run lacks is a single zero.
        settings = [sampling.seed, sampling.window, sampling.negatives, sampling.slots]
        settings += [sampling.shortest_reach, corpus.halo, bool(pieces), bool(anchors)]
        settings += np.frombuffer(structures.Method(method, config.threads), np.int64).tolist()
        lacking = [np.zeros(1, np.int32)] * 2
        arrays = [*(pieces or lacking), *(anchors or lacking), sampling.keep.view(np.int32)]
        arrays += [sampling.noise.view(np.int32), np.array(settings, np.int64)]
        self.constants = ms.ParameterTuple(
            shared_parameter(array, f"constant_{at}") for at, array in enumerate(arrays)
        )
        self.tables = ms.ParameterTuple(
            tables if pieces else [*tables, shared_parameter(lacking[0], "none")]
        )
        self.fused = fused_operator("cpu")

    def construct(
        self, tokens: ms.Tensor, indices: ms.Tensor, epoch: ms.Tensor, rates: ms.Tensor
    ) -> ms.Tensor:
        return self.tallied(
            self.fused(*self.tables, *self.constants, tokens, indices, epoch, rates)
        )


class BlockEngine(Engine):
    """What the fused engines share: a step takes this rank's blocks of a whole round."""

    name = "fused"
    columns: Sequence[str] = ("tokens", "indices", "epoch")
    steps_per_round = 1

    def __init__(
        self, config: Config, corpus: PreparedCorpus, ranks: Ranks, planner: Planner, wanted: int
    ) -> None:
        self._corpus, self._ranks = corpus, ranks
        merges = min(2 * ranks.size, FEWEST_MERGES_PER_EPOCH)  # two ranks drift apart more slowly
        chosen = blocks_per_round(wanted, corpus.block_count, ranks.size, merges)
        self.plan = planner(config.batch_size * ranks.size if config.batch_size else chosen)
        self._blocks_per_step = -(-self.plan.round_size // ranks.size)


class FusedEngine(BlockEngine):
    def __init__(
        self, config: Config, blueprint: Blueprint, ranks: Ranks, planner: Planner
    ) -> None:
        assert config.threads
        self.kernel = cpu.instruction_sets()[0]
        wanted = _BLOCKS_PER_THREAD * int(ranks.gather(config.threads).max())
        super().__init__(config, blueprint.corpus, ranks, planner, wanted)
        self.model, tables = self._new_tables(config, blueprint)
        self.step = FusedStep(config, tables, blueprint)

    def _new_tables(
        self, config: Config, blueprint: Blueprint
    ) -> tuple[SkipGram, list[ms.Parameter]]:
        """The model, and the tables that the step trains."""
        model = blueprint.new_model(config, padded_columns(config.emb_size))
        return model, [getattr(model, name) for name in model.table_names]

    def batches(self, round_: Round) -> Iterator[Batch]:
        own = self._ranks.share(round_.blocks, round_.number)
        blocks = self._corpus.read_blocks(own, pad_to=self._blocks_per_step)
        yield blocks.tokens, blocks.indices, np.array([round_.epoch], np.int32)


class FixedPointEngine(FusedEngine):
    """The step trains a copy of the model's tables in 16 bits."""

    def _new_tables(
        self, config: Config, blueprint: Blueprint
    ) -> tuple[SkipGram, list[ms.Parameter]]:
        model, self._copies, self.fixed_one = blueprint.new_model(config), {}, _fixed_one(config)
        for name, values in model.tables().items():
            self._copies[name] = fixed_point.fixed_table(*values.shape)
        # The kernel counts a row's length in floats. Untouched zeros make a Parameter most cheaply.
        tables = [
            shared_parameter(t.view(np.float32), f"fixed_{n}") for n, t in self._copies.items()
        ]
        self.model = model
        self.upload()
        return model, tables

    def trained_tables(self) -> dict[str, fixed_point.Shorts]:
        return {name: table[:, : self.model.emb_size] for name, table in self._copies.items()}

    def download(self, rows: RowCounts | None = None) -> None:
        for name, values in self.model.tables().items():
            fixed_point.widen_into(
                values[: rows[name] if rows else None], self._copies[name], self.fixed_one
            )

    def upload(self, rows: RowCounts | None = None) -> None:
        for name, values in self.model.tables().items():
            fixed_point.round_into(
                self._copies[name], values[: rows[name] if rows else None], self.fixed_one
            )
