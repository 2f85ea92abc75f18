"""Reads a piece of a corpus's files: some whole files, or a stretch of one file of plain text."""

from __future__ import annotations

import hashlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mindvec.errors import UndecodableError
from mindvec.inputs.source import hash_files, stamp_of
from mindvec.inputs.text.record_values import RecordCleaner, Value
from mindvec.inputs.text.text_column import AS_PLAIN_TEXT, take_text, texts_in
from mindvec.io import files
from mindvec.io.tables.opening import is_named_as_table, open_part
from mindvec.io.tables.part import Reading, Shape
from mindvec.io.tables.roles import NONE, Role
from mindvec.io.tables.table import Table
from mindvec.text.list_cells import text_or_list
from mindvec.text.token_lines import in_chunks, join_tokens, tokenized, tokenized_text
from mindvec.text.tokenizers import tokenizer_named

_LISTS_CHECKED = 100
_STARTS_RECORDS = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]+"\s*:')
_STARTS_LISTS = re.compile(rb"""(\xef\xbb\xbf)?\s*\[u?(['"])\S+?\2[,\]]""")

OnBytes = Callable[[int], object]


class TextForm(NamedTuple):
    """How a corpus's files become tokens."""

    reading: Reading
    tokenizer: str
    field: str | None
    key: bytes  # stands for all of these in a hash

    def is_table(self, name: str, file: Any) -> bool:
        """A file is a table if a field is named, or if its name or its start is a table's."""
        if self.field == NONE:
            return False
        is_named = self.field or is_named_as_table(name)
        return bool(is_named or _STARTS_RECORDS.match(file.peek(256)) or files.is_parquet(file))

    def has_lists(self, file: Any) -> bool:
        return self.field != NONE and bool(_STARTS_LISTS.match(file.peek(256)))

    def decoded(self, file: Any, name: str, on_read: OnBytes, has_lists: bool) -> Iterator[str]:
        encoding, errors = self.reading[:2]
        remedy = files.ENCODING_REMEDY
        return files.decoded(file, name, encoding, remedy, on_read, has_lists, errors)


class WholeFiles:
    """A sentence ends with its line or its file."""

    def __init__(self, paths: Sequence[Path], size: int, form: TextForm) -> None:
        self.paths, self.size, self._form = paths, size, form
        self._cleaner = RecordCleaner()
        # `columns` describes the first table. `untokenized` is a listed token that the tokenizer
        # would change.
        self.findings: Any = {"columns": "", "left_out": self._cleaner.left_out, "untokenized": ""}

    def fingerprint(self) -> str | None:
        if not all(files.is_regular(path) and os.access(path, os.R_OK) for path in self.paths):
            return None  # reading will report a file's error
        return hash_files(hashlib.sha256(self._form.key), self.paths)

    def state(self) -> str | None:
        if not all(map(files.is_regular, self.paths)):
            return None
        state = [path.name for path in self.paths], stamp_of(self.paths), self._form
        return hashlib.sha256(ascii(state).encode()).hexdigest()

    def read(self, on_bytes: OnBytes) -> Iterator[bytes]:
        self._cleaner.left_out.clear()
        for path in self.paths:
            with files.opened_members(path) as (members, raw):
                on_read = files.disk_progress(raw, on_bytes)
                for name, file in members:
                    in_place = path if file is raw and files.is_regular(path) else None
                    yield from self._file(name, file, in_place, on_read)

    def _file(self, name: str, file: Any, path: Path | None, on_read: OnBytes) -> Iterator[bytes]:
        form = self._form
        if form.is_table(name, file):
            role = Role("text", form.field)
            shape = Shape((role,), has_prose=True, doubts_header=False)
            if part := open_part(name, file, path, shape, form.reading, on_read):
                table = Table(part, form.reading)
                take_text(table, role, AS_PLAIN_TEXT)
                self.findings["columns"] = self.findings["columns"] or table.columns_taken
                yield from in_chunks(self._lines(texts_in(table), f"{name}, {part.unit}"))
                self._cleaner.left_out.update(table.left_out)
        elif form.has_lists(file):
            lines = enumerate(files.lines_of(form.decoded(file, name, on_read, True)), 1)
            lists = ((at, text_or_list(line, f"{name}, line {at}")) for at, line in lines)
            yield from in_chunks(self._lines(lists, f"{name}, line"))
        else:
            yield from tokenized(form.decoded(file, name, on_read, False), form.tokenizer, name)

    def _lines(self, records: Iterable[tuple[int, Value | None]], unit: str) -> Iterator[bytes]:
        tokenizer = self._form.tokenizer
        for number, record in records:
            place, value = f"{unit} {number},", self._cleaner.cleaned(record)
            if isinstance(value, str):
                yield from tokenized_text(value, tokenizer, place)
            elif value is not None:
                yield join_tokens(value, place)
                if number <= _LISTS_CHECKED and tokenizer != "whitespace":
                    tokenize = tokenizer_named(tokenizer)
                    changed = (token for token in value if tokenize(token).split() != [token])
                    self.findings["untokenized"] = self.findings["untokenized"] or next(changed, "")


class Stretch(WholeFiles):
    """Bytes of one file of plain text. They end with whitespace, or with the file."""

    def __init__(self, path: Path, places: range, is_last: bool, form: TextForm) -> None:
        super().__init__([path], len(places), form)
        self._places, self._end = places, "\n" if is_last else ""

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self._form.key + ascii((self._places, self._end)).encode())
        with files.naming_read_errors(self.paths[0]), _Bytes(self.paths[0], self._places) as file:
            while data := file.read(files.CHUNK_BYTES):
                digest.update(data)
        return digest.hexdigest()

    def state(self) -> str:
        return hashlib.sha256(f"{super().state()} {self._places}".encode()).hexdigest()

    def read(self, on_bytes: OnBytes) -> Iterator[bytes]:
        chunks = self._text(self._places, on_bytes)
        try:
            yield from tokenized(chunks, self._form.tokenizer, str(self.paths[0]), self._end)
        except UndecodableError:  # read from the file's start, the error has its line's number
            for _ in self._text(range(self._places.stop), lambda count: on_bytes(0)):
                pass
            raise

    def _text(self, places: range, on_read: OnBytes) -> Iterator[str]:
        with files.naming_read_errors(path := self.paths[0]), _Bytes(path, places) as file:
            yield from self._form.decoded(file, str(path), on_read, False)


class _Bytes(io.FileIO):
    """Reads only some places of a file."""

    def __init__(self, path: Path, places: range) -> None:
        super().__init__(path)
        self._stop = places.stop
        self.seek(places.start)

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, self._stop - self.tell()))
