"""The flags that are fields of Config, in the groups in which the help lists them."""

from __future__ import annotations

import argparse
import glob
import os
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

from mindvec.cli.parser import Parser
from mindvec.errors import InputError
from mindvec.settings.config import Config
from mindvec.settings.config_file import recipes
from mindvec.settings.declarations import ALIASES, SETTINGS
from mindvec.settings.setting import Group

_PYDANTIC_BOOLEANS = "true", "false", "yes", "no", "on", "off", "1", "0", "t", "f", "y", "n"


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {n: v for n, v in vars(arguments).items() if n in Config.model_fields or n in ALIASES}
    if paths := vars(arguments).get("corpus"):
        if given.get("train_data_dir", paths[0]) != paths[0]:
            raise InputError(
                f"the corpus is named twice, as {paths[0]} and as --train_data_dir "
                f"{given['train_data_dir']}. Name one file, one folder, or one glob in quotes"
            )
        given["train_data_dir"] = paths[0] if len(paths) == 1 else _glob_of(paths)
    return given


def config_from(arguments: argparse.Namespace) -> Config:
    """Returns the settings of the --config file, overridden by the flags."""
    flags = given_settings(arguments)
    return Config.from_yaml(arguments.config, **flags) if arguments.config else Config(**flags)


def add_all_settings(parser: Parser) -> None:
    for group in Group:
        parser.group(group.value)
        names = [name for name, own in SETTINGS.items() if own.group is group]
        if group is Group.COMMON:
            corpus = "the text to train on: a file, a folder, a glob, prepared data, or - for stdin"
            parser.positional("corpus", "CORPUS", corpus, nargs="*")
            add_settings(parser, names)
        else:
            for name in names:
                _add_setting(parser, name)


def add_settings(parser: Parser, names: Iterable[str]) -> None:
    """Adds --config and the named settings."""
    parser.flag(
        "config",
        f"a YAML file of settings, or a recipe ({', '.join(recipes())}); flags override it",
        metavar="FILE",
    )
    for name in names:
        _add_setting(parser, name)


def _add_setting(parser: Parser, name: str) -> None:
    """Adds a setting's flag and its aliases. The values stay text, for Config to check."""
    field = Config.model_fields[name]
    aliases = SETTINGS[name].aliases
    meaning = str(field.description)
    if field.default is not None and "(default" not in meaning:
        meaning += f" (default: {field.default})"
    meaning += "".join(f"; also --{alias}" for alias in aliases)
    if field.annotation in (bool, bool | None):
        parser.switch(name, meaning, _PYDANTIC_BOOLEANS, type=str, default=argparse.SUPPRESS)
    else:
        parser.flag(name, meaning, default=argparse.SUPPRESS, metavar=_metavar(name))
    for alias in aliases:
        parser.flag(alias, argparse.SUPPRESS, default=argparse.SUPPRESS)


def _metavar(name: str) -> str:
    annotation = Config.model_fields[name].annotation
    if get_origin(annotation) is Literal:
        return f"{{{','.join(get_args(annotation))}}}"
    if SETTINGS[name].metavar or name.endswith("_field"):
        return SETTINGS[name].metavar or "FIELD"
    while get_args(annotation):  # unwraps Optional and Annotated
        annotation = get_args(annotation)[0]
    return "N" if annotation is int else "NUMBER" if annotation is float else "PATH"


def _glob_of(paths: list[str]) -> str:
    """Recovers the glob that a shell has expanded, because a run stores its corpus as one path."""
    start = os.path.commonprefix(paths)  # noqa: RUF071 - by characters, as a glob matches
    reversed_rests = [path[len(start) :][::-1] for path in paths]
    end = os.path.commonprefix(reversed_rests)[::-1]  # noqa: RUF071
    pattern = f"{glob.escape(start)}*{glob.escape(end)}"
    if sorted(glob.glob(pattern)) == sorted(paths):  # noqa: PTH207 - it may be absolute
        return pattern
    if missing := [path for path in paths if not os.path.exists(path)]:  # noqa: PTH110
        raise InputError(f"{missing[0]} does not exist, and is not the value of a flag")
    raise InputError(
        f"{len(paths)} paths are given ({paths[0]}, {paths[1]}{', ...' * (len(paths) > 2)}), but "
        "the corpus is one file, one folder or one glob. Put the files in a folder, or put their "
        "glob in quotes, as in 'texts/*.txt'"
    )
