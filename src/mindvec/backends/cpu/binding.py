"""The CPU kernel through ctypes."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Sequence
from ctypes import byref, c_float, c_int64

import numpy as np

from mindvec.kernels import structures
from mindvec.kernels.layout import (
    NO_WORD,
    Anchors,
    Blocks,
    Floats,
    Ids,
    Method,
    Samples,
    Tally,
    WordSubwords,
)
from mindvec.kernels.library import check, library
from mindvec.kernels.sampling import Sampling


def instruction_sets() -> list[str]:
    """The builds of the kernel that this processor can run, fastest first."""
    name_at = library().mindvec_instruction_set
    name_at.restype = ctypes.c_char_p
    names = (name_at(c_int64(index)) for index in itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def update(
    input_table: Floats,
    output_table: Floats,
    samples: Samples,
    rate: float,
    instruction_set: int = 0,
) -> Tally:
    """One gradient step for each sample in turn, in place."""
    for ids, lowest in zip(samples, (NO_WORD, 0, 0), strict=True):
        if ids.size and not lowest <= ids.min() <= ids.max() < len(input_table):
            raise ValueError("a sample's id is outside the tables")
    tally = structures.Tally()
    arrays = byref(structures.Tables(input_table, output_table)), byref(structures.Samples(samples))
    check(library().mindvec_update(*arrays, c_float(rate), c_int64(instruction_set), byref(tally)))
    return tally.sums()


def train(
    input_table: Floats,
    output_table: Floats,
    sampling: Sampling,
    blocks: Blocks,
    epoch: int,
    rates: Sequence[float],
    threads: int = 1,
    instruction_set: int = 0,
    *,
    method: Method | None = None,
    anchors: Anchors | None = None,
    subword_table: Floats | None = None,
    subwords: WordSubwords | None = None,
    cbow_table: Floats | None = None,
    tree: Ids | None = None,
) -> Tally:
    """The fused step: draws and updates, while the rate moves through `rates`.

    With the links of a `tree`, the loss is hierarchical softmax.
    """
    if len(input_table) != len(sampling.keep):
        raise ValueError("the tables need a row for each word")
    knots, tally = np.array(rates, np.float32), structures.Tally()
    check(
        library().mindvec_train(
            byref(structures.Tables(input_table, output_table, cbow_table, tree)),
            byref(structures.Subwords(subword_table, subwords)),
            byref(structures.Anchors(anchors)),
            byref(structures.Sampling(sampling)),
            byref(structures.Blocks(blocks)),
            c_int64(epoch),
            byref(structures.Rates(knots)),
            byref(structures.Method(method or Method(), threads, instruction_set)),
            byref(tally),
        )
    )
    return tally.sums()
