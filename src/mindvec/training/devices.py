"""Chooses the device and sets MindSpore up for it. A process can do that for one device only."""

from __future__ import annotations

import contextlib
import functools

import mindspore as ms

from mindvec.config import Config
from mindvec.errors import InputError
from mindvec.training.environment import number_from, rank_and_size

_ACCELERATORS = {"Ascend": ms.device_context.ascend, "GPU": ms.device_context.gpu}
_REMEDIES = {
    "Ascend": "Install the Ascend driver and the CANN toolkit, and source the toolkit's set_env.sh",
    "GPU": "MindSpore's GPU back end needs an NVIDIA driver, CUDA 11.1 or 11.6 and cuDNN 8, with "
    "CUDA_HOME set to that CUDA; it does not load with CUDA 12 or 13",
}


def choose_device(config: Config) -> Config:
    """Settles `device_target` and `engine`. A device that is named and missing is an error."""
    target: str = config.device_target
    if target == "auto":
        present = [name for name in _ACCELERATORS if config.engine != "fused" and _card_count(name)]
        target = present[0] if present else "CPU"
    if target != "CPU":
        if not (cards := _card_count(target)):
            raise InputError(
                f"device_target is {target}, but MindSpore finds no such device. "
                f"{_REMEDIES[target]}. Or use --device_target CPU"
            )
        if config.run_distribute:
            own = config.device_id or rank_and_size()[0] % cards
            config = config.replace(device_id=number_from("DEVICE_ID", own))
        if config.device_id >= cards:
            raise InputError(
                f"device_id is {config.device_id}, but the {target} ids end at {cards - 1}"
            )
    engine = config.engine
    if engine == "auto":
        engine = "fused" if target == "CPU" else "graph"
    return config.replace(device_target=target, engine=engine)


def start_device(config: Config) -> None:
    """Comes before the first tensor."""
    target: str = config.device_target
    try:
        if not (target == ms.get_context("device_target") == "CPU"):  # it may be in use already
            ms.set_device(target, None if target == "CPU" else config.device_id)
    except RuntimeError as error:
        raise InputError(f"this process already uses another device than {target}") from error
    ms.set_context(mode=ms.GRAPH_MODE)
    if target == "CPU" and config.engine == "graph":
        with contextlib.suppress(RuntimeError):  # the first run of a process decides
            ms.device_context.cpu.op_tuning.threads_num(config.threads)
    if target != "CPU" and config.deterministic:
        _be_deterministic()
    if target == "Ascend":
        # The documentation gives two defaults. Small steps would vanish in float16.
        ms.device_context.ascend.op_precision.precision_mode("must_keep_origin_dtype")


@functools.cache  # MindSpore refuses a second call
def _be_deterministic() -> None:
    ms.set_deterministic(True)


def _card_count(target: str) -> int:
    backend = _ACCELERATORS[target]
    try:
        return int(backend.device_count())
    except RuntimeError:  # the back end did not load, or has no driver
        return 0
