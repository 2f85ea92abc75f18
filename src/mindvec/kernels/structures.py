"""The structures of csrc/mindvec.h, for ctypes. Each is valid while its arrays live."""

from __future__ import annotations

from ctypes import byref, c_int64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Anchors, Blocks, Floats, Method, Pieces, Samples
from mindvec.kernels.sampling import Sampling


def structure(dtype: type, arrays: tuple[NDArray[Any], ...], *numbers: int) -> Any:
    """Every structure is some pointers and then some int64s, so it is a row of 64-bit words."""
    _require(dtype, arrays)
    words = [array.ctypes.data for array in arrays] + list(numbers)
    return byref((c_int64 * len(words))(*words))


def tables(input_table: Floats, output_table: Floats) -> Any:
    if input_table.shape != output_table.shape:
        raise ValueError("the two tables differ in shape")
    return structure(np.float32, (input_table, output_table), input_table.shape[1])


def sampling(s: Sampling) -> Any:
    numbers = len(s.keep), *s.noise.shape[:2], s.seed, s.window, s.negatives, s.slots
    return structure(np.uint32, (s.keep, s.noise), *numbers, s.shortest_reach)


def blocks(b: Blocks) -> Any:
    return structure(np.int32, (b.tokens, b.indices), len(b.indices), b.tokens.shape[1], b.halo)


def samples(s: Samples) -> Any:
    return structure(np.int32, s, *s.contexts.shape, s.negatives.shape[1])


def subwords(table: Floats | None, pieces: Pieces | None) -> Any:
    if table is None or pieces is None:
        return structure(int, (), 0, 0, 0)
    _require(np.int32, pieces)
    return structure(np.float32, (table,), *(array.ctypes.data for array in pieces))


def anchors(a: Anchors | None) -> Any:
    return structure(np.float32, a) if a else structure(int, (), 0, 0)


def method_words(m: Method, threads: int, instruction_set: int = 0) -> list[int]:
    smoothing = int(np.float64(m.smoothing).view(np.int64))
    flags = m.shares_negatives, m.is_cbow, m.is_lockstep, m.fixed_one
    return [threads, instruction_set, *flags, smoothing]


def rates(knots: Floats) -> Any:
    return structure(np.float32, (knots,), len(knots))


def _require(dtype: type, arrays: tuple[NDArray[Any], ...]) -> None:
    if any(array.dtype != dtype or not array.flags.c_contiguous for array in arrays):
        raise ValueError(f"the kernel needs contiguous {dtype.__name__} arrays")
