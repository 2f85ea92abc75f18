"""Refuses a model that the machine has no room for, before anything is allocated."""

from __future__ import annotations

from pathlib import Path

import psutil

from mindvec.config import Config
from mindvec.distributed.environment import ranks_on_this_machine
from mindvec.errors import InputError
from mindvec.kernels.layout import padded_columns

_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def require_room(config: Config, words: int, subwords: int = 0) -> None:
    tables = 3  # the model's two, and the exported vectors or one that is being restored
    if config.fixed_point:
        tables += 1  # both again, at half the size
    if config.optimizer == "adam":
        tables += 6  # the gradients and two moments
    if config.pre_trained:
        tables += 5  # both as they start, the earlier vectors twice, and the anchors
    if config.run_distribute:
        tables = (tables + 2) * ranks_on_this_machine()  # each has the rows as last merged
    each, free = 4 * words * padded_columns(config.emb_size) / 1e9, free_bytes() / 1e9
    of_subwords = (
        each * subwords / words * (2 * ranks_on_this_machine() if config.run_distribute else 1)
    )
    of_subwords += config.fixed_point * each * subwords / words / 2
    if tables * each < free < tables * each + of_subwords:
        raise InputError(
            f"{subwords:,} subwords need {of_subwords:,.1f} GB of memory, but only "
            f"{free - tables * each:,.1f} GB is left for them. Lower max_subwords or emb_size"
        )
    if tables * each > free:
        raise InputError(
            f"{words:,} words of {config.emb_size:,} dimensions need {tables * each:,.1f} GB of "
            f"memory ({tables} tables of {each:,.1f} GB), but {free:,.1f} GB is free. "
            "Lower emb_size, set max_vocab, or raise min_count"
        )


def free_bytes(limit_files: tuple[Path, ...] = _CONTAINER_LIMITS) -> int:
    free: int = psutil.virtual_memory().available + psutil.swap_memory().free
    for path in limit_files:
        if path.exists() and (limit := path.read_text().strip()).isdecimal():  # or "max"
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free
