"""The last stage of preparing: the segments are renumbered, and written as files of blocks.

The blocks are cut from the one stream of ids, wherever its segments end. So each segment's place in
the stream is measured first, and then any worker can write any file.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindvec.data.block_files import FileLayout, write_block_file, write_description, write_words
from mindvec.data.blocks import BLOCK_TOKENS, HALO_TOKENS, cut_blocks
from mindvec.inputs.crew import Crew
from mindvec.inputs.finished_work import Record, finished_or_done
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.segments import Segment, renumbered_ids
from mindvec.inputs.workers import Advance, run_tasks
from mindvec.io import writing
from mindvec.kernels.layout import NO_WORD, Ids
from mindvec.progress import Progress

MINDRECORD_MODULE = "mindvec.data.mindrecord"

# MindRecord holds Python's lock while it writes, which leaves work for one more thread. A further
# process must first import MindSpore, and a few processes fill any disk's bandwidth.
_THREADS, _BLOCKS_PER_PROCESS, _MOST_PROCESSES = 2, 1 << 14, 7


class _Placed(NamedTuple):
    """A segment, with the stretch of the stream that its kept words make."""

    segment: Segment
    start: int
    end: int
    after_word: bool


def store(text: ScannedText, work: Path, folder: Path, crew: Crew, settings: Record | None) -> None:
    """Writes the text in `work`, where finished files outlive a kill, and moves it to `folder`."""
    placed, draft = _placed(text, crew), work / folder.name
    layout = FileLayout.for_blocks(-(-(placed[-1].end - 1) // BLOCK_TOKENS))  # a line end is last
    crew.from_first(partial(write_words, text, draft))

    def write(numbers: Sequence[int]) -> list[Record]:
        blocks = sum(len(layout.blocks_of(number)) for number in numbers)
        tasks = [partial(_write_file, placed, layout, number, draft) for number in numbers]
        processes = min(blocks // _BLOCKS_PER_PROCESS, crew.cores - 1, _MOST_PROCESSES)
        with Progress("writing", blocks * BLOCK_TOKENS, "tokens") as progress:
            return run_tasks(tasks, progress.advance, _THREADS, processes, MINDRECORD_MODULE)

    def publish() -> None:
        write_description(text, draft, written, settings)
        with writing.publishing(folder) as place:
            draft.rename(place)

    written = crew.divided(range(layout.files), write)
    crew.from_first(publish)


def _placed(text: ScannedText, crew: Crew) -> list[_Placed]:
    def measure(segments: Sequence[Segment]) -> list[tuple[int, bool, bool]]:
        with Progress("numbering", sum(s.length for s in segments), "tokens") as progress:
            tasks = [partial(_measured, text, segment) for segment in segments]
            return run_tasks(tasks, progress.advance, crew.cores)

    placed, end, after_word = [], 0, False
    measures = crew.divided(text.segments, measure)
    for segment, (length, starts_with_end, ends_with_word) in zip(
        text.segments, measures, strict=True
    ):
        start, end = end, end + length - (starts_with_end and not after_word)
        placed.append(_Placed(segment, start, end, after_word))
        after_word = ends_with_word if length else after_word
    return placed


def _measured(text: ScannedText, segment: Segment, advance: Advance) -> tuple[int, bool, bool]:
    """Stores the segment's numbering. Returns how many ids it makes if it follows a kept word,
    whether the first of those ends a line, and whether the last is a word."""
    numbering = text.final_ids(segment)
    _numbering_file(segment).write_bytes(numbering.data)
    length, first, last = 0, 0, NO_WORD
    for ids in renumbered_ids([segment], lambda _: numbering, after_word=True):
        length, first, last = length + len(ids), first if length else ids[0], ids[-1]
    advance(segment.length)
    return length, bool(first == NO_WORD), bool(last != NO_WORD)


def _numbering_file(segment: Segment) -> Path:
    return segment.path.with_suffix(f".{segment.offset}.numbering")


def _write_file(
    placed: Sequence[_Placed], layout: FileLayout, number: int, draft: Path, advance: Advance
) -> Record:
    numbers = layout.blocks_of(number)
    earlier = min(numbers.start, 1)  # the block before the first gives that one its halo
    stream = _stream_from(placed, (numbers.start - earlier) * BLOCK_TOKENS)
    blocks = islice(cut_blocks(stream, BLOCK_TOKENS, HALO_TOKENS), earlier, earlier + len(numbers))
    task = partial(write_block_file, draft, number, blocks, len(numbers), advance)
    record, is_new = finished_or_done(draft.with_suffix(f".{number}.done"), draft, task)
    advance(0 if is_new else len(numbers) * BLOCK_TOKENS)
    return record


def _stream_from(placed: Sequence[_Placed], start: int) -> Iterator[Ids]:
    def stored_numbering(segment: Segment) -> Ids:
        return np.fromfile(_numbering_file(segment), np.int32)

    first, *later = (own for own in placed if own.end > start)
    segments, unwanted = (own.segment for own in (first, *later)), start - first.start
    for ids in renumbered_ids(segments, stored_numbering, first.after_word):
        yield ids[unwanted:]
        unwanted = max(unwanted - len(ids), 0)
