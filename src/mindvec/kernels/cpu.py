"""The CPU kernel through ctypes."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Sequence
from ctypes import c_float, c_int64, c_void_p

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels import structures
from mindvec.kernels.layout import (
    NO_WORD,
    Anchors,
    Blocks,
    Floats,
    Method,
    Pieces,
    Samples,
    Tally,
    Tiles,
)
from mindvec.kernels.library import check, library
from mindvec.kernels.sampling import Sampling


def instruction_sets() -> list[str]:
    """The builds of the kernel that this processor can run, fastest first."""
    name_at = library().mindvec_instruction_set
    name_at.restype = ctypes.c_char_p
    names = (name_at(c_int64(index)) for index in itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def count_samples(sampling: Sampling, blocks: Blocks, epoch: int) -> NDArray[np.int64]:
    """How many samples each block gives."""
    return _draw_into(Samples.blank(0, sampling.slots, sampling.negatives), sampling, blocks, epoch)


def draw_samples(sampling: Sampling, blocks: Blocks, epoch: int) -> Samples:
    count = int(count_samples(sampling, blocks, epoch).sum())
    samples = Samples.blank(count, sampling.slots, sampling.negatives)
    _draw_into(samples, sampling, blocks, epoch)
    return samples


def pack_tiles(samples: Samples, height: int, width: int) -> Tiles:
    """The samples must be a multiple of `height`, with at most `width` contexts in each group."""
    count = len(samples.centers) // height
    tiles = Tiles(
        np.empty((count, width), np.int32),
        samples.centers.reshape(count, height),
        samples.negatives.reshape(count, height, samples.negatives.shape[1]),
        np.empty((count, width, height), np.uint8),
    )
    outputs = c_void_p(tiles.contexts.ctypes.data), c_void_p(tiles.pairs.ctypes.data)
    check(
        library().mindvec_pack_tiles(
            structures.samples(samples), c_int64(height), c_int64(width), *outputs
        )
    )
    return tiles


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
    tally = (ctypes.c_double * 3)()
    tables = structures.tables(input_table, output_table)
    check(
        library().mindvec_update(
            tables, structures.samples(samples), c_float(rate), c_int64(instruction_set), tally
        )
    )
    return Tally(*tally)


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
    pieces: Pieces | None = None,
) -> Tally:
    """The fused step: draws and updates, while the rate moves through `rates`."""
    if len(input_table) != len(sampling.keep):
        raise ValueError("the tables need a row for each word")
    knots = np.array(rates, np.float32)
    method_words = structures.method_words(method or Method(), threads, instruction_set)
    tally = (ctypes.c_double * 3)()
    check(
        library().mindvec_train(
            structures.tables(input_table, output_table),
            structures.subwords(subword_table, pieces),
            structures.anchors(anchors),
            structures.sampling(sampling),
            structures.blocks(blocks),
            c_int64(epoch),
            structures.rates(knots),
            structures.structure(int, (), *method_words),
            tally,
        )
    )
    return Tally(*tally)


def _draw_into(out: Samples, sampling: Sampling, blocks: Blocks, epoch: int) -> NDArray[np.int64]:
    counts = np.empty(len(blocks.indices), np.int64)
    arguments = (
        structures.sampling(sampling),
        structures.blocks(blocks),
        c_int64(epoch),
        structures.samples(out),
    )
    check(library().mindvec_draw(*arguments, c_void_p(counts.ctypes.data)))
    return counts
