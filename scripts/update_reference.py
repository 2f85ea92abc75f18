"""Writes the manual's reference from the code: the settings, the flags and the Python API."""

import argparse
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import mindvec
from mindvec.cli.arguments import _COMMANDS
from mindvec.cli.parser import Parser
from mindvec.settings.declarations import SETTINGS, Settings
from mindvec.settings.setting import Group

DOCS = Path(__file__).parents[1] / "docs"
START = "<!-- Written by scripts/update_reference.py -->\n"
END = "<!-- End of the written part -->\n"
LIMITS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}

MAIN_NAMES = "train", "load", "WordVectors", "TextEncoder", "NeighbourIndex", "export", "align"
NEVER_CALLED = "InputError", "MindvecError", "NeighbourIndex"  # by a user's program
# The other members of these classes serve only mindvec itself.
MEMBERS = {
    "Config": ("from_yaml", "replace"),
    "NeighbourIndex": ("build", "save", "load"),
    "SkipGram": ("construct", "save_w2v_emb"),
}


def sentence(phrase: str) -> str:
    return f"{phrase[0].upper()}{phrase[1:]}."


def setting_row(name: str) -> str:
    declared, field = SETTINGS[name], Settings.model_fields[name]
    meaning, _, default = declared.help.removesuffix(")").partition(" (default: ")
    meaning = meaning if default else declared.help
    default = default or ("none" if field.default is None else f"`{field.default}`")
    limits = [
        f"{words} {getattr(limit, key):,.15g}"
        for limit in field.metadata
        for key, words in LIMITS.items()
        if hasattr(limit, key) and getattr(limit, key) < 2**62
    ]
    values = (
        re.findall(r"'(\w+)'", str(field.annotation)) if "Literal" in str(field.annotation) else []
    )
    values = values or re.findall(r"\w+(?=[,}])", declared.metavar or "")
    names = ", ".join(f"`{own}`" for own in (name, *declared.aliases))
    takes = ", ".join([*(f"`{value}`" for value in values), *limits])
    meaning = f"{sentence(meaning)} {declared.details}".strip()
    return f"| {names} | {default} | {takes} | {meaning} |"


def settings_lines() -> Iterator[str]:
    for group in Group:
        yield f"## {group.value.capitalize()}\n"
        yield "| Setting | Default | Takes | Meaning |\n| --- | --- | --- | --- |"
        yield from (setting_row(name) for name, own in SETTINGS.items() if own.group is group)
        yield ""


def flag_row(action: argparse.Action) -> str:
    value = f"{{{','.join(action.choices)}}}" if action.choices else action.metavar
    values = [] if value == "BOOL" else [value] if isinstance(value, str) else value
    return f"| `{' '.join([*action.option_strings, *values])}` | {sentence(action.help)} |"


def commands_lines() -> Iterator[str]:
    for name, command in _COMMANDS.items():
        command.add_flags(parser := Parser())
        shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
        settings = [
            action.dest
            for action in shown
            if action.dest in SETTINGS and action.default == argparse.SUPPRESS
        ]
        introduction = sentence(command.meaning)
        if len(settings) == len(SETTINGS):
            introduction += " The command also takes every [setting](settings.md) as a flag."
        elif settings:
            flags = ", ".join(f"`--{setting}`" for setting in settings)
            introduction += f" The command also takes the [settings](settings.md) {flags}."
        yield f"## mindvec {name}\n\n{introduction}\n\n```sh"
        yield from (f"mindvec {name} {example}" for example in command.examples)
        yield "```\n\n| Argument | Meaning |\n| --- | --- |"
        yield from (flag_row(action) for action in shown if action.dest not in settings)
        yield ""


def entry(name: str, member: object) -> str:
    """Returns a heading's text, the parameters with their defaults, and the docstring."""
    docstring = inspect.cleandoc(member.__doc__ or "")
    if isinstance(member, property | cached_property) or name in NEVER_CALLED:
        return f"{name}\n\n{docstring}".strip() + "\n"
    function = member.__init__ if inspect.isclass(member) else member
    bare = [
        own.replace(annotation=own.empty) for own in inspect.signature(function).parameters.values()
    ]
    takes_self = inspect.isclass(member) or ("." in name and not inspect.ismethod(member))
    signature = inspect.Signature(bare[1:] if takes_self else bare)
    return f"{name}\n\n`{name.rpartition('.')[2]}{signature}`\n\n{docstring}".strip() + "\n"


def public_members(owner: type) -> list[str]:
    """Returns the methods and properties that the class itself defines."""
    kinds = property | cached_property
    return [
        name
        for name, member in vars(owner).items()
        if not name.startswith("_")
        and (isinstance(member, kinds) or getattr(member, "__module__", "").startswith("mindvec"))
    ]


def api_lines() -> Iterator[str]:
    for name in dict.fromkeys([*MAIN_NAMES, *mindvec.__all__]):
        exported = getattr(mindvec, name)
        yield f"## {entry(name, exported)}"
        if inspect.isclass(exported):
            for member in MEMBERS.get(name) or public_members(exported):
                yield f"### {entry(f'{name}.{member}', getattr(exported, member))}"


def updated_pages() -> dict[Path, str]:
    writers = {"settings.md": settings_lines, "commands.md": commands_lines, "api.md": api_lines}
    pages = {}
    for name, lines in writers.items():
        before, _, rest = (DOCS / name).read_text().partition(START)
        pages[DOCS / name] = "\n".join([before + START, *lines(), END]) + rest.partition(END)[2]
    return pages


if __name__ == "__main__":
    for path, page in updated_pages().items():
        path.write_text(page)
