"""Finds settings that contradict each other, whatever the machine and the input."""

from __future__ import annotations

from mindvec.settings.declarations import SETTINGS, Settings, default_of
from mindvec.settings.losses import LOSSES


def conflict_in(settings: Settings) -> str | None:
    """Describes the first conflict."""
    for first, others in _exclusions(settings).items():
        for second in others:
            if _is_changed(settings, first) and _is_changed(settings, second):
                pair = (
                    f"{_shown(settings, first)} cannot be combined with {_shown(settings, second)}"
                )
                why = ", which needs the graph engine" if first == "engine" else ""
                return f"{pair}{why}. Leave one of them out"
    if {"min_ngram", "max_ngram"} <= settings.model_fields_set and not settings.ngram_lengths:
        return ngram_conflict(settings.min_ngram, settings.max_ngram)
    is_sampling = settings.loss == "negative_sampling" and not settings.pairs
    if settings.label_smoothing >= 0.5 and is_sampling:
        return "label_smoothing must be below 0.5 with negative sampling, or the labels swap"
    return None


def ngram_conflict(shortest: int, longest: int) -> str:
    return f"min_ngram must not be above max_ngram, but {shortest} is above {longest}"


def _exclusions(settings: Settings) -> dict[str, tuple[str, ...]]:
    """Returns the declared exclusions, after those that depend on a setting's value."""
    loss, by_value = LOSSES[settings.loss], dict[str, tuple[str, ...]]()
    if settings.engine == "fused":
        by_value["engine"] = ("teacher",) if loss.has_kernel else ("loss", "teacher")
    by_value["optimizer"] = "loss", "teacher", "model", "subwords", "l2sp", "freeze"
    if settings.model == "joint":
        by_value["loss"] = ("model",)
    if loss.is_ranking or loss.has_tree:
        by_value["label_smoothing"] = ("loss",)
    declared = {name: own.excludes for name, own in SETTINGS.items() if own.excludes}
    if settings.pairs:  # whose step can anchor a whole word, whatever rows it is made of
        declared["subwords"] = ("freeze",)
    return by_value | declared


def _is_changed(settings: Settings, name: str) -> bool:
    return bool(getattr(settings, name) != default_of(name))


def _shown(settings: Settings, name: str) -> str:
    if name in ("engine", "optimizer", "loss", "model"):
        return f"{name} {getattr(settings, name)}"
    return {"train_data_dir": "a corpus of text", "tokenizer": "a tokenizer"}.get(name, name)
