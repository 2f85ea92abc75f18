"""The first stage of preparing: each piece of the text is read and counted into its segments."""

from __future__ import annotations

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mindvec.inputs.crew import Crew
from mindvec.inputs.finished_work import Record, finished_or_done
from mindvec.inputs.segments import Segment, SegmentWriter
from mindvec.inputs.source import SAMPLE_LENGTH, Divisible, Piece, Source
from mindvec.inputs.workers import Advance, run_tasks
from mindvec.progress import Progress, notice

_MOST_CHUNKS_AHEAD = 48
_LONG_TEXT_BYTES = 1 << 24


class CountedText(NamedTuple):
    segments: list[Segment]
    tokens: int
    fingerprint: str
    sample: str  # of the first tokens


class _Whole:
    """A source that cannot be divided, as its own only piece. It shows its own progress."""

    size, findings = 0, None

    def __init__(self, source: Source) -> None:
        self.fingerprint, self._chunks = source.fingerprint, source.chunks

    def state(self) -> None:
        return None

    def read(self, on_bytes: Advance) -> Iterator[bytes]:
        return self._chunks()


def pieces_of(source: Source) -> Sequence[Piece]:
    return source.pieces() if isinstance(source, Divisible) else [_Whole(source)]


def joint_fingerprint(of_pieces: Sequence[str]) -> str:
    joined = " ".join(of_pieces)
    return hashlib.sha256(joined.encode()).hexdigest() if of_pieces[1:] else joined


def count_text(
    source: Source, folder: Path, crew: Crew, meanwhile: Callable[[], object]
) -> CountedText:
    """Counts the pieces that `folder` does not hold yet.

    If the text is long, `meanwhile` is called while other threads or processes count.
    """
    pieces = crew.peers.together(lambda: pieces_of(source))

    def count(numbers: Sequence[int]) -> list[tuple[Record, bool]]:
        tasks = [partial(_counted, pieces[number], number, folder) for number in numbers]
        size = sum(pieces[number].size for number in numbers)
        if isinstance(pieces[0], _Whole):
            return [tasks[0](lambda amount: None, meanwhile)]
        with Progress("reading", size or None, "bytes") as progress:
            if len(pieces) == 1 or crew.cores == 1:
                during = meanwhile if crew.cores > 1 else lambda: None
                return [task(progress.advance, during) for task in tasks]
            processes, module = min(crew.cores - 1, len(tasks)), type(pieces[0]).__module__
            return run_tasks(tasks, progress.advance, 1, processes, module, meanwhile)

    records, are_new = zip(*crew.divided(range(len(pieces)), count), strict=True)
    if finished := are_new.count(False):
        notice(f"An earlier preparation had read {finished:,} of the text's {len(pieces):,} pieces")
    if isinstance(source, Divisible):
        source.conclude([record["findings"] for record in records])
    return CountedText(
        [Segment(folder / name, *s) for r in records for name in r["crc32"] for s in r["segments"]],
        sum(record["tokens"] for record in records),
        joint_fingerprint([record["fingerprint"] for record in records]),
        records[0]["sample"],
    )


def _counted(
    piece: Piece,
    number: int,
    folder: Path,
    advance: Advance,
    meanwhile: Callable[[], object] = lambda: None,
) -> tuple[Record, bool]:
    """Returns the piece's record, and whether the piece had to be read for it."""
    state = piece.state()
    path = folder / f"{number}-{(state or '')[:16]}.segments"

    def count() -> Record:
        digest, sample = hashlib.sha256(), bytearray()
        fingerprint = piece.fingerprint()

        def chunks() -> Iterator[bytes]:
            for chunk in piece.read(advance):
                if not fingerprint:
                    digest.update(chunk)
                if number == 0:
                    sample.extend(chunk[: SAMPLE_LENGTH - len(sample)])
                yield chunk

        with path.open("wb") as file:
            _add_all(chunks(), writer := SegmentWriter(file), meanwhile)
            writer.end_segment()
        return {
            "crc32": {path.name: writer.checksum},
            "segments": writer.segments,
            "tokens": writer.tokens,
            "fingerprint": fingerprint or digest.hexdigest(),
            "sample": sample.decode(errors="ignore"),
            "findings": piece.findings,
        }

    if not state:
        return count(), True
    record, is_new = finished_or_done(path.with_suffix(".done"), folder, count)
    advance(0 if is_new else piece.size)
    return record, is_new


def _add_all(
    chunks: Iterable[bytes], writer: SegmentWriter, meanwhile: Callable[[], object]
) -> None:
    """Counts chunks while later ones are read. Calls `meanwhile` once a long text is read whole."""
    size = 0
    counting: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for chunk in chunks:
            counting.append(pool.submit(writer.add, chunk))
            size += len(chunk)
            while counting and (counting[0].done() or len(counting) > _MOST_CHUNKS_AHEAD):
                counting.popleft().result()
        if size >= _LONG_TEXT_BYTES:
            meanwhile()
        for counted in counting:
            counted.result()
