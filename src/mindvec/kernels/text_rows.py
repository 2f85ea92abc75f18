"""The native parser and printer of the rows of text vector files, in csrc/text."""

from __future__ import annotations

from collections.abc import Sequence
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


def print_rows(keys: Sequence[str] | None, matrix: Floats, separator: str) -> memoryview:
    """Returns a line for each row, with the shortest decimals that read back as the same float32.

    The values must be finite, and no key may hold a line feed.
    """
    values = np.ascontiguousarray(matrix, np.float32)
    joined = None if keys is None else "\n".join([*keys, ""]).encode()
    text = np.empty(len(joined or b"") + 18 * values.size + 32, np.uint8)
    native = library().mindvec_print_rows
    native.restype = c_int64
    arguments = c_void_p(values.ctypes.data), *map(c_int64, values.shape), joined, ord(separator)
    return text[: native(*arguments, c_void_p(text.ctypes.data))].data
