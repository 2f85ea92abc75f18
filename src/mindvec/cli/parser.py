"""An argument parser with mindvec's kinds of flags and its one-line errors."""

from __future__ import annotations

import argparse
from typing import Any, NoReturn

from mindvec.errors import InputError, suggestion
from mindvec.files import user_path


class Parser(argparse.ArgumentParser):
    """Takes `--some-flag` for `--some_flag`, and reports a mistake in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.flags: list[str] = []

    def flag(self, name: str, meaning: str, **options: Any) -> None:
        self.flags.append(f"--{name}")
        self.add_argument(f"--{name}", help=meaning, **options)

    def path(self, name: str, meaning: str, **options: Any) -> None:
        self.flag(name, meaning, type=user_path, metavar="PATH", **options)

    def number(self, name: str, meaning: str, default: int | None = None) -> None:
        help_line = meaning if default is None else f"{meaning} ({default})"
        self.flag(name, help_line, type=_positive, default=default, metavar="N")

    def switch(self, name: str, meaning: str, default: bool | None = False) -> None:
        self.flag(
            name, meaning, nargs="?", type=_boolean, const=True, default=default, metavar="BOOL"
        )

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if not self.flags:
            return super().parse_known_args(args, namespace)
        end = args.index("--") if "--" in args else len(args)  # words after it stay as they are
        args = [*map(_underscored, args[:end]), *args[end:]]
        namespace, unknown = super().parse_known_args(args, namespace)
        if "words" in namespace and not any(word.startswith("--") for word in unknown):
            namespace.words, unknown = [*namespace.words, *unknown], []  # they followed a flag
        if unknown:
            name = unknown[0].partition("=")[0]
            self.error(f"unknown argument {name}{suggestion(name, self.flags)}")
        return namespace, unknown

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def _underscored(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return f"--{name[2:].replace('-', '_')}{equals}{value}" if name.startswith("--") else argument


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"must be True or False, not {text!r}")
    return text.lower() == "true"
