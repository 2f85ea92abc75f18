"""What training would see of a corpus, a graph or an event log."""

import tempfile
from pathlib import Path

import numpy as np

from mindvec import Config
from mindvec.inputs.events.event_log import EventLog
from mindvec.inputs.graph import reading as graph_reading
from mindvec.inputs.scan import ScannedText
from mindvec.inputs.text.sources import open_source
from mindvec.io.tables.part import Reading


def read_graph(edges, directed=False, **settings):
    return graph_reading.read_graph(edges, Config(directed=directed, **settings))


def edges_of(graph):
    """Checks the graph's form, and returns {(source, target): weight}."""
    assert len(graph.nodes) == len(set(graph.nodes))
    assert (graph.starts.dtype, graph.neighbours.dtype) == (np.int64, np.int32)
    assert graph.starts[0] == 0
    pairs = list(zip(np.arange(len(graph)).repeat(graph.degrees), graph.neighbours, strict=True))
    assert pairs == sorted(set(pairs))
    if graph.weights is not None:
        assert graph.weights.dtype == np.float32
        assert 0 < graph.weights.min() < graph.weights.max()
    weights = [1] * len(pairs) if graph.weights is None else graph.weights.tolist()
    names = [(graph.nodes[source], graph.nodes[target]) for source, target in pairs]
    return dict(zip(names, weights, strict=True))


def open_log(events, *fields, spill_folder=None, **settings):
    named = dict(zip(["user_field", "item_field", "time_field"], fields, strict=False))
    return EventLog(events, Config(**named, **settings), spill_folder)


def vocabulary_of(corpus, min_count=1, limits=None):
    with tempfile.TemporaryDirectory() as folder:
        return ScannedText(open_source(corpus), min_count, Path(folder), limits).vocabulary


def lines_of(
    corpus, min_count=1, limits=None, tokenizer="whitespace", text_field=None, results=(), **reading
):
    source = open_source(corpus, Reading(**reading), results, tokenizer, text_field)
    with tempfile.TemporaryDirectory() as folder:
        text = ScannedText(source, min_count, Path(folder), limits)
        words = [*text.vocabulary.words, "\n"]
        stream = " ".join(words[i] for i in np.concatenate(list(text.ids())))
    return [line.split() for line in stream.split("\n")[:-1]]
