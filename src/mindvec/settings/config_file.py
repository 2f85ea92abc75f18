"""Settings as YAML: what the user gave at the top level, and what a run chose under `chosen`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from mindvec.errors import InputError
from mindvec.io.files import read_text

CONFIG_VERSION = 4

PLAIN_DEFAULT = "the default"
"""The reason of a value that was neither given nor chosen."""

SETTINGS_OF_VERSION_3 = {"bands": False}
SETTINGS_OF_VERSION_2 = SETTINGS_OF_VERSION_3 | {"fixed_point": False}
SETTINGS_OF_VERSION_1 = SETTINGS_OF_VERSION_2 | {"shared_negatives": False}
"""What a stored run that does not name these did, so that it still repeats and resumes exactly."""

_IMPLIED = {
    "1": SETTINGS_OF_VERSION_1,
    "2": SETTINGS_OF_VERSION_2,
    "3": SETTINGS_OF_VERSION_3,
    "4": {},
}
_RECIPES = Path(__file__).parents[1] / "recipes"  # in a checkout, a link to config/
_MOST_CHARACTERS, _MOST_LEVELS = 1 << 18, 3


class Choice(NamedTuple):
    value: Any
    because: str


class Record(NamedTuple):
    """The `chosen` part of a run's config.yaml."""

    run_id: str | None = None  # empty for a run of version 1 to 3, and None if the file is no run's
    for_settings: str | None = None  # the digest of the Config for which the choices were made
    choices: Mapping[str, Choice] = {}


def settings_as_yaml(given: Mapping[str, Any], record: Record) -> str:
    top = _as_yaml({"config_version": CONFIG_VERSION, **given}, flow_style=False)
    chosen = {name: choice._asdict() for name, choice in record.choices.items()}
    ids = {"run_id": record.run_id, "for_settings": record.for_settings}
    advice = "# What the run chose follows. To change a setting, add it above this line.\n"
    return top + advice + _as_yaml({"chosen": ids | chosen}, flow_style=None)


def _as_yaml(document: dict[str, Any], flow_style: bool | None) -> str:
    return yaml.safe_dump(
        document,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=flow_style,
        width=sys.maxsize,
    )


def recipes() -> dict[str, Path]:
    """Returns the recipes that ship in the package, by their names."""
    return {recipe.stem: recipe for recipe in sorted(_RECIPES.glob("*.yaml"))}


def recipe_or_file(name: str | os.PathLike[str]) -> Path:
    """Returns the file of that name or, if there is none, the package's recipe of that name."""
    path = Path(name)
    if path.suffix and path.stem in recipes() and not path.exists():
        raise InputError(
            f"cannot read {path}: there is no such file. "
            f"For the recipe in the package, give the bare name {path.stem}"
        )
    if path.is_file() or path.suffix or str(path) != path.name:
        return path
    if path.name not in recipes() and not path.exists():
        known = ", ".join(recipes())
        raise InputError(
            f"cannot read {path}: it is not a file, and none of the recipes ({known}) has that name"
        )
    return recipes().get(path.name, path)


def read_config_file(path: Path) -> tuple[dict[str, Any], Record]:
    """Returns a YAML file's settings, and the record of what its run chose.

    Values stay text, as flags are, so `1e-4` is a number and the folder `007` keeps its name.
    """
    entries = _entries(_document(path), path)
    chosen = _entries(entries.pop("chosen", None), path)
    settings = _scalars(entries, path)
    version = settings.pop("config_version", None) or str(CONFIG_VERSION)
    if version not in _IMPLIED:
        raise InputError(f"{path} has a config_version that needs a newer mindvec")
    ids: dict[str, yaml.Node] = {
        name: chosen.pop(name) for name in ("run_id", "for_settings") if name in chosen
    }
    choices = {name: _scalars(_entries(node, path), path) for name, node in chosen.items()}
    record = Record(
        **_scalars(ids, path),
        choices={n: Choice(c.get("value"), c.get("because") or "") for n, c in choices.items()},
    )
    return _IMPLIED[version] | settings, record if version == "4" else Record(run_id="")


def _document(path: Path) -> yaml.Node | None:
    text, levels = read_text(path, _MOST_CHARACTERS), 0
    try:
        for event in yaml.parse(text):  # unlike composing, parsing does not recurse
            levels += isinstance(event, yaml.CollectionStartEvent)
            levels -= isinstance(event, yaml.CollectionEndEvent)
            if levels > _MOST_LEVELS:
                raise InputError(f"{path} is nested deeper than the limit of {_MOST_LEVELS} levels")
        document: yaml.Node | None = yaml.compose(text)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return document


def _entries(mapping: yaml.Node | None, path: Path) -> dict[str, yaml.Node]:
    if mapping is None or mapping.tag.endswith(":null"):
        return {}
    if not isinstance(mapping, yaml.MappingNode):
        raise InputError(f"{_place(mapping, path)}: expected lines of the form `setting: value`")
    entries = {}
    for key, node in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{_place(key, path)}: a setting's name is limited to a single word")
        if (name := key.value.replace("-", "_")) in entries:
            raise InputError(f"{_place(key, path)}: {name} is set twice")
        entries[name] = node
    return entries


def _scalars(entries: dict[str, yaml.Node], path: Path) -> dict[str, Any]:
    if isinstance(listed := entries.get("missing_values"), yaml.SequenceNode):
        words = ",".join(str(word.value) for word in listed.value)
        entries = entries | {"missing_values": yaml.ScalarNode("str", words)}
    for name, node in entries.items():
        if not isinstance(node, yaml.ScalarNode):
            raise InputError(f"{_place(node, path)}: {name} must be a single value")
    return {n: None if node.tag.endswith(":null") else node.value for n, node in entries.items()}


def _place(node: yaml.Node, path: Path) -> str:
    return f"{path}, line {node.start_mark.line + 1}"
