"""Writes the files of a prepared corpus: its words, its blocks and its manifest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from mindvec.data.blocks import BLOCK_TOKENS, HALO_TOKENS
from mindvec.io import writing
from mindvec.io.crc import crc32, crc32_of_file
from mindvec.kernels.layout import Ids
from mindvec.text.phrases import FILE_NAME as PHRASES
from mindvec.text.phrases import Phrases
from mindvec.text.vocabulary import Vocabulary

MANIFEST, VOCABULARY, OWN_CHECKSUM = "manifest.json", "vocab.tsv", "manifest_crc32"

ONE_FILE_VERSION, RECORDS_VERSION = 1, 2

# A rank reads from all files in turn, and keeps each of them open.
FEWEST_BLOCKS_PER_FILE, _MOST_FILES = 1024, 128

_BLOCKS_HASHED_AT_ONCE = 64  # which takes long enough for another thread to write meanwhile


class IdStream(Protocol):
    """A corpus that has been counted and encoded."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def tokens_read(self) -> int: ...

    @property
    def phrases(self) -> Phrases | None: ...

    def ids(self) -> Iterator[Ids]:
        """Yields the words' ids, with NO_WORD after each line."""


class FileLayout(NamedTuple):
    """Which blocks each file holds. That depends only on the number of blocks."""

    blocks: int
    blocks_per_file: int

    @classmethod
    def for_blocks(cls, blocks: int) -> FileLayout:
        return cls(blocks, max(FEWEST_BLOCKS_PER_FILE, -(-blocks // _MOST_FILES)))

    @property
    def files(self) -> int:
        return -(-self.blocks // self.blocks_per_file)

    def blocks_of(self, file: int) -> range:
        return range(self.blocks)[file * self.blocks_per_file :][: self.blocks_per_file]


def block_file(folder: Path, number: int) -> Path:
    return folder / (f"blocks-{number}.mindrecord" if number else "blocks.mindrecord")


def write_words(text: IdStream, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    (folder / VOCABULARY).write_bytes(text.vocabulary.tsv.encode())
    if text.phrases:
        (folder / PHRASES).write_bytes(text.phrases.tsv.encode())


def write_block_file(
    folder: Path,
    number: int,
    blocks: Iterable[Ids],
    most_blocks: int,
    advance: Callable[[int], object],
) -> dict[str, Any]:
    """Writes one file after `write_words`, and returns what `write_description` needs of it."""
    from mindvec.data.mindrecord import write_rows

    path = block_file(folder, number)
    files = path, path.with_name(f"{path.name}.db")
    digest = hashlib.sha256(b"" if number else (folder / VOCABULARY).read_bytes())

    def rows() -> Iterator[list[Ids]]:
        remaining = iter(blocks)
        while batch := list(islice(remaining, _BLOCKS_HASHED_AT_ONCE)):
            digest.update(np.stack(batch).data)
            advance(len(batch) * BLOCK_TOKENS)
            yield from ([block] for block in batch)

    for unfinished in folder.glob(f"{path.name}*"):
        unfinished.unlink()
    row_bytes = 4 * (BLOCK_TOKENS + 2 * HALO_TOKENS)
    count = write_rows(path, {"tokens": None}, rows(), row_bytes, most_blocks)
    checksums = {file.name: crc32_of_file(file) for file in files}
    for file in files:  # only the machine that wrote a file can make sure that it is stored
        writing.sync(file)
    return {"blocks": count, "sha256": digest.hexdigest(), "crc32": checksums}


def write_description(
    text: IdStream,
    folder: Path,
    files: Sequence[Mapping[str, Any]],
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Writes the manifest. `settings` are those that a run on this data alone must take."""
    manifest = {
        "version": ONE_FILE_VERSION,
        "blocks": sum(file["blocks"] for file in files),
        "block_tokens": BLOCK_TOKENS,
        "halo_tokens": HALO_TOKENS,
        "tokens_read": text.tokens_read,
        "vocabulary_sha256": _sha256(text.vocabulary.tsv),
        "ids_sha256": files[0]["sha256"],
    }
    if len(files) > 1:
        manifest["version"], manifest["blocks_per_file"] = RECORDS_VERSION, files[0]["blocks"]
        manifest["ids_sha256"] = _sha256("".join(file["sha256"] for file in files))
    if text.phrases:
        manifest["phrases_sha256"] = _sha256(text.phrases.tsv)
    if settings:
        manifest["settings"] = settings
    write_manifest(folder, manifest, {n: c for file in files for n, c in file["crc32"].items()})


def write_manifest(
    folder: Path, manifest: dict[str, Any], checksums: dict[str, int] | None = None
) -> None:
    """Writes the manifest with the finished MindRecord files' CRCs: damage can crash the reader."""
    checksums = checksums or {
        p.name: crc32_of_file(p) for p in sorted(folder.glob("*.mindrecord*"))
    }
    manifest = manifest | {"crc32": checksums}
    manifest[OWN_CHECKSUM] = checksum_of(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest) + "\n")


def checksum_of(manifest: dict[str, Any]) -> int:
    return crc32(json.dumps(manifest).encode())


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
