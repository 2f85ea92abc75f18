"""Joins this process to its job, through MindSpore's own communication."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from typing import NoReturn

import mindspore as ms
import numpy as np
import psutil
from mindspore import communication, nn, ops

from mindvec.distributed.environment import rank_and_size
from mindvec.distributed.ranks import MESSAGE_FLOATS, Ranks
from mindvec.distributed.scheduler import Scheduler
from mindvec.errors import MindvecError, on_one_line
from mindvec.kernels.layout import Floats
from mindvec.settings.run_spec import RunSpec

_BACKENDS = {"Ascend": "hccl", "GPU": "nccl", "CPU": "mccl"}
_COMPILED_SIZES = 1 << 10, 1 << 15, MESSAGE_FLOATS  # of messages on a device


class _Sum(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.all_reduce = ops.AllReduce()

    def construct(self, values: ms.Tensor) -> ms.Tensor:
        return self.all_reduce(values)


def serve_as_scheduler() -> NoReturn:
    """Acts as msrun's scheduler, which runs the ranks' command but must not take a device."""
    if rank_and_size()[1] > 1:
        ms.set_device("CPU")
        try:
            communication.init()  # ends the process when the job ends
        except RuntimeError as error:
            raise MindvecError(f"the scheduler failed: {on_one_line(error)}") from error
    raise SystemExit


def join_job(spec: RunSpec) -> Ranks:
    """Connects to the other ranks. Call it after setting the device, before any file or tensor."""
    rank, size = rank_and_size()
    if size == 1:
        return Ranks()
    all_reduce = _connect(spec.graph_device, rank, size)
    if spec.optimizer == "adam":
        ms.set_auto_parallel_context(
            parallel_mode=ms.ParallelMode.DATA_PARALLEL, gradients_mean=True
        )
    return Ranks(communication.get_rank(), communication.get_group_size(), all_reduce)


@functools.cache  # a process joins once, however many runs it makes
def _connect(device: str, rank: int, size: int) -> Callable[[Floats], Floats]:
    # Even with a rank table, MindSpore 2.10 needs msrun's scheduler.
    if "MS_ROLE" not in os.environ and "OMPI_COMMAND" not in os.environ:
        Scheduler(rank, size).watch()
    try:
        with _without_preemption():
            communication.init(_BACKENDS[device])
    except RuntimeError as error:
        raise MindvecError(f"rank {rank} could not join the job: {on_one_line(error)}") from error
    # Unlike a compiled cell, an eager operator may be called while another thread runs a graph.
    operator = ops.AllReduce() if device == "CPU" else _Sum()

    def all_reduce(values: Floats) -> Floats:
        message = values if device == "CPU" else _padded(values)
        try:
            sums: Floats = operator(ms.Tensor.from_numpy(message)).asnumpy()[: len(values)]
        except RuntimeError as error:
            raise MindvecError(
                f"rank {rank} lost touch with the other ranks: {on_one_line(error)}"
            ) from error
        return sums

    return all_reduce


def _padded(values: Floats) -> Floats:
    size = next(size for size in _COMPILED_SIZES if size >= len(values))
    return np.pad(values, (0, size - len(values)))


@contextlib.contextmanager
def _without_preemption() -> Iterator[None]:
    """Keeps the threads that MindSpore starts here from preempting the thread that wakes them.

    MindSpore's connection to the scheduler fails if its event thread runs too early. With busy
    cores nearly every attempt failed, and joining took up to minutes.
    """

    def threads() -> set[int]:
        return {thread.id for thread in psutil.Process().threads()}

    def switch(thread: int, old: int, new: int) -> None:
        with contextlib.suppress(OSError):  # the thread has ended, or a sandbox forbids the call
            if os.sched_getscheduler(thread) == old:
                os.sched_setscheduler(thread, new, os.sched_param(0))

    earlier, own_policy = threads(), os.sched_getscheduler(0)
    switch(0, os.SCHED_OTHER, os.SCHED_BATCH)
    try:
        yield
    finally:
        for thread in {0} | threads() - earlier:  # new threads have inherited the policy
            switch(thread, os.SCHED_BATCH, own_policy)
