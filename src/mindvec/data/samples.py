"""Skip-gram samples for the graph engine: drawn afresh from the blocks, or stored in MindRecord."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mindvec.data.batches import COLUMNS, padded, pick
from mindvec.data.block_files import write_manifest
from mindvec.data.mindrecord import MAX_ROW_BYTES, RowReader, write_rows
from mindvec.data.prepared import PreparedCorpus, exclusive_writer, reading_manifest
from mindvec.data.sampling import is_graph_input_center, longest_line, sampling_for
from mindvec.errors import InputError
from mindvec.io import writing
from mindvec.kernels.layout import MAX_CONTEXTS, Panels, Samples
from mindvec.kernels.sampler import count_samples, draw_batches, draw_samples, pack_batches
from mindvec.kernels.sampling import Sampling, Side
from mindvec.progress import Progress
from mindvec.settings.declarations import Settings
from mindvec.settings.resolve import line_window

SAMPLES_VERSION = 1
_BLOCKS_COUNTED_PER_THREAD = 16
_FILE = "samples.mindrecord"
_SHAPING_SETTINGS = "window_size", "neg_sample_num", "sample", "ns_exponent", "seed", "data_epoch"


class SampleSource(Protocol):
    slots: int  # the most contexts in a sample

    def counts(self, epochs: int) -> NDArray[np.int64]:
        """Returns how many samples each block gives, as [epochs, blocks]."""

    def read(self, block: int, epoch: int) -> Samples:
        """A block's samples, in the order of the text."""

    def deal(self, blocks: Sequence[int], epoch: int, out: Samples | Panels) -> None:
        """Deals the blocks' rows to the batches of `out` in turn, and pads the batches.

        That evens out the padding and mixes the text. `counts` must have covered the epoch.
        """


def open_samples(config: Settings, corpus: PreparedCorpus) -> SampleSource:
    if config.samples:
        return store_samples(config, corpus)
    return FreshSamples(corpus, _sampling(config, corpus), config.threads or 1)


class FreshSamples:
    def __init__(self, corpus: PreparedCorpus, sampling: Sampling, threads: int = 1) -> None:
        self._corpus, self._sampling, self._threads = corpus, sampling, threads
        self.slots = sampling.slots
        self._counts = np.empty((0, corpus.block_count), np.int64)

    def counts(self, epochs: int) -> NDArray[np.int64]:
        total, threads = self._corpus.block_count, self._threads
        counts = np.empty((epochs, total), np.int64)
        parts = total // (_BLOCKS_COUNTED_PER_THREAD * threads) + 1
        with Progress("counting samples", total, "blocks") as progress:
            for indices in np.array_split(np.arange(total), parts):
                blocks = self._corpus.read_blocks(indices.tolist())
                for epoch in range(epochs):
                    counts[epoch, indices] = count_samples(self._sampling, blocks, epoch, threads)
                progress.advance(len(indices))
        self._counts = counts
        return counts

    def read(self, block: int, epoch: int) -> Samples:
        return draw_samples(self._sampling, self._corpus.read_blocks([block]), epoch)

    def deal(self, blocks: Sequence[int], epoch: int, out: Samples | Panels) -> None:
        text, counts = self._corpus.read_blocks(blocks), self._counts[epoch].take(blocks)
        draw_batches(self._sampling, text, epoch, counts, out, self._threads)


class StoredSamples:
    """Stored epochs of samples, with a row for each block of each. Later epochs reuse them."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.folder, self._threads = folder, threads
        with reading_manifest(folder, SAMPLES_VERSION) as manifest:
            self._counts = np.array(manifest["counts"], np.int64)
            self.slots = manifest["slots"]
        self._rows = RowReader(folder / _FILE, COLUMNS)

    def counts(self, epochs: int) -> NDArray[np.int64]:
        return self._counts[np.arange(epochs) % len(self._counts)]

    def read(self, block: int, epoch: int) -> Samples:
        passes, block_count = self._counts.shape
        row = epoch % passes * block_count + block
        return pick(Samples(*self._rows[row]), slice(self._counts.flat[row]))

    def deal(self, blocks: Sequence[int], epoch: int, out: Samples | Panels) -> None:
        pack_batches([self.read(block, epoch) for block in blocks], out, self._threads)


def store_samples(config: Settings, corpus: PreparedCorpus) -> StoredSamples:
    """Stores `data_epoch` epochs beside the corpus's blocks, unless they are there already."""
    if config.window_mode == "line":  # for a caller that has no RunSpec
        config = config.model_copy(update={"window_size": line_window(longest_line(corpus))})
    sampling = _sampling(config, corpus)
    settings = {name: getattr(config, name) for name in _SHAPING_SETTINGS}
    settings["slots"] = sampling.slots
    if sampling.shortest_reach > 1:
        settings["shortest_reach"] = sampling.shortest_reach
    if sampling.side != Side.BOTH:
        settings["side"] = int(sampling.side)
    key = hashlib.sha256(json.dumps([corpus.identity, settings]).encode()).hexdigest()
    folder = corpus.folder.with_name(f"samples-{key[:16]}")
    threads = config.threads or 1
    if not folder.exists():
        with exclusive_writer(folder.parent):
            if not folder.exists():
                _write(FreshSamples(corpus, sampling, threads), sampling, settings, folder)
    return StoredSamples(folder, threads)


def _sampling(config: Settings, corpus: PreparedCorpus) -> Sampling:
    """Returns the sampling of the graph engine. Adam takes single pairs, as in the model zoo."""
    slots = 1 if config.optimizer == "adam" else MAX_CONTEXTS
    return sampling_for(
        config, corpus.sampled_vocabulary, slots, center_is_input=is_graph_input_center(config)
    )


def _write(fresh: FreshSamples, sampling: Sampling, settings: dict[str, int], folder: Path) -> None:
    counts = fresh.counts(settings["data_epoch"])
    row_bytes = 4 * max(int(counts.max()), 1) * (sampling.slots + 1 + sampling.negatives)
    if row_bytes > MAX_ROW_BYTES:
        raise InputError(
            f"the samples of one block of text take {row_bytes >> 20} MiB, but a MindRecord row "
            f"holds {MAX_ROW_BYTES >> 20} MiB. Lower window_size or neg_sample_num, or leave out "
            "--samples"
        )
    with (
        writing.publishing(folder) as draft,
        Progress("storing samples", counts.size, "blocks") as progress,
    ):

        def rows() -> Iterator[Samples]:
            for (epoch, block), count in np.ndenumerate(counts):
                size = max(int(count), 1)  # MindRecord has no empty array
                yield padded(fresh.read(block, epoch), size)
                progress.advance(1)

        draft.mkdir()
        shapes = [-1, sampling.slots], [-1], [-1, sampling.negatives]
        write_rows(
            draft / _FILE, dict(zip(COLUMNS, shapes, strict=True)), rows(), row_bytes, counts.size
        )
        manifest = {"version": SAMPLES_VERSION, **settings, "counts": counts.tolist()}
        write_manifest(draft, manifest)
