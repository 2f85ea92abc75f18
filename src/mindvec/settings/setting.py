"""`Setting`: what one declaration says of a setting, besides its name, type, default and limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from enum import Enum
from typing import Any, Literal, NamedTuple

from pydantic import Field


class Group(Enum):
    """A heading of `mindvec train --help` and of docs/settings.md, in their order."""

    COMMON = "what most runs need"
    READING = "reading text and tables"
    VOCABULARY = "vocabulary"
    SUBWORDS = "subwords"
    GRAPHS = "graphs"
    EVENTS = "event logs"
    PAIRS = "pairs of texts"
    OBJECTIVE = "objective"
    RATE = "learning rate"
    PRE_TRAINED = "starting from other vectors"
    DEVICES = "devices and speed"
    REPEATING = "repeating and resuming"
    RESULTS = "progress and results"


class Need(NamedTuple):
    """A feature without which a setting has no effect."""

    name: str  # for the warning
    is_met: Callable[[Mapping[str, Any]], object]

    @classmethod
    def of(cls, other: str) -> Need:
        return cls(f"--{other}", lambda values: values[other])


@dataclass(frozen=True)
class Setting:
    """A declaration. The flag, the YAML key and the row of docs/settings.md are made from it.

    `shapes` is `training` if all ranks must share the value and a resumed run must keep it. It is
    `choices` if only the run's automatic choices depend on the value.
    """

    group: Group
    help: str
    details: str = ""  # further sentences for the manual, in Markdown
    shapes: Literal["training", "choices"] | None = None
    aliases: tuple[str, ...] = ()  # gensim's names for exactly the same setting
    needs: Need | None = None
    excludes: tuple[str, ...] = ()  # settings that must keep their defaults beside this one
    metavar: str | None = None  # if the type does not say what the flag takes


def setting(default: Any, group: Group, help: str, **options: Any) -> Any:
    """Returns a pydantic field with its `Setting`. The other options are limits, such as `ge=1`."""
    declared = {own.name: options.pop(own.name) for own in fields(Setting) if own.name in options}
    field = Field(default, description=help, **options)
    field.metadata.append(Setting(group, help, **declared))
    return field
