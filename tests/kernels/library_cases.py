"""Calls of the CPU library, at the edges of its buffers, for test_sanitizers.py.

As a script, it runs every case and pickles the results into the file that its argument names.
Every array is allocated by numpy, since ASan guards the ends of those but not of a mapped table.
"""

import itertools
import pickle
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

from mindvec.backends.cpu import binding as cpu
from mindvec.data import batches, panels
from mindvec.data.blocks import cut_blocks
from mindvec.inputs.graph.edge_list import to_graph
from mindvec.inputs.graph.edge_objects import from_rows
from mindvec.inputs.graph.walks import Walks
from mindvec.kernels.counter import TokenCounter, renumbered
from mindvec.kernels.layout import NO_WORD, Anchors, Blocks, Method, WordSubwords
from mindvec.kernels.sampler import count_samples, draw_batches, draw_samples, pack_batches
from mindvec.kernels.sampling import Sampling
from mindvec.kernels.text_rows import parse_rows, print_rows
from mindvec.model.huffman import HuffmanTree
from mindvec.text.subwords import choose_subwords
from mindvec.text.words import WordSplitter

SUBWORDS, ONE = 30, 4096
SHARED = Method(shares_negatives=True)


def corpus(words, tokens, repeats=1, own=300, halo=8, **settings):
    """Returns the sampling and the blocks of a random text that has its first and last word."""
    generator = np.random.default_rng(tokens)
    ids = np.where(generator.random(tokens) < 0.05, NO_WORD, generator.integers(words, size=tokens))
    ids = ids.repeat(repeats)[:tokens].astype(np.int32)
    ids[0], ids[-1] = 0, words - 1
    rows = np.stack(list(cut_blocks([ids], own, halo)))
    options = {"sample": 0.01, "ns_exponent": 0.75, "seed": 1, "window": 5, "negatives": 5}
    sampling = Sampling.from_counts(np.arange(words, 0, -1), **options | settings)
    return sampling, Blocks(rows, np.arange(len(rows), dtype=np.int32), halo)


def allocated_apart(shape, rows):
    """Gives each array guarded ends of its own."""
    return [np.empty(shape + row, kind) for row, kind in rows]


@mock.patch.object(batches, "allocated", allocated_apart)
@mock.patch.object(panels, "allocated", allocated_apart)
def sampler():
    results = []
    subwords = WordSubwords(np.arange(0, 102, 2, np.int32), np.arange(100, dtype=np.int32) % 7)
    shapes = itertools.product((1, 5, 40), (1, 3, 10), [(1, 1, 0), (200, 7, 2), (2500, 2500, 50)])
    for window, slots, (tokens, own, halo) in shapes:
        sampling, blocks = corpus(50, tokens, 1, own, halo, window=window, slots=slots, negatives=1)
        samples, counts = draw_samples(sampling, blocks, 1), count_samples(sampling, blocks, 1, 3)
        rows = len(samples.centers) // 3 + 1
        panel_rows = (rows + 8 * len(counts)) // panels.PANEL_HEIGHT + 1
        drawn = partial(draw_batches, sampling, blocks, 1, counts, threads=3)
        for form, deal in [
            (batches.WindowBatches(rows, sampling.slots, 1), drawn),
            (panels.PanelBatches(panel_rows, 40, 1), partial(pack_batches, [samples])),
            (panels.PanelBatches(panel_rows, 40, 1, True, subwords, 100), drawn),
            (panels.PanelBatches(panel_rows, 40, 1, False, subwords, 1), drawn),
        ]:
            results += [array.tobytes() for batch in form.build(3, deal, 2) for array in batch]
        results += [array.tobytes() for array in samples]
    return results


def counter():
    """Has tokens of every length around the 8 and 12 bytes of a key, and makes the table grow."""
    counter = TokenCounter()
    texts = [b"", b"\n", b" \t", b"a\x01b\x00 c", "語 é\r\n".encode()]
    texts += [b"x" * size + end for size in range(1, 34) for end in (b"", b" ", b"\x01")]
    texts.append(b" ".join(b"word%d" % (n * n) for n in range(1500)) + b"\n\n")
    ids = np.concatenate([counter.add(text) for text in texts])
    every = np.arange(len(counter.counts()), dtype=np.int32)
    ranked = [counter.most_frequent(every, count).tolist() for count in (0, 9, len(every))]
    found = counter.find(["", "x", "x" * 33, "x" * 34, "unseen"])
    kept = renumbered(ids, np.where(every % 3, every, NO_WORD).astype(np.int32), True)
    empty = TokenCounter()
    nothing = empty.counts().tolist(), empty.spellings(every[:0]), empty.find(["a"]).tolist()
    return ids.tolist(), ranked, counter.spellings(every), found.tolist(), kept.tolist(), nothing


def row_parser():
    """Parses good and bad lines, each cut short at every byte."""
    lines = [b"a 1 -2.5e-3", b"new york +.5 7. \r", b"a  1 2", b"a 1 2 3", b"a nan 1e39", b" 1 2"]
    lines += [b"a 1e99999999999999999999 1e-99999999999", b"a 0." + b"9" * 25 + b" " + b"9" * 25]
    lines += [b"a \t 1 2", b"\n\na 1 2\nb 3 4"]
    texts = [line[:size] for line in lines for size in range(len(line) + 1)]
    results = []
    for text, end, dimensions in itertools.product(texts, (b"", b"\n"), (1, 2, 300)):
        keys, values, taken = parse_rows(text + end, dimensions, 5)
        results.append((keys, values.tobytes(), taken))
    return results


def train(
    method,
    threads=1,
    extra=None,
    words=200,
    tokens=400,
    columns=16,
    rate=0.02,
    has_tree=False,
    is_joint=False,
    **corpus_options,
):
    """Returns the tally, and the values of the three tables after one step."""
    generator = np.random.default_rng(0)
    sampling, blocks = corpus(words, tokens, **corpus_options)
    tables = [
        generator.normal(0, 0.1, (rows, 2 * columns if method.fixed_one else columns))
        for rows in (words, words, SUBWORDS)
    ]
    tables = [np.int16(t * ONE) if method.fixed_one else np.float32(t) for t in tables]
    inputs, outputs, subword_table = (table.view(np.float32) for table in tables)
    # The portable updates, so that the rounding noise is the same on every machine.
    options = {"method": method, "instruction_set": len(cpu.instruction_sets()) - 1}
    if is_joint:
        options["cbow_table"] = outputs.copy()
    if has_tree:
        options["tree"] = HuffmanTree.from_counts(10**9 // np.arange(1, words + 1) ** 3).links
    if extra == "subwords":
        starts = np.cumsum([0, *generator.integers(20, size=words)], dtype=np.int32)
        rows = generator.integers(SUBWORDS, size=starts[-1], dtype=np.int32)
        options |= {"subword_table": subword_table, "subwords": WordSubwords(starts, rows)}
    if extra == "anchors":
        strengths = np.resize(np.float32([0, 0.5, np.inf]), words)
        options["anchors"] = Anchors(inputs.copy(), strengths)
    tally = cpu.train(inputs, outputs, sampling, blocks, 1, (rate, rate / 2), threads, **options)
    return tally, np.concatenate(tables) / (method.fixed_one or 1)


def bad_token():
    """Returns the message of each kind of threads, when one of them meets an unknown id."""
    sampling, blocks = corpus(20, 700)
    blocks.tokens[-1, blocks.halo] = 20
    messages = []
    for method in (Method(), SHARED, SHARED._replace(is_lockstep=True)):
        tables = np.zeros((2, 20, 16), np.float32)
        try:
            cpu.train(*tables, sampling, blocks, 0, (0.1, 0.1), 3, method=method)
        except ValueError as error:
            messages.append(str(error))
    return messages


def row_printer():
    bits = np.random.default_rng(0).integers(0x7F800000, size=(3, 300), dtype=np.uint32)
    values = -np.append(bits.view(np.float32), np.float32([[1.2345679e-6], [0], [1e12]]), axis=1)
    return [
        bytes(print_rows(keys, values[:, -n:], " ")) for keys in (None, "abc") for n in (1, 301)
    ]


def word_splitter():
    split, texts = WordSplitter(), ["", "\n\n", "a\n", "\u023a'\xad", "a'\U0001d400", "e\u0301'"]
    return [split(text) for text in texts * 2]


def ngrams():
    words = ["", "a", "\U0001d400" * 30, *map(str, range(400))]  # enough for the table to grow
    hashes, subwords = choose_subwords(words, np.arange(len(words)), 900)
    return [array.tobytes() for array in (hashes, *subwords)]


def walker():
    edges = [(0, 1, 1), (1, 2, 3), (2, 0, 2), (2, 2, 1), (1, 3, 1), (0, 2, 1)]
    graphs = [
        to_graph(from_rows(e), directed)
        for e in (edges, [e[:2] for e in edges])
        for directed in (0, 1)
    ]
    return [
        np.concatenate(list(Walks(g, 5, 20, 1, q, threads=2).ids())).tobytes()
        for g in graphs
        for q in (1, 1e-5)
    ]


def training_cases():
    yield "own negatives", {"method": Method(), "columns": 48}
    yield "own negatives, repeats", {"method": Method(), "repeats": 9, "window": 12}
    yield "own negatives, most", {"method": Method(), "tokens": 20, "negatives": 255}
    yield "own negatives, racing", {"method": Method(), "threads": 3, "noise_parts": 2}
    yield "anchors", {"method": SHARED._replace(smoothing=0.1), "extra": "anchors"}
    yield "anchors, repeats", {"method": SHARED, "extra": "anchors", "tokens": 90, "repeats": 30}
    for name, options in {
        "wide rows": {"tokens": 50, "columns": 144, "extra": "anchors"},
        "two words": {"tokens": 50, "words": 2, "sample": 0},
        "subwords": {"tokens": 50, "extra": "subwords", "method": Method(is_cbow=True)},
        "racing": {"threads": 3, "own": 50, "tokens": 150},
        "lockstep": {"threads": 3, "own": 40, "tokens": 150, "method": Method(is_lockstep=True)},
    }.items():
        yield f"tree, {name}", {"method": Method(), "has_tree": True} | options
    joint = {"is_joint": True, "extra": "subwords", "threads": 3, "own": 100}
    yield "joint, lockstep", {"method": SHARED._replace(is_lockstep=True, fixed_one=ONE)} | joint
    yield (
        "joint, most words",
        {"method": SHARED, "words": 9000} | joint | {"threads": 1, "own": 400},
    )
    bands = SHARED._replace(fixed_one=ONE, has_bands=True)
    for name, options in {
        "one token": {"tokens": 1},
        "short blocks": {"tokens": 150, "own": 14, "halo": 2},
        "wide rows": {"tokens": 50, "columns": 144},
        "narrow windows": {"tokens": 100, "window": 1, "negatives": 1},
        "most outputs": {"tokens": 100, "window": 10},
        "lockstep": {"method": bands._replace(is_lockstep=True), "threads": 3, "own": 100},
    }.items():
        yield f"bands, {name}", {"method": bands, "words": 900} | options
    for one, is_cbow in itertools.product((0, ONE), (False, True)):
        method = SHARED._replace(fixed_one=one, is_cbow=is_cbow)
        lockstep = method._replace(is_lockstep=True)
        for name, options in {
            "one token": {"tokens": 1},
            "wide rows": {"tokens": 50, "columns": 144},
            "narrow windows": {"window": 1, "negatives": 1},
            "wide windows": {"tokens": 60, "window": 40},
            "most negatives": {"tokens": 26, "negatives": 255},
            "two words": {"tokens": 100, "words": 2, "sample": 0},
            "repeats": {"tokens": 100, "repeats": 4, "extra": "subwords"},
            "long repeats": {"tokens": 60, "repeats": 30, "extra": "subwords", "negatives": 23},
            "subwords": {"tokens": 150, "extra": "subwords"},
            "racing": {"threads": 3, "own": 100},
            "lockstep": {"method": lockstep, "threads": 3, "own": 100, "extra": "subwords"},
        }.items():
            prefix = f"{'int16' if one else 'float'}, {'cbow' if is_cbow else 'skip-gram'}"
            yield f"{prefix}, {name}", {"method": method} | options


EXACT = {
    case.__name__: case
    for case in (
        sampler,
        counter,
        row_parser,
        row_printer,
        word_splitter,
        ngrams,
        walker,
        bad_token,
    )
}
TRAINING = dict(training_cases())

if __name__ == "__main__":
    results = {name: case() for name, case in EXACT.items()}
    results |= {name: train(**options) for name, options in TRAINING.items()}
    results["mapped files"] = Path("/proc/self/maps").read_text()
    Path(sys.argv[1]).write_bytes(pickle.dumps(results))
