"""The native parser of csrc/text/text_rows.cc."""

from __future__ import annotations

from ctypes import byref, c_int64, c_void_p

import numpy as np

from mindvec.kernels.layout import Floats
from mindvec.kernels.library import library


def parse_rows(text: bytes, dimensions: int, max_rows: int) -> tuple[list[bytes], Floats, int]:
    """Parses whole lines until a bad one. Returns the keys, the values and the lines consumed."""
    capacity = min(max_rows, len(text) // (2 * dimensions) + 1)
    # The row that fails may be written in part, but not past as many values as the text holds.
    values = np.empty(min(capacity * dimensions, len(text)), np.float32)
    keys, lines = np.empty((capacity, 2), np.int64), c_int64()
    parse = library().mindvec_parse_rows
    parse.restype = c_int64
    sizes = map(c_int64, (len(text), dimensions, capacity))
    rows = parse(
        text, *sizes, c_void_p(values.ctypes.data), c_void_p(keys.ctypes.data), byref(lines)
    )
    matrix = values[: rows * dimensions].reshape(rows, dimensions)
    return [text[start:end] for start, end in keys[:rows].tolist()], matrix, lines.value
