"""Opens the CPU back end: its tables, and the operator of csrc/cpu/operator.cc."""

from __future__ import annotations

import ctypes

import numpy as np

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu.binding import instruction_sets
from mindvec.backends.cpu.tables import FloatTables, Int16Tables, fixed_point_scale
from mindvec.backends.fused import FusedBackend, FusedSkipGram
from mindvec.data.sampling import is_cpu_input_center, sampling_for
from mindvec.distributed.ranks import Ranks
from mindvec.kernels import structures
from mindvec.kernels.layout import Method, padded_columns
from mindvec.kernels.sampling import noise_parts_for
from mindvec.settings.run_spec import RunSpec


class _OperatorSettings(ctypes.Structure):
    _fields_ = (
        *structures.fields(
            integers="seed window negatives slots shortest_reach side halo has_subwords"
            " has_anchors is_joint has_tree"
        ),
        ("method", structures.Method),
    )


class Backend(FusedBackend):
    tables: FloatTables | Int16Tables

    def __init__(self, spec: RunSpec, blueprint: Blueprint, ranks: Ranks) -> None:
        super().__init__(spec, blueprint, ranks)
        self.kernel, layouts = instruction_sets()[0], blueprint.table_layouts(spec)
        if spec.fixed_point:
            self.tables = Int16Tables(
                layouts, spec.emb_size, fixed_point_scale(spec.inputs_are_means)
            )
        else:
            self.tables = FloatTables(layouts, spec.emb_size)
        self.step = self._new_step(spec, blueprint)
        # Only now: making a Parameter briefly copies it, and untouched zeros take no memory.
        self.tables.randomize(spec.seed)

    def close(self) -> None:
        """Releases int16 tables. Float tables stay, since the results are views of them."""
        if isinstance(self.tables, Int16Tables):
            self.tables.release()

    def _new_step(self, spec: RunSpec, blueprint: Blueprint) -> FusedSkipGram:
        vocabulary, subwords = self._corpus.vocabulary, blueprint.subwords
        parts = 1 if spec.shared_negatives else noise_parts_for(spec.threads, len(vocabulary))
        from_center = is_cpu_input_center(spec, spec.shared_negatives)
        sampling = sampling_for(
            spec, self._corpus.sampled_vocabulary, noise_parts=parts, center_is_input=from_center
        )
        anchors = blueprint.anchors(spec, padded_columns(spec.emb_size))
        tree = blueprint.tree(spec)
        method = Method(
            shares_negatives=spec.shared_negatives,
            is_cbow=spec.model == "cbow",
            is_lockstep=spec.deterministic and spec.threads > 1,
            smoothing=spec.label_smoothing,
            fixed_one=self.tables.scale,
            has_bands=spec.bands,
        )
        drawing = "seed", "window", "negatives", "slots", "shortest_reach", "side"
        settings = _OperatorSettings(
            **{name: getattr(sampling, name) for name in drawing},
            halo=self._corpus.halo,
            has_subwords=bool(subwords),
            has_anchors=bool(anchors),
            is_joint=spec.model == "joint",
            has_tree=bool(tree),
            method=structures.Method(method, spec.threads),
        )
        # In the operator's order. What a run lacks is a single zero.
        names = "input_table", "output_table", "cbow_table", "subword_table"
        operands = [*map(self.tables.arrays.get, names), *(subwords or [None] * 2)]
        operands += anchors or [None] * 2
        arrays = [np.zeros(1, np.int32) if array is None else array for array in operands]
        arrays += [sampling.keep.view(np.int32), sampling.noise.view(np.int32)]
        arrays.append(tree.links if tree else np.zeros(1, np.int32))
        return FusedSkipGram("cpu", [*arrays, np.frombuffer(bytearray(settings), np.int64)])
