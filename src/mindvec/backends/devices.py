"""Sets MindSpore up for a run's device. A process can do that for one device only."""

from __future__ import annotations

import contextlib
import functools

import mindspore as ms

from mindvec.errors import InputError
from mindvec.spec.run_spec import RunSpec


def start_device(spec: RunSpec) -> None:
    """Must be called before the first tensor is made."""
    target = spec.graph_device
    try:
        if not (target == ms.get_context("device_target") == "CPU"):  # it may be in use already
            _set_device(target, None if target == "CPU" else spec.device_id)
    except RuntimeError as error:
        raise InputError(f"this process already uses another device than {target}") from error
    ms.set_context(mode=ms.GRAPH_MODE)
    if target == "CPU" and spec.engine == "graph":
        with contextlib.suppress(RuntimeError):  # the first run of a process decides
            ms.device_context.cpu.op_tuning.threads_num(spec.threads)
    if target != "CPU" and spec.deterministic:
        _be_deterministic()


@functools.lru_cache(maxsize=1)
def _set_device(target: str, device_id: int | None) -> None:
    ms.set_device(target, device_id)
    if target == "Ascend":
        # The documentation gives two defaults. Small updates would vanish in float16.
        ms.device_context.ascend.op_precision.precision_mode("must_keep_origin_dtype")


@functools.cache  # MindSpore refuses a second call
def _be_deterministic() -> None:
    ms.set_deterministic(True)
