"""Refuses a model that is too large for the machine or the loss, before anything is allocated."""

from __future__ import annotations

import resource
from pathlib import Path

import psutil

from mindvec.errors import InputError
from mindvec.kernels.layout import padded_columns
from mindvec.settings.losses import MAX_SOFTMAX_WORDS
from mindvec.settings.run_spec import RunSpec

_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)

# Under `ulimit -v`, the stacks and heaps of the threads that training starts count too.
_SPARE_ADDRESSES = 1 << 29


def require_room(spec: RunSpec, words: int, subwords: int = 0, pre_trained_words: int = 0) -> None:
    if spec.loss == "softmax" and not spec.pairs and words > MAX_SOFTMAX_WORDS:
        raise InputError(
            f"loss softmax takes up to {MAX_SOFTMAX_WORDS:,} words, but the text has "
            f"{words:,}. Set max_vocab, or use negative_sampling"
        )
    tables = 3  # the model's two, and the exported vectors or one that is being restored
    if spec.fixed_point:
        tables += 1  # both again, at half the size
    if spec.optimizer == "adam":
        tables += 6  # the gradients and two moments
    if spec.pre_trained:
        tables += 5  # both as they start, the earlier vectors twice, and the anchors
    if spec.model == "joint":
        tables += 2 if spec.fixed_point else 1
    subword_tables = 1 + spec.fixed_point / 2 + 2 * bool(spec.pre_trained)  # twice as they start
    if spec.ranks > 1:  # each rank also has the rows as they were last merged, and some as sent
        tables = (tables + (2 if spec.fixed_point else 3)) * spec.local_ranks
        subword_tables = (subword_tables + 1) * spec.local_ranks
    words, row = max(words, pre_trained_words), 4 * padded_columns(spec.emb_size) / 1e9
    each, of_subwords, free = words * row, subword_tables * subwords * row, free_bytes() / 1e9
    if tables * each < free < tables * each + of_subwords:
        raise InputError(
            f"{subwords:,} subwords need {of_subwords:,.1f} GB of memory, but only "
            f"{free - tables * each:,.1f} GB is left for them. Lower max_subwords or emb_size"
        )
    if tables * each > free:
        raise InputError(
            f"{words:,} words of {spec.emb_size:,} dimensions need {tables * each:,.1f} GB of "
            f"memory ({tables} tables of {each:,.1f} GB), but {free:,.1f} GB is free. "
            "Lower emb_size, set max_vocab, or raise min_count" + _address_limit_advice()
        )


def free_bytes(limit_files: tuple[Path, ...] = _CONTAINER_LIMITS) -> int:
    free: int = psutil.virtual_memory().available + psutil.swap_memory().free
    for path in limit_files:
        if path.exists() and (limit := path.read_text().strip()).isdecimal():  # or "max"
            free = min(free, int(limit) - psutil.Process().memory_info().rss)
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        free = min(free, addresses - psutil.Process().memory_info().vms - _SPARE_ADDRESSES)
    return max(free, 0)


def _address_limit_advice() -> str:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    is_set = limit != resource.RLIM_INFINITY
    return f". Or raise `ulimit -v`, which limits this process to {limit / 1e9:,.1f} GB" * is_set
