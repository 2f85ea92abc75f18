"""`Fingerprints`: what one run was trained on. `TrainingData`: the same for a chain of runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.data.seen.event_keys import EventKeys
from mindvec.data.seen.hashing import Keys, count_in, hashes_of
from mindvec.data.seen.line_keys import LineHasher, stride_for
from mindvec.kernels.layout import Ids

if TYPE_CHECKING:
    from mindvec.data.prepared import PreparedCorpus

_BLOCKS_AT_ONCE = 8  # whose temporary arrays stay in the processor's cache


class Fingerprints(NamedTuple):
    """The keys are sorted, with their repeats. An array that does not apply is empty."""

    words: Keys = np.zeros(0, np.uint64)  # the vocabulary, if training dropped other words
    lines: Keys = np.zeros(0, np.uint64)
    passages: Keys = np.zeros(0, np.uint64)
    events: Keys = np.zeros(0, np.uint64)
    nodes: NDArray[np.uint8] = np.zeros(0, np.uint8)  # a graph's keys, one on each line
    degrees: Ids = np.zeros(0, np.int32)
    neighbours: Ids = np.zeros(0, np.int32)
    edges: Keys = np.zeros(0, np.uint64)  # a sketch has these in place of the graph
    texts: Keys = np.zeros(0, np.uint64)  # of pairs, each once (text_keys.py)
    stride: int = 1  # tokens for each passage
    has_times: bool = False  # of the events
    sketch_size: int = 0  # if not 0, only so many keys of each kind are kept (sketches.py)

    @property
    def node_names(self) -> list[str]:
        return self.nodes.tobytes().decode(errors="surrogatepass").split("\n")

    @classmethod
    def of_corpus(cls, corpus: PreparedCorpus) -> Fingerprints:
        words = hashes_of(corpus.vocabulary.words)
        stride = stride_for(kept := int(corpus.vocabulary.counts.sum()))
        lines, passages = LineHasher(words, stride).sorted_keys(stream_of(corpus))
        return cls(
            np.sort(words) if kept < corpus.tokens_read else words[:0],
            lines,
            passages,
            stride=stride,
        )

    def with_events(self, events: EventKeys) -> Fingerprints:
        return self._replace(events=np.sort(events.keys), has_times=events.has_times)

    def covers(self, other: Fingerprints) -> bool:
        """Tells whether this run had all events of the other, as after training on a grown log."""
        is_alike = len(other.events) and self.has_times and other.has_times
        is_alike = is_alike and not other.sketch_size
        return bool(is_alike and count_in(self.events, other.events).all())

    def can_merge(self, other: Fingerprints) -> bool:
        """Tells whether both are of logs, and were made alike."""
        are_whole = all(
            len(f.events) and not (len(f.words) or f.sketch_size) for f in (self, other)
        )
        return are_whole and (self.stride, self.has_times) == (other.stride, other.has_times)

    def merged(self, other: Fingerprints) -> Fingerprints:
        """Joins two logs' keys, so that nightly refreshes do not lengthen the list of runs."""

        def joined(own: Keys, others: Keys) -> Keys:
            added = others[count_in(own, others) == 0] if self.has_times else others
            return np.sort(np.append(own, added), kind="stable")

        return self._replace(
            lines=joined(self.lines, other.lines),
            passages=joined(self.passages, other.passages),
            events=joined(self.events, other.events),
        )


class TrainingData(NamedTuple):
    """The fingerprints of a run, and then those of the runs whose vectors it built on."""

    runs: list[Fingerprints]
    is_complete: bool  # false if some of those vectors came without fingerprints


def stream_of(corpus: PreparedCorpus) -> Iterator[Ids]:
    """Yields the corpus's ids in order."""
    for first in range(0, corpus.block_count, _BLOCKS_AT_ONCE):
        indices = range(first, min(first + _BLOCKS_AT_ONCE, corpus.block_count))
        blocks = corpus.read_blocks(indices).tokens
        yield blocks[:, corpus.halo : corpus.halo + corpus.block_tokens].reshape(-1)
