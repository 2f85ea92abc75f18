"""Fills in the settings whose defaults depend on the machine or on other settings."""

from __future__ import annotations

import math
import os
from pathlib import Path

from mindvec.config import Config
from mindvec.distributed.environment import rank_and_size, ranks_on_this_machine
from mindvec.errors import InputError
from mindvec.objectives import LOSSES

# For each optimizer: the first rate, and how many times smaller the last is.
_RATES = {"sgd": (0.05, 500), "adam": (1e-3, 10)}

# An n-gram's row is moved by many words. At 0.05 analogies lose three points.
_SUBWORD_RATE = 0.04

# A CBOW window moves one target, where skip-gram moves several.
_CBOW_RATE = 0.06

# Eight ranks lose 0.017 on SimLex-999 with shared negatives, at boosts from 1.15 to 1.65.
_MOST_RANKS_SHARING = 4


_SHAPE_THE_RESULT = (
    *("emb_size", "window_size", "neg_sample_num", "min_count", "sample", "ns_exponent", "seed"),
    *("train_epoch", "data_epoch", "lr", "end_lr", "power", "decay_step", "batch_size"),
    *("engine", "optimizer", "samples", "tokenizer", "text_field", "max_vocab", "window_mode"),
    *("model", "subwords", "max_subwords", "phrases", "phrase_threshold", "shared_negatives"),
    *("loss", "margin", "label_smoothing", "teacher_weight", "teacher_temperature"),
    *("l2sp", "freeze"),
)


def training_settings(config: Config) -> dict[str, object]:
    """The settings that ranks must share, and that a resumed run must keep."""
    given = {f"whether {n} is set": bool(getattr(config, n)) for n in ("pre_trained", "teacher")}
    return {name: getattr(config, name) for name in _SHAPE_THE_RESULT} | given


def resolve(config: Config) -> Config:
    """Leaves `device_target`, and so perhaps `engine`, to backends/devices.py."""
    lr, fall = config.lr or _default_rate(config), _RATES[config.optimizer][1]
    if config.end_lr is not None and config.end_lr > lr:
        raise InputError(f"end_lr must not be above lr, but {config.end_lr} is above {lr}")
    if (config.l2sp or config.freeze) and not config.pre_trained:
        name = "freeze" if config.freeze else "l2sp"
        raise InputError(f"{name} holds words to earlier vectors. Name those with --pre_trained")
    if config.run_distribute and config.train_data_dir == "-":
        raise InputError("several ranks cannot share standard input. Save the text in a file")
    cores = usable_cores()
    if config.run_distribute:
        cores = max(1, cores // ranks_on_this_machine())
    engine = _engine(config)
    # Only plain skip-gram on racing threads can draw negatives for each window.
    is_plain = not (config.subwords or config.label_smoothing or config.l2sp or config.freeze)
    has_many_ranks = config.run_distribute and rank_and_size()[1] > _MOST_RANKS_SHARING
    is_wanted = "shared_negatives" in config.model_fields_set or not has_many_ranks
    shares = (config.shared_negatives and is_wanted) or not is_plain or config.model == "cbow"
    has_lockstep = shares and engine != "graph"
    return config.replace(
        engine=engine,
        shared_negatives=shares,
        fixed_point=config.fixed_point and shares and _fits_fixed_point(config, lr),
        lr=lr,
        end_lr=lr / fall if config.end_lr is None else config.end_lr,
        threads=1 if config.deterministic and not has_lockstep else config.threads or cores,
    )


def _default_rate(config: Config) -> float:
    if config.subwords:
        return _SUBWORD_RATE
    return _CBOW_RATE if config.model == "cbow" else _RATES[config.optimizer][0]


def _fits_fixed_point(config: Config, lr: float) -> bool:
    """Whether values stay within its range, and steps above its resolution.

    Without subsampling a frequent row is rounded millions of times. In a small catalogue that noise
    costs it a sixth of its true neighbours, so there fixed point must be asked for.
    """
    return (
        (0 < config.sample <= 1e-3 or "fixed_point" in config.model_fields_set)
        and 32 <= config.emb_size <= 512
        and 0.02 <= lr <= 0.1
        and config.neg_sample_num <= 25
        and config.power <= 2
        and not (config.decay_step or config.pre_trained)
    )


def idle_settings(config: Config) -> list[str]:
    """A sentence for each setting that was changed, though the feature that it serves is off."""
    features = {
        "max_subwords": ("--subwords", config.subwords),
        "phrase_threshold": ("--phrases", config.phrases),
        "margin": ("a hinge loss", LOSSES[config.loss].is_ranking),
        "teacher_weight": ("--teacher", config.teacher),
        "teacher_temperature": ("--teacher", config.teacher),
    }
    return [
        f"{name} has no effect without {feature}"
        for name, (feature, is_on) in features.items()
        if not is_on and getattr(config, name) != Config.model_fields[name].default
    ]


def reasons_for_graph(config: Config) -> list[str]:
    needs_graph = {
        f"loss {config.loss}": config.loss != "negative_sampling",
        "a teacher": config.teacher,
        "optimizer adam": config.optimizer == "adam",
        "training on stored samples": config.samples,
        "device_target Ascend": config.device_target == "Ascend",
    }
    return [reason for reason, holds in needs_graph.items() if holds]


def _engine(config: Config) -> str:
    reasons = reasons_for_graph(config)
    if reasons and config.engine == "fused":
        raise InputError(f"{reasons[0]} needs the graph engine, but engine is fused")
    return "graph" if reasons else config.engine


def usable_cores(limit_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The cores that this process may run on, or fewer under a container's CPU limit."""
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = map(int, limit_file.read_text().split())
    except (OSError, ValueError):  # no such file, or "max"
        return cores
    return min(cores, math.ceil(quota / period))
