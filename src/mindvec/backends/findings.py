"""The outcome of checking a device against what it should compute."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

FLOAT16_TOLERANCE = 5e-3
"""For a chip that can multiply matrices only in float16."""


class Finding(NamedTuple):
    what: str
    error: float
    # Float32 is within 1e-5. Products in float16 or TensorFloat-32 are off by about 1e-3.
    tolerance: float = 2e-4
    measure: str = "relative error"

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance  # not NaN


def relative_error(found: ArrayLike, expected: ArrayLike) -> float:
    return float(np.abs(np.subtract(found, expected)).max() / np.abs(expected).max())
