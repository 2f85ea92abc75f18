"""Prepares a source of tokens, or finds the data that was prepared from it before.

The stages are in counting.py, totals.py and storing.py. A crew divides the work of each.
"""

from __future__ import annotations

import hashlib
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from mindvec.data.block_files import IdStream
from mindvec.data.prepared import (
    PreparedCorpus,
    exclusive_writer,
    prepare_ids,
    prepared_in,
    settings_of,
)
from mindvec.errors import WriteError, is_out_of_room
from mindvec.inputs.counting import joint_fingerprint, pieces_of
from mindvec.inputs.crew import Crew
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.source import Divisible, Piece, Source
from mindvec.inputs.storing import MINDRECORD_MODULE, store
from mindvec.inputs.workers import Advance, import_whole, run_tasks
from mindvec.progress import Progress, notice
from mindvec.text.word_choice import WordLimits


def prepare(
    source: Source,
    min_count: int,
    records: Path,
    limits: WordLimits | None = None,
    check_size: Callable[[int], object] = lambda words: None,
    stored_as: str | None = None,
    crew: Crew | None = None,
    settings: dict[str, Any] | None = None,
) -> PreparedCorpus:
    """Prepares the text in a subfolder of `records`, unless it is there already.

    `check_size` is called with the number of words as soon as that is known. `stored_as` is a
    further fingerprint under which the data may be there. `settings` go into the manifest.
    """
    limits, crew = limits or WordLimits(), crew or Crew()
    shelf = _Shelf(source, f"{min_count}{limits.key}", records, stored_as, crew)
    if crew.peers.size > 1:
        arguments = source, min_count, records, limits, check_size, stored_as
        prepare_alone = partial(prepare, *arguments, crew.alone(), settings)
        if not shelf.is_shared():
            return crew.peers.together(prepare_alone)
        if limits.has_phrases:  # the folder's lock may not reach other machines
            name = crew.from_first(lambda: prepare_alone().folder.name)
            return open_prepared(records / name, crew, check_size)

    def write() -> PreparedCorpus | Path:
        stamp = crew.peers.together(source.stamp)
        meanwhile = partial(import_whole, MINDRECORD_MODULE)
        text = ScannedText(source, min_count, shelf.work, limits, crew, meanwhile)
        crew.peers.together(partial(check_size, len(text.vocabulary)))
        if any(crew.from_all(lambda: source.stamp() != stamp)):
            notice(f"Warning: {source.name} changed while it was read")
            folder = shelf.folder_for(crew.from_first(secrets.token_hex))  # never found again
        else:
            folder = shelf.folder_for(text.fingerprint)
        if crew.from_first(folder.exists):
            return folder
        store(text, shelf.work, folder, crew, settings)
        crew.from_first(partial(shelf.remember, folder))
        return PreparedCorpus(folder, text.vocabulary)

    if not (folder := shelf.find()):
        with shelf.for_writing():
            # Another process may have prepared it while this one waited for its turn.
            if isinstance(found := shelf.find() or write(), PreparedCorpus):
                return found
            folder = found
    notice(f"Reusing the prepared data in {folder}")
    return open_prepared(folder, crew, check_size)


def prepare_stream(stream: IdStream, fingerprint: str, records: Path) -> PreparedCorpus:
    """Writes an input that has numbered its own words, unless it is in `records` already."""
    folder = folder_of_stream(fingerprint, records)
    if not folder.exists():
        with exclusive_writer(records):
            if not folder.exists():  # another process may have written it meanwhile
                return prepare_ids(stream, folder)
    notice(f"Reusing the prepared data in {folder}")
    return PreparedCorpus(folder)


def folder_of_stream(fingerprint: str, records: Path) -> Path:
    return records / f"blocks-{fingerprint[:16]}"


def open_prepared(folder: Path, crew: Crew, check_size: Callable[[int], object]) -> PreparedCorpus:
    """Opens prepared data. The ranks divide the work of looking for damage in its files."""
    share = slice(crew.peers.rank, None, crew.peers.size)
    corpus = crew.peers.together(partial(PreparedCorpus, folder, checked_files=share))
    crew.peers.together(partial(check_size, len(corpus.vocabulary)))
    return corpus


class _Shelf:
    """Where in a records folder the data of one source and one choice of words is kept.

    A folder is named after a hash of the text. A small file, which is named after the state of the
    text's files, points to it. So the text is not opened again until one of its files is touched.
    """

    def __init__(
        self, source: Source, words_key: str, records: Path, stored_as: str | None, crew: Crew
    ) -> None:
        self._source, self._words_key, self._records = source, words_key, records
        self._stored_as, self._crew = stored_as, crew
        self._state = crew.peers.together(source.state) if isinstance(source, Divisible) else None
        self._content: str | None = None  # the text's fingerprint, once it has been needed
        self.work = records / f".preparing-{_short_hash(source.name if self._state else '')}"

    def folder_for(self, fingerprint: str) -> Path:
        return self._records / f"blocks-{_short_hash(f'{fingerprint} {self._words_key}')}"

    def is_shared(self) -> bool:
        """Whether all ranks have the very same files of text, and the same records folder."""
        crew = self._crew
        keys = crew.from_all(lambda: self._state and [self._pointer.name, self.work.name])
        if not keys[0] or keys.count(keys[0]) < len(keys):
            return False
        sign = self._records / f".shared-{crew.from_first(secrets.token_hex)}"

        def leave_sign() -> None:
            with suppress(OSError):  # a folder that is only read need not be writable
                self._records.mkdir(parents=True, exist_ok=True)
                sign.touch()

        crew.from_first(leave_sign)
        is_seen = all(crew.from_all(sign.exists))
        crew.from_first(lambda: sign.unlink() if sign.exists() else None)
        return is_seen

    def find(self) -> Path | None:
        crew = self._crew
        name = crew.from_first(self._remembered)
        if not name and crew.from_first(lambda: bool(prepared_in(self._records))):
            self._content = self._content or self._fingerprint()
            name = crew.from_first(self._found_by_content)
        return self._records / name if name else None

    def remember(self, folder: Path) -> None:
        source = self._source
        if self._state and isinstance(source, Divisible) and source.state() == self._state:
            with suppress(OSError):
                self._pointer.write_text(folder.name)

    @contextmanager
    def for_writing(self) -> Iterator[None]:
        """Takes the folder's lock, and makes `work`. After a failure, the finished pieces stay."""

        def begin() -> None:
            stack.enter_context(exclusive_writer(self._records))
            stack.callback(clear)
            if not self._state:
                shutil.rmtree(self.work, ignore_errors=True)
            self.work.mkdir(exist_ok=True)

        def clear() -> None:
            is_worth_keeping = self._state and any(self.work.glob("[1-9]*.segments"))
            if has_succeeded or not is_worth_keeping:
                shutil.rmtree(self.work, ignore_errors=True)

        has_succeeded = False
        try:
            with ExitStack() as stack:
                self._crew.from_first(begin)
                yield
                has_succeeded = True
                self._crew.from_first(stack.close)  # deleting may outlast a collective's patience
        except OSError as error:
            if is_out_of_room(error):
                raise WriteError(f"cannot write in {self._records}: {error.strerror}") from None
            raise

    @property
    def _pointer(self) -> Path:
        return self._records / f".text-{_short_hash(f'{self._state} {self._words_key}')}"

    def _remembered(self) -> str | None:
        with suppress(OSError, ValueError):
            name = self._pointer.read_text()
            return name if self._records / name in prepared_in(self._records) else None
        return None

    def _fingerprint(self) -> str | None:
        def of_piece(piece: Piece, advance: Advance) -> str | None:
            fingerprint = piece.fingerprint()
            advance(piece.size)
            return fingerprint

        def of_share(pieces: Sequence[Piece]) -> list[str | None]:
            with Progress("comparing the text", sum(p.size for p in pieces), "bytes") as progress:
                tasks = [partial(of_piece, piece) for piece in pieces]
                return run_tasks(tasks, progress.advance, self._crew.cores)

        pieces = self._crew.peers.together(partial(pieces_of, self._source))
        found = self._crew.divided(pieces, of_share)
        return joint_fingerprint(found) if all(found) else None

    def _found_by_content(self) -> str | None:
        def fingerprints() -> Iterator[str | None]:
            yield from (self._content, self._stored_as)
            if self._state and not all(map(settings_of, prepared_in(self._records))):
                yield self._source.fingerprint()  # version 0.1 hashed the text as a whole

        for folder in map(self.folder_for, filter(None, fingerprints())):
            if folder.exists():
                self.remember(folder)
                return folder.name
        return None


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
