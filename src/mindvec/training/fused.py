"""The fused engine: one custom operator samples a round's blocks and trains on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import mindspore as ms
import numpy as np
from mindspore import ops

from mindvec.config import Config
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import sampling_for
from mindvec.kernels import cpu, structures
from mindvec.kernels.layout import Method, padded_columns
from mindvec.kernels.library import Kind, library_path
from mindvec.kernels.sampling import noise_parts_for
from mindvec.model.skipgram import SkipGram, shared_parameter
from mindvec.training.blueprint import Blueprint
from mindvec.training.engine import Batch, Engine, Planner
from mindvec.training.plan import FEWEST_MERGES_AN_EPOCH, Round, blocks_a_round
from mindvec.training.ranks import Ranks
from mindvec.training.tallying import TallyingStep

# About a tenth of a second, beside a millisecond that MindSpore spends on any step.
_BLOCKS_A_THREAD = 16


def fused_operator(kind: Kind) -> ops.Custom:
    """It gives the three sums of a Tally."""
    operator = ops.Custom(f"{library_path(kind)}:mindvec_fused_step", (3,), ms.float64, "aot")
    # Without this, graph mode may hand the operator copies of the tables and drop its updates.
    operator.add_prim_attr("side_effect_mem", True)
    return operator


class FusedStep(TallyingStep):
    def __init__(self, config: Config, model: SkipGram, blueprint: Blueprint) -> None:
        super().__init__(3, np.float64)
        assert config.threads
        self.model, corpus = model, blueprint.corpus
        is_lockstep = config.deterministic and config.threads > 1
        method = Method(
            config.shared_negatives, config.model == "cbow", is_lockstep, config.label_smoothing
        )
        parts = (
            1
            if method.shares_negatives
            else noise_parts_for(config.threads, len(corpus.vocabulary))
        )
        sampling = sampling_for(config, corpus.vocabulary, noise_parts=parts)
        anchors, pieces = blueprint.anchors(config, model.input_table.shape[1]), blueprint.pieces

        # In the order of csrc/operator.cc. What a run lacks is a single zero.
        settings = [sampling.seed, sampling.window, sampling.negatives, sampling.slots]
        settings += [sampling.shortest_reach, corpus.halo, bool(pieces), bool(anchors)]
        settings += structures.method_words(method, config.threads)
        lacking = [np.zeros(1, np.int32)] * 2
        arrays = [*(pieces or lacking), *(anchors or lacking), sampling.keep.view(np.int32)]
        arrays += [sampling.noise.view(np.int32), np.array(settings, np.int64)]
        self.constants = ms.ParameterTuple(
            shared_parameter(array, f"constant_{at}") for at, array in enumerate(arrays)
        )
        self.subword_table = model.subword_table if pieces else shared_parameter(lacking[0], "none")
        self.fused = fused_operator("cpu")

    def construct(
        self, tokens: ms.Tensor, indices: ms.Tensor, epoch: ms.Tensor, rates: ms.Tensor
    ) -> ms.Tensor:
        tables = self.model.input_table, self.model.output_table, self.subword_table
        return self.tallied(self.fused(*tables, *self.constants, tokens, indices, epoch, rates))


class BlockEngine(Engine):
    """What the fused engines share: a step takes this rank's blocks of a whole round."""

    name = "fused"
    columns: Sequence[str] = ("tokens", "indices", "epoch")
    steps_per_round = 1

    def __init__(
        self, config: Config, corpus: PreparedCorpus, ranks: Ranks, planner: Planner, wanted: int
    ) -> None:
        self._corpus, self._ranks = corpus, ranks
        merges = min(2 * ranks.size, FEWEST_MERGES_AN_EPOCH)  # two ranks drift apart more slowly
        chosen = blocks_a_round(wanted, corpus.block_count, ranks.size, merges)
        self.plan = planner(config.batch_size * ranks.size if config.batch_size else chosen)
        self._blocks_a_step = -(-self.plan.round_size // ranks.size)


class FusedEngine(BlockEngine):
    def __init__(
        self, config: Config, blueprint: Blueprint, ranks: Ranks, planner: Planner
    ) -> None:
        assert config.threads
        self.kernel = cpu.instruction_sets()[0]
        wanted = _BLOCKS_A_THREAD * int(ranks.gather(config.threads).max())
        super().__init__(config, blueprint.corpus, ranks, planner, wanted)
        self.model = blueprint.new_model(config, padded_columns(config.emb_size))
        self.step = FusedStep(config, self.model, blueprint)

    def batches(self, round_: Round) -> Iterator[Batch]:
        own = self._ranks.share(round_.blocks, round_.number)
        blocks = self._corpus.read_blocks(own, pad_to=self._blocks_a_step)
        yield blocks.tokens, blocks.indices, np.array([round_.epoch], np.int32)
