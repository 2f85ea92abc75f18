"""The learning rate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mindvec.errors import InputError


def poly_decay_lr(
    lr: float,
    end_lr: float,
    decay_step: int,
    total_step: int,
    power: float,
    update_decay_step: bool = False,
) -> list[float]:
    """The rate of each of `total_step` steps, falling from `lr` to `end_lr` over `decay_step`.

    After that it holds `end_lr`. With `update_decay_step` it cycles instead: the decay is stretched
    to the next multiple of `decay_step`, so the rate jumps back up, a little less each time.
    """
    if decay_step < 1 or total_step < 0:
        raise InputError("decay_step must be at least 1, and total_step at least 0")
    steps = np.arange(total_step)
    cycles = np.maximum(1, -(-steps // decay_step)) if update_decay_step else 1
    return list(PolynomialDecay(lr, end_lr, decay_step, power).at(steps / cycles).tolist())


@dataclass(frozen=True)
class PolynomialDecay:
    lr: float
    end_lr: float
    decay_step: int
    power: float

    def at(self, step: ArrayLike) -> NDArray[np.float64]:
        remaining = np.maximum(0.0, 1 - np.divide(step, self.decay_step))
        return np.asarray(self.end_lr + (self.lr - self.end_lr) * remaining**self.power)
