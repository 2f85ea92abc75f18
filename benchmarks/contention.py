"""How often simulated threads write a row that another thread has just written. Needs numpy.

The windows are the real sampler's. In each turn every thread trains one panel of skip-gram.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from bare_run import BareRun
from scoring import DICT, ensure_corpus, print_table

from mindvec.kernels.layout import NO_WORD, Ids, Samples
from mindvec.kernels.sampler import draw_samples

PANEL_WINDOWS, PLACES, NEGATIVE_WEIGHT = 24, 4, 1.5
CACHED_ROWS = (1 << 20) // (128 * 2)  # of 128 int16 values
BAND_STARTS = [0, 10, 100, 1000, 10_000]
MOST_TURNS = 1000


def panels(samples: Samples, windows: np.ndarray, words: int) -> Iterator[Ids]:
    """Yields the rows that each panel of one thread writes. Output rows follow the input rows."""
    group = PLACES * PANEL_WINDOWS
    places = windows[: len(windows) // group * group].reshape(PLACES, -1, PANEL_WINDOWS)
    for taken in places.swapaxes(0, 1).reshape(-1, group)[: MOST_TURNS // PLACES]:
        targets = (samples.contexts[taken] != NO_WORD).sum(axis=1)
        for panel in taken[np.argsort(targets, kind="stable")].reshape(-1, PANEL_WINDOWS):
            contexts = samples.contexts[panel][samples.contexts[panel] != NO_WORD]
            count = round(len(contexts) / PANEL_WINDOWS * BareRun.NEGATIVES / NEGATIVE_WEIGHT)
            outputs = np.append(contexts, samples.negatives[panel].ravel()[:count])
            yield np.unique(np.append(samples.centers[panel], words + outputs))


def turns_in_cache(own: list[Ids]) -> int:
    """Returns the number of turns in which a thread fills its cache, which then forgets a row."""
    seen: set[int] = set()
    for turn, rows in enumerate(own, 1):
        seen.update(rows.tolist())
        if len(seen) >= CACHED_ROWS:
            return turn
    return len(own)


def shared_writes(samples: Samples, words: int, threads: int) -> tuple[np.ndarray, ...]:
    """Returns each write's row, and whether it meets another thread's in its turn or in a cache.

    Only the thread that wrote a row last can still hold that row.
    """
    parts = np.array_split(np.arange(len(samples.centers)), threads)
    trained = [list(panels(samples, windows, words)) for windows in parts]
    in_order = [rows for turn in zip(*trained, strict=False) for rows in turn]
    if not in_order:
        raise SystemExit(f"The corpus is too small for {threads} threads")
    rows = np.concatenate(in_order)
    times = np.repeat(np.arange(len(in_order)), list(map(len, in_order)))
    order = np.argsort(rows, kind="stable")
    rows, (turns, writers) = rows[order], np.divmod(times[order], threads)
    follows_other = (rows[1:] == rows[:-1]) & (writers[1:] != writers[:-1])
    memory = np.array(list(map(turns_in_cache, trained)))
    together = follows_other & (np.diff(turns) == 0)
    in_turn = np.append(together, False) | np.append(False, together)
    in_cache = np.append(False, follows_other & (np.diff(turns) <= memory[writers[:-1]]))
    return rows, in_turn, in_cache


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--corpus", type=Path, default=DICT)
    arguments.add_argument("--threads", type=int, nargs="+", default=[2, 16, 64])
    flags = arguments.parse_args()
    run = BareRun(ensure_corpus(flags.corpus))
    samples, words = draw_samples(run.sampling(1), run.blocks, 0), len(run.vocabulary)
    starts = [start for start in BAND_STARTS if start < words]
    bands = {
        f"{table}, ranks {first + 1:,} to {end:,}": (offset + first, offset + end)
        for table, offset in (("Input", 0), ("Output", words))
        for first, end in zip(starts, [*starts[1:], words], strict=True)
    } | {"All": (0, 2 * words)}
    cells: dict[str, list[str]] = {name: [] for name in bands}
    for threads in flags.threads:
        rows, *is_shared = shared_writes(samples, words, threads)
        for name, (first, end) in bands.items():
            band = (first <= rows) & (rows < end)
            cells[name] = cells[name] or [f"{band.mean():.1%}"]
            cells[name] += [f"{kind[band].mean():.1%}" for kind in is_shared]
    kinds = "in the same turn", "in another's cache"
    headings = [f"{threads} threads: {kind}" for threads in flags.threads for kind in kinds]
    print_table(["Rows", "Share of writes", *headings], [[n, *row] for n, row in cells.items()])


if __name__ == "__main__":
    main()
