"""Fills in the settings whose defaults depend on the machine or on other settings."""

from __future__ import annotations

import math
import os
from pathlib import Path

from mindvec.config import Config
from mindvec.errors import InputError

DEFAULT_RATE = 0.05
RATE_FALL = 500


def resolve(config: Config) -> Config:
    lr = config.lr or DEFAULT_RATE
    if config.end_lr is not None and config.end_lr > lr:
        raise InputError(f"end_lr must not be above lr, but {config.end_lr} is above {lr}")
    return config.replace(
        device_target="CPU",
        lr=lr,
        end_lr=lr / RATE_FALL if config.end_lr is None else config.end_lr,
        threads=1 if config.deterministic else config.threads or usable_cores(),
    )


def usable_cores(limit_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores that this process may run on, or fewer under a container's CPU limit."""
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = map(int, limit_file.read_text().split())
    except (OSError, ValueError):  # no such file, or "max"
        return cores
    return min(cores, math.ceil(quota / period))
