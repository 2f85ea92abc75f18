"""Writes files atomically, so that none is seen half-written, and never over an input."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from mindvec.errors import InputError, WriteError, is_out_of_room
from mindvec.io import compression
from mindvec.io.protection import require_replaceable
from mindvec.progress import watching

_PARTIAL, _WRITER_LOCK, _REPLACED = ".partial-", ".mindvec-writer", ".before-export-"
_SYNC_FILE_RANGE_WRITE = 2


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        kind = WriteError if is_out_of_room(error) else InputError
        raise kind(f"cannot write to the folder {folder}: {error.strerror}") from None


def checksum_file_of(path: Path) -> Path:
    """Returns where io/checksum_files.py keeps a file's checksums."""
    return path.with_name(f".{path.name.removeprefix('.')}.crc32")


@contextlib.contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """Gives a place to write a file or folder, which becomes `path` once it is safely on disk."""
    require_replaceable(path)
    with staging_folder(path) as staging:
        draft = staging / path.name
        yield draft
        for part in [*draft.rglob("*"), draft]:
            sync(part)
        with contextlib.suppress(OSError):  # most files have no checksums to go out of date
            checksum_file_of(path).unlink()
        draft.replace(path)
        sync(path.parent)


@contextlib.contextmanager
def publishing_together(*paths: Path) -> Iterator[list[Path]]:
    """Like `publishing`, for files of one folder that must be replaced together.

    Old and new files are never mixed, and the first path exists only when the set is complete.
    """
    require_replaceable(*paths)
    folder = paths[0].parent
    with staging_folder(paths[0]) as staging, _descriptor_of(folder) as descriptor:
        drafts = [staging / path.name for path in paths]
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            if path.is_dir():
                raise InputError(f"cannot write the file {path}, because a folder has its name")
            sync(draft)
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        _replace_set(paths, drafts)
        # A killed export leaves the files that it was replacing, which are now out of date.
        for replaced in list(folder.glob(f"*{_REPLACED}*/{glob.escape(paths[0].name)}")):
            shutil.rmtree(replaced.parent, ignore_errors=True)


def _replace_set(paths: Sequence[Path], drafts: Sequence[Path]) -> None:
    """Moves the old files to a visible folder first, so that they outlive a killed process."""
    folder = paths[0].parent
    aside = Path(tempfile.mkdtemp(prefix=paths[0].name[:48] + _REPLACED, dir=folder))
    moves = [(path, aside / path.name) for path in paths if os.path.lexists(path)]
    moves += reversed(list(zip(drafts, paths, strict=True)))
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
            sync(folder)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        aside.rmdir()
        raise
    shutil.rmtree(aside, ignore_errors=True)


@contextlib.contextmanager
def staging_folder(path: Path) -> Iterator[Path]:
    """Gives a hidden folder beside `path`, which is locked for as long as its writer lives."""
    with writing(path), contextlib.ExitStack() as stack:
        _remove_abandoned_staging(path.parent)
        staging = Path(tempfile.mkdtemp(prefix=_PARTIAL + path.name[:16], dir=path.parent))
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        lock = staging / f"{_WRITER_LOCK}.new"  # other writers must not see it before it is held
        with contextlib.suppress(OSError):  # some network file systems have no locks
            stack.enter_context(locked(lock, lambda: None))
            lock.rename(staging / _WRITER_LOCK)

        def written() -> int:  # a folder's writer shows its own progress, and reading one fails
            with (staging / path.name).open("rb") as draft:
                return os.fstat(draft.fileno()).st_size

        with watching(f"writing {path.name}", None, "bytes", written):
            yield staging


def _remove_abandoned_staging(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another writer may be removing the same folders
        for lock in list(folder.glob(f"{_PARTIAL}*/{_WRITER_LOCK}")):
            with contextlib.suppress(OSError):  # its writer is alive, or is another user
                with lock.open("r+") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(lock.parent)


@contextlib.contextmanager
def publishing_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Like `publishing`, but gives an open file, which is compressed if its suffix says so."""
    with publishing(path) as draft, compression.open_for_writing(draft) as file:
        yield file


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Adds the path to a write error, because the error of a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from error


def write_text(path: Path, text: str) -> None:
    with publishing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_unfinished_writes(folder: Path, *prefixes: str) -> None:
    """Removes the drafts of files with these name prefixes. No such write may be in progress."""
    for prefix in prefixes:
        for leftover in folder.glob(f"{_PARTIAL}{prefix}*"):
            shutil.rmtree(leftover, ignore_errors=True)


@contextlib.contextmanager
def locked(lock_file: Path, when_busy: Callable[[], object]) -> Iterator[None]:
    """Holds a lock that ends with its process. If it is taken, calls `when_busy` and then waits."""
    with lock_file.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            when_busy()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def start_sync(path: Path) -> None:
    """Lets the disk begin on what has been written so far, so that `sync` has less to wait for."""
    with _descriptor_of(path) as descriptor:
        whole = ctypes.c_int64(0)
        ctypes.CDLL(None).sync_file_range(descriptor, whole, whole, _SYNC_FILE_RANGE_WRITE)


def sync(path: Path) -> None:
    with _descriptor_of(path) as descriptor:
        os.fsync(descriptor)


@contextlib.contextmanager
def _descriptor_of(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
