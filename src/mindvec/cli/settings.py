"""The flags that are fields of Config."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from mindvec.cli.parser import Parser
from mindvec.config import Config


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in Config.model_fields}


def config_from(arguments: argparse.Namespace) -> Config:
    """Flags override the file."""
    flags = given_settings(arguments)
    return Config.from_yaml(arguments.config, **flags) if arguments.config else Config(**flags)


def add_settings(parser: Parser, names: Iterable[str]) -> None:
    """With no names, all of them."""
    parser.flag(
        "config",
        "a YAML file of settings, or a recipe such as best; flags override it",
        metavar="FILE",
    )
    for name in names or Config.model_fields:
        field = Config.model_fields[name]
        default = "" if field.default is None else f" ({field.default})"
        boolean = {"nargs": "?", "const": True} if "bool" in str(field.annotation) else {}
        meaning = f"{field.description}{default}"
        parser.flag(name, meaning, default=argparse.SUPPRESS, metavar="X", **boolean)
