"""How a back end declares what it can train. backends/declared.py lists the declarations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

Values = Mapping[str, Any]

_KINDS = "model", "loss", "optimizer"
_SWITCHES = "subwords", "label_smoothing", "pre_trained", "l2sp", "freeze", "teacher", "samples"


def features_of(settings: Values) -> list[str]:
    """Names what the settings ask of a back end, such as `model cbow` and `subwords`."""
    causal = ["window_mode causal"] if settings["window_mode"] == "causal" else []
    kinds = [f"{name} {settings[name]}" for name in _KINDS]
    pairs = ["pairs"] if settings["pairs"] else []  # first, since they choose their own loss
    return pairs + kinds + [name for name in _SWITCHES if settings[name]] + causal


class Device(NamedTuple):
    """The GPU or NPU that this rank would take."""

    id: int = 0
    is_present: bool = False  # whether the machine has any of its kind
    problem: str | None = None  # why it cannot be used, with the remedy
    chip: str = ""  # as MindSpore names an NPU


class Limits(NamedTuple):
    ranges: Mapping[str, tuple[float, float]] = {}  # each setting's lowest and highest value
    without: tuple[str, ...] = ()  # features, or other settings, that must be off

    def broken_by(self, settings: Values) -> str | None:
        """Describes the first limit that the settings exceed, as the end of a sentence."""
        for name in self.without:
            if settings.get(name) or name in features_of(settings):
                return f"does not support {name}"
        for name, (lowest, highest) in self.ranges.items():
            if not lowest <= (value := settings[name]) <= highest:
                bound = f"at least {lowest:g}" if value < lowest else f"at most {highest:g}"
                return f"needs {name} of {bound}, not {value:g}"
        return None


class Supports(NamedTuple):
    name: str  # of its folder in backends/
    title: str
    engine: Literal["fused", "graph"]
    devices: tuple[str, ...]
    features: tuple[str, ...]
    repeats: Literal["in lockstep", "on one thread", "on one stream"]  # under `deterministic`
    limits: Limits = Limits()
    int16: Limits | None = None  # the settings with which it can train in int16, if any
    bands: Limits | None = None  # the same for bands, which need int16
    own_negatives: Limits | None = None  # if it shares negatives: the limits on turning that off
    blocks_per_step: Callable[[int], int] | None = None  # given threads; None for window steps

    def why_not(self, settings: Values) -> str | None:
        """Says why the back end cannot train with the settings, or returns None if it can."""
        if lacking := [name for name in features_of(settings) if name not in self.features]:
            return f"{self.title} does not train with {lacking[0]}"
        broken = self.limits.broken_by(settings)
        return broken and f"{self.title} {broken}"
