"""Writes a run's loss, rate, speed and scores as TensorBoard scalars."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mindvec.errors import InputError


def require_tensorboard() -> Any:
    try:
        from tensorboard.summary import Writer
    except ImportError:
        raise InputError("--tensorboard needs TensorBoard. Run `pip install tensorboard`") from None
    return Writer


class Scalars:
    """A resumed run adds a file to its folder, and its curves go on at the checkpoint's step."""

    def __init__(self, folder: Path) -> None:
        self._writer = require_tensorboard()(str(folder))

    def write(self, step: int, values: dict[str, float | None]) -> None:
        for name, value in values.items():
            if value is not None:
                self._writer.add_scalar(name, value, step)
        self._writer.flush()  # a killed job keeps its curves

    def close(self) -> None:
        self._writer.close()
