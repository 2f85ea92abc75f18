"""Chooses the device and sets MindSpore up for it. A process can do that for one device only."""

from __future__ import annotations

import contextlib
import functools

import mindspore as ms

from mindvec.backends.cuda import binding as cuda
from mindvec.config import Config
from mindvec.distributed.environment import number_from, rank_and_size
from mindvec.errors import InputError, MindvecError
from mindvec.progress import notice

_ACCELERATORS = {"Ascend": ms.device_context.ascend, "GPU": ms.device_context.gpu}
_REMEDIES = {
    "Ascend": "Install the Ascend driver and the CANN toolkit, and source the toolkit's set_env.sh",
    "GPU": "MindSpore's GPU back end needs an NVIDIA driver, CUDA 11.1 or 11.6 and cuDNN 8, with "
    "CUDA_HOME set to that CUDA; it does not load with CUDA 12 or 13",
}


def choose_device(config: Config) -> Config:
    """Settles `device_target` and `engine`. A device that is named and missing is an error."""
    reasons = []
    for target, engine in _candidates(config):
        if not (reason := _why_not(config, target, engine)):
            break
        reasons.append(reason)
    else:
        raise InputError(
            f"device_target is {config.device_target}, but {reasons[0]}. Or use --device_target CPU"
        )
    if reasons and config.device_target != "auto":
        notice(f"Using the graph engine on the GPU, because {reasons[0]}")
    elif target == "CPU" and ("GPU", "fused") in _candidates(config) and _cuda_card_count():
        notice(f"Using the CPU, because {_why_not(config, 'GPU', 'fused')}")
    if target != "CPU":
        cards = _cuda_card_count() if engine == "fused" else _card_count(target)
        config = config.replace(device_id=_own_card(config, cards))
        if config.device_id >= cards:
            raise InputError(
                f"device_id is {config.device_id}, but the {target} ids end at {cards - 1}"
            )
    fixed_point = config.fixed_point and (target, engine) == ("CPU", "fused")
    return config.replace(device_target=target, engine=engine, fixed_point=fixed_point)


def graph_device(config: Config) -> str:
    """Where MindSpore runs. The CUDA kernel is an operator on the host."""
    return "CPU" if config.engine == "fused" else config.device_target


def start_device(config: Config) -> None:
    """Comes before the first tensor."""
    target = graph_device(config)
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


def _candidates(config: Config) -> list[tuple[str, str]]:
    """The pairs of a device and an engine that the settings allow, the best first."""
    pairs = [
        ("Ascend", "graph"),
        ("GPU", "fused"),
        ("GPU", "graph"),
        ("CPU", "fused"),
        ("CPU", "graph"),
    ]
    # A run on one thread repeats exactly, and on a card it would not.
    is_repeatable = config.deterministic or (config.threads == 1 and not config.run_distribute)
    if config.device_target == "auto" and is_repeatable:
        pairs.remove(("GPU", "fused"))
    return [
        (target, engine)
        for target, engine in pairs
        if config.device_target in ("auto", target) and config.engine in ("auto", engine)
    ]


def _why_not(config: Config, target: str, engine: str) -> str | None:
    if target == "CPU":
        return None
    if engine == "graph":
        return (
            None if _card_count(target) else f"MindSpore finds no such device. {_REMEDIES[target]}"
        )
    if config.subwords or config.model == "cbow":
        return f"the CUDA kernel does not train {'subwords' if config.subwords else 'CBOW'}"
    if config.emb_size > cuda.MAX_COLUMNS:
        return (
            f"emb_size is {config.emb_size}, and the CUDA kernel takes at most {cuda.MAX_COLUMNS}"
        )
    return cuda.why_no_gpu(_own_card(config, _cuda_card_count() or 1))


def _own_card(config: Config, cards: int) -> int:
    if not config.run_distribute:
        return config.device_id
    return number_from("DEVICE_ID", config.device_id or rank_and_size()[0] % cards)


def _cuda_card_count() -> int:
    try:
        return cuda.gpu_count()
    except MindvecError:  # no kernel, no driver or no card
        return 0


@functools.cache  # MindSpore refuses a second call
def _be_deterministic() -> None:
    ms.set_deterministic(True)


def _card_count(target: str) -> int:
    backend = _ACCELERATORS[target]
    try:
        return int(backend.device_count())
    except RuntimeError:  # the back end did not load, or has no driver
        return 0
