"""The structures of csrc/common/mindvec.h. Each points into arrays that its caller keeps alive."""

from __future__ import annotations

import ctypes
from ctypes import c_double, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels import layout
from mindvec.kernels.sampling import Sampling as SamplingArrays


def fields(pointers: str = "", integers: str = "") -> list[tuple[str, Any]]:
    """Returns the fields of a structure that holds some pointers and then some int64s."""
    return [(n, c_void_p) for n in pointers.split()] + [(n, c_int64) for n in integers.split()]


def address(array: NDArray[Any], dtype: type) -> int:
    if array.dtype != dtype or not array.flags.c_contiguous:
        raise ValueError(f"the kernel needs contiguous {dtype.__name__} arrays")
    return array.ctypes.data


class Tables(ctypes.Structure):
    _fields_ = fields("input_table output_table", "columns") + fields("cbow_table tree")

    def __init__(
        self,
        input_table: layout.Floats,
        output_table: layout.Floats,
        cbow_table: layout.Floats | None = None,
        tree: layout.Ids | None = None,
    ) -> None:
        if any(t is not None and t.shape != input_table.shape for t in (output_table, cbow_table)):
            raise ValueError("the tables differ in shape")
        self.cbow_table = None if cbow_table is None else address(cbow_table, np.float32)
        self.input_table = address(input_table, np.float32)
        self.output_table = address(output_table, np.float32)
        self.columns = input_table.shape[1]
        if tree is not None:
            if len(tree) != 2 * len(input_table) - 1:
                raise ValueError("the tree needs a leaf for each word")
            self.tree = address(tree, np.int32)


class Sampling(ctypes.Structure):
    _fields_ = fields(
        "keep noise",
        "vocab_size noise_parts noise_columns seed window negatives slots shortest_reach side",
    )

    def __init__(self, sampling: SamplingArrays) -> None:
        self.keep, self.vocab_size = address(sampling.keep, np.uint32), len(sampling.keep)
        self.noise = address(sampling.noise, np.uint32)
        self.noise_parts, self.noise_columns = sampling.noise.shape[:2]
        self.seed, self.negatives, self.slots = sampling.seed, sampling.negatives, sampling.slots
        self.window, self.shortest_reach = sampling.window, sampling.shortest_reach
        self.side = sampling.side


class Blocks(ctypes.Structure):
    _fields_ = fields("tokens indices", "count length halo")

    def __init__(self, blocks: layout.Blocks) -> None:
        self.tokens, self.length = address(blocks.tokens, np.int32), blocks.tokens.shape[1]
        self.indices, self.count = address(blocks.indices, np.int32), len(blocks.indices)
        self.halo = blocks.halo


class Samples(ctypes.Structure):
    _fields_ = fields("contexts centers negatives", "count slots negative_count")

    def __init__(self, samples: layout.Samples) -> None:
        self.contexts, self.centers, self.negatives = (address(a, np.int32) for a in samples)
        self.count, self.slots = samples.contexts.shape
        self.negative_count = samples.negatives.shape[1]


class Batches(ctypes.Structure):
    _fields_ = fields(
        "contexts centers negatives outputs pairs", "steps rows height width negative_count"
    )

    def __init__(self, batches: layout.Samples | layout.Panels) -> None:
        """Each array has the steps as a further first axis."""
        self.contexts = address(batches.contexts, np.int32)
        self.steps, self.rows, self.width = batches.contexts.shape
        if isinstance(batches, layout.Panels):
            self.outputs = address(batches.outputs, np.int32)
            self.pairs, self.height = address(batches.pairs, np.uint8), batches.pairs.shape[-1]
            self.negative_count = batches.outputs.shape[-1] - self.height
        else:
            self.centers, self.negatives = (address(array, np.int32) for array in batches[1:])
            self.height, self.negative_count = 1, batches.negatives.shape[-1]


class PanelLists(ctypes.Structure):
    _fields_ = fields(
        " ".join(layout.PanelLists._fields + layout.SubwordLists._fields),
        "subword_capacity is_cbow",
    )

    def __init__(
        self, lists: layout.PanelLists, of_subwords: layout.SubwordLists | None, is_cbow: bool
    ) -> None:
        arrays = *lists, *(of_subwords or ())
        super().__init__(*(address(array, array.dtype.type) for array in arrays))
        self.subword_capacity = of_subwords.subword_rows.shape[-1] if of_subwords else 0
        self.is_cbow = is_cbow


class Subwords(ctypes.Structure):
    _fields_ = fields("table starts rows")

    def __init__(self, table: layout.Floats | None, subwords: layout.WordSubwords | None) -> None:
        if subwords is not None:
            self.table = None if table is None else address(table, np.float32)
            self.starts, self.rows = (address(array, np.int32) for array in subwords)


class Anchors(ctypes.Structure):
    _fields_ = fields("start strengths")

    def __init__(self, anchors: layout.Anchors | None) -> None:
        if anchors:
            self.start, self.strengths = (address(array, np.float32) for array in anchors)


class Rates(ctypes.Structure):
    _fields_ = fields("knots", "count")

    def __init__(self, knots: layout.Floats) -> None:
        self.knots, self.count = address(knots, np.float32), len(knots)


class Method(ctypes.Structure):
    _fields_ = (
        *fields(integers="threads instruction_set shares_negatives is_cbow is_lockstep fixed_one"),
        ("has_bands", c_int64),
        ("smoothing", c_double),
    )

    def __init__(self, method: layout.Method, threads: int, instruction_set: int = 0) -> None:
        super().__init__(threads=threads, instruction_set=instruction_set, **method._asdict())


class Tally(ctypes.Structure):
    _fields_ = (("loss", c_double), ("pairs", c_double), ("words", c_double))

    def sums(self) -> layout.Tally:
        return layout.Tally(self.loss, self.pairs, self.words)
