"""A prepared corpus on disk: its blocks in MindRecord, its vocabulary and a manifest.

This module imports MindSpore only once the text has been read, so that bad text is refused quickly.
"""

from __future__ import annotations

import copy
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mindvec.data import block_files
from mindvec.data.block_files import MANIFEST, RECORDS_VERSION, VOCABULARY, IdStream, block_file
from mindvec.data.blocks import BLOCK_TOKENS, HALO_TOKENS, cut_blocks
from mindvec.errors import InputError
from mindvec.io import writing
from mindvec.io.crc import crc32_of_file
from mindvec.kernels.layout import NO_WORD, Blocks, Ids
from mindvec.kernels.parallel import parallel_map
from mindvec.progress import Progress, notice, watching
from mindvec.text.phrases import FILE_NAME as _PHRASES
from mindvec.text.phrases import Phrases
from mindvec.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from mindvec.data.mindrecord import RowReader

# Reading a block from MindRecord costs a twentieth of training it, so the first ones are cached.
_MOST_BYTES_CACHED = 1 << 26


class PreparedCorpus:
    """Opening looks for damage in `checked_files`. Each row is checked again when it is read."""

    def __init__(
        self,
        folder: Path,
        just_written: Vocabulary | None = None,
        checked_files: slice = slice(None),
    ) -> None:
        self.folder = folder
        self._cached: dict[int, Ids] = {}
        self._latest_block = 0
        self._readers: dict[int, RowReader] = {}
        self._hidden: NDArray[np.int64] | None = None
        checked = slice(0) if just_written else checked_files
        with reading_manifest(folder, RECORDS_VERSION, checked) as manifest:
            self.vocabulary = just_written or Vocabulary.from_tsv(
                _checked_text(folder / VOCABULARY, manifest["vocabulary_sha256"])
            )
            self.sampled_vocabulary = self.vocabulary  # with the counts of what the blocks hold
            self.phrases = None
            if checksum := manifest.get("phrases_sha256"):
                self.phrases = Phrases.from_tsv(_checked_text(folder / _PHRASES, checksum))
            self.identity: str = manifest["ids_sha256"]
            self.tokens_read: int = manifest["tokens_read"]
            self.block_count: int = manifest["blocks"]
            self.block_tokens: int = manifest["block_tokens"]
            self.halo: int = manifest["halo_tokens"]
            self._blocks_per_file: int = manifest.get("blocks_per_file", self.block_count)

    def without(self, positions: NDArray[np.int64], tokens: Ids) -> PreparedCorpus:
        """Returns the same corpus with line ends in place of these tokens at their positions."""
        rest = copy.copy(self)
        # If hidden tokens still counted, negatives would be drawn more often from their words.
        counts = self.vocabulary.counts - np.bincount(tokens, minlength=len(self.vocabulary))
        rest.sampled_vocabulary = Vocabulary(self.vocabulary.words, np.maximum(counts, 1))
        rest._cached, rest._hidden = {}, np.sort(positions)
        rest.identity = rest._with_hidden(self.identity)
        return rest

    def watching_pass(self, task: str) -> AbstractContextManager[None]:
        """Shows the progress of a task that reads the blocks in order."""
        return watching(task, self.block_count, "blocks", lambda: self._latest_block)

    def has_identity(self, identity: str) -> bool:
        """Whether a checkpoint's `identity` is this corpus's. Version 0.1 wrote only one file."""
        if identity == self.identity or self._blocks_per_file == self.block_count:
            return identity == self.identity
        as_one_file = hashlib.sha256(self.vocabulary.tsv.encode())
        with self.watching_pass("comparing the text"):
            for index in range(self.block_count):
                as_one_file.update(self._stored_block(index).data)
        return identity == self._with_hidden(as_one_file.hexdigest())

    def _with_hidden(self, identity: str) -> str:
        if self._hidden is None:
            return identity
        return hashlib.sha256(identity.encode() + self._hidden.tobytes()).hexdigest()

    def read_blocks(self, indices: Sequence[int], pad_to: int = 0) -> Blocks:
        """Returns the blocks, padded with blank blocks if there are fewer than `pad_to`."""
        count = max(len(indices), pad_to)
        tokens = np.empty((count, self.block_tokens + 2 * self.halo), np.int32)
        for row, index in enumerate(indices):
            tokens[row] = self._block(int(index))
        tokens[len(indices) :] = NO_WORD
        block_indices = np.zeros(count, np.int32)
        block_indices[: len(indices)] = indices
        return Blocks(tokens, block_indices, self.halo)

    def _block(self, index: int) -> Ids:
        if (block := self._cached.get(index)) is None:
            block, first = self._stored_block(index), index * self.block_tokens - self.halo
            if self._hidden is not None:
                start, stop = np.searchsorted(self._hidden, [first, first + len(block)])
                block = block.copy()
                block[self._hidden[start:stop] - first] = NO_WORD
            if (index + 1) * block.nbytes <= _MOST_BYTES_CACHED:
                self._cached[index] = block
        return block

    def _stored_block(self, index: int) -> Ids:
        self._latest_block = index
        file, row = divmod(index, self._blocks_per_file)
        if file not in self._readers:
            from mindvec.data.mindrecord import RowReader

            self._readers[file] = RowReader(block_file(self.folder, file), ["tokens"])
        return self._readers[file][row][0]


def prepare_ids(stream: IdStream, folder: Path) -> PreparedCorpus:
    """Writes a stream of ids in a new folder, as one file."""
    tokens = int(stream.vocabulary.counts.sum())
    blocks = cut_blocks(stream.ids(), BLOCK_TOKENS, HALO_TOKENS)
    most_blocks = 2 * tokens // BLOCK_TOKENS + 1  # with a line end after every word
    with writing.publishing(folder) as draft, Progress("writing", tokens, "tokens") as progress:
        block_files.write_words(stream, draft)
        file = block_files.write_block_file(draft, 0, blocks, most_blocks, progress.advance)
        block_files.write_description(stream, draft, [file])
    return PreparedCorpus(folder, stream.vocabulary)


def is_prepared(folder: Path) -> bool:
    return os.path.exists(block_file(folder, 0))  # noqa: PTH110 - Path's own raises on a long name


def prepared_in(records: Path) -> list[Path]:
    return sorted(records.glob("blocks-" + "[0-9a-f]" * 16)) if os.path.isdir(records) else []  # noqa: PTH112


def settings_of(folder: Path) -> dict[str, Any] | None:
    """Returns the settings with which text was prepared, if its manifest has them."""
    with reading_manifest(folder, RECORDS_VERSION, slice(0)) as manifest:
        return dict(manifest.get("settings", {})) or None


@contextmanager
def reading_manifest(
    folder: Path, version: int, checked_files: slice = slice(None)
) -> Iterator[dict[str, Any]]:
    """Gives the checked manifest. An error while it is in use is reported as a damaged folder."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["version"] not in range(1, version + 1):
            raise ValueError(f"format version {manifest['version']} needs a newer mindvec")
        own_checksum = manifest.pop(block_files.OWN_CHECKSUM, None)
        if own_checksum not in (None, block_files.checksum_of(manifest)):
            raise ValueError(f"{MANIFEST} is damaged")
        _check_files(folder, manifest.get("crc32", {}), checked_files)
        yield manifest
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f"cannot use the prepared data in {folder} ({error}). Delete that folder if you "
            "still have its input, and the next run on the input prepares the data again"
        ) from None


def _check_files(folder: Path, checksums: dict[str, int], share: slice) -> None:
    """Checks a share of the MindRecord files, each with its index."""
    stems = sorted(name for name in checksums if not name.endswith(".db"))[share]
    paths = [folder / name for name in checksums if name.removesuffix(".db") in stems]
    if not paths:
        return
    with Progress("checking", sum(path.stat().st_size for path in paths), "bytes") as progress:
        for path, checksum in zip(paths, parallel_map(crc32_of_file, paths), strict=True):
            if checksum != checksums[path.name]:
                raise ValueError(f"{path.name} is damaged")
            progress.advance(path.stat().st_size)


@contextmanager
def exclusive_writer(records: Path) -> Iterator[None]:
    """Makes writers take turns in a records folder."""
    writing.make_folder(records)
    waiting = f"Waiting for another run to finish writing in {records}"
    with writing.locked(records / ".lock", lambda: notice(waiting)):
        writing.remove_unfinished_writes(records, "blocks-", "samples-")
        yield


def _checked_text(path: Path, checksum: str) -> str:
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != checksum:
        raise ValueError(f"{path.name} has changed")
    return data.decode()
