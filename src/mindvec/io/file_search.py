"""Finds the files of a corpus or a table that is named by a file, folder or glob."""

from __future__ import annotations

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from mindvec.errors import InputError
from mindvec.io.archives import SYSTEM_FILE
from mindvec.io.files import STANDARD_INPUT, files_under
from mindvec.io.protection import protect
from mindvec.progress import notice

# The files that runs write in their folders.
_RESULT = re.compile(
    r"vectors\.txt|vocab\.tsv|config\.yaml|metrics\.json|report\.html|skipgram-\d+\.ckpt"
    r"|subwords\.npz|recommender\.safetensors|phrases\.tsv"
    r"|(records|checkpoints|earlier-\d+|(blocks|samples)-[0-9a-f]{16})/.*"
    r"|training_data\.safetensors|tensorboard/\w+/events\.out\..*"
    r"|logs/(rank_\d+|msrun_\d+|scheduler)\.log"
)


class NoFilesError(InputError):
    """A path or a glob names no file."""


def find_files(pattern: str, results: Sequence[Path], contents: str) -> list[Path]:
    """Lists the files in a fixed order, without those in the `results` folders.

    `contents` says what the files should hold, such as `text`. No writer may replace them.
    """
    if pattern == "-" and not Path(pattern).exists():
        return [STANDARD_INPUT]
    try:
        matches = _matches(Path(pattern))
        paths = _files_in(matches)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if not matches:
        raise NoFilesError(f"{pattern} does not exist. Name a file, folder or glob of {contents}")
    if not paths:
        raise NoFilesError(f"{pattern} holds no files. Name the place of the {contents}")
    for folder in map(Path.resolve, results):
        if folder == Path(pattern).resolve():
            raise InputError(f"{pattern} holds the {contents}, so the results need another folder")
        paths = _without_results(paths, folder)
    protect(paths)
    return paths


def files_named_by(pattern: Path) -> list[Path]:
    """Lists the files of a file, folder or glob, or none if they cannot be listed."""
    try:
        return _files_in(_matches(pattern))
    except (OSError, InputError):
        return []


def files_besides_results(folder: Path) -> list[Path]:
    """Lists a folder's files, without those that runs write."""
    return [p for p in files_named_by(folder) if not _RESULT.fullmatch(str(p.relative_to(folder)))]


def _files_in(matches: list[Path]) -> list[Path]:
    return sorted({file for m in matches for file in (files_under(m) if m.is_dir() else [m])})


def _matches(pattern: Path) -> list[Path]:
    """Expands a glob. The leading part that exists is taken literally, even with brackets."""
    existing = next(path for path in (pattern, *pattern.parents) if path.exists())
    if existing == pattern:
        return [pattern]
    escaped = Path(glob.escape(str(existing)), pattern.relative_to(existing))
    for start in reversed([escaped, *escaped.parents]):
        if start.name == "**":  # glob would follow a loop of links, which files_under refuses
            for folder in filter(Path.is_dir, _glob(start.parent)):
                files_under(folder, skips_unreadable=True)
    return [path for path in _glob(escaped) if not SYSTEM_FILE.fullmatch(path.name)]


def _glob(pattern: Path) -> list[Path]:
    return list(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def _without_results(paths: list[Path], folder: Path) -> list[Path]:
    """Drops the paths in a results folder, or only the result files if all the text is there."""
    outside = [path for path in paths if not path.resolve().is_relative_to(folder)]
    inside = sorted(set(paths) - set(outside))
    others = [p for p in inside if not _RESULT.fullmatch(str(p.resolve().relative_to(folder)))]
    if outside and others:
        notice(f"Skipped {len(others):,} file(s) among the results, such as {others[0]}")
    return outside or others or paths
