"""Reads the edges of a text file."""

from __future__ import annotations

import contextlib
import io
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from mindvec.corpus.delimited import declared_separator, is_numbered_header, report_title
from mindvec.corpus.id_keys import float_id_hint, id_key
from mindvec.errors import InputError
from mindvec.graphs.edge_list import EdgeList
from mindvec.graphs.file_layout import (
    COMMENT_MARKS,
    Layout,
    NumberedLine,
    infer_layout,
    rows_below_header,
)
from mindvec.graphs.hints import hint_for_rows
from mindvec.graphs.plain_lines import split_plain_lines
from mindvec.graphs.weights import BadEdge, as_float32, checked_weight
from mindvec.kernels.counter import TokenCounter
from mindvec.kernels.layout import NO_WORD
from mindvec.progress import notice

_SAMPLE_LINES = 100
_BLANK = re.compile(r"[\s,;|]*")
_DECIMAL = re.compile(r"-?\d+([.,])\d+(?:[eE][-+]?\d+)?")
_MAY_START_ID = re.compile(r"\s*[#%]+[^\s#%]")  # `#tag`, unlike `# a remark`
_OTHER_FORMAT = re.compile(
    r"\s*(<\?xml|<graphml|<gexf|\*vertices|graph\s*\[$|\{\s*\"|[{\[]$)", re.I
)


def read_text_edges(text_chunks: Iterable[str], name: str) -> EdgeList:
    chunks = _whole_lines(text_chunks)
    top, sample = _read_top(chunks)
    if not sample:
        return EdgeList(name)
    is_whole_file = len(top) < _SAMPLE_LINES
    if _OTHER_FORMAT.match(sample[0][1]):
        raise InputError(
            f"{name} is not an edge list: it starts with {sample[0][1][:40]!r}. Write one edge on "
            "each line, as NetworkX's write_edgelist does"
        )
    if top[0][1].startswith("%%MatrixMarket") and len(sample) > 1:
        top.remove(sample.pop(0))  # the matrix's size
    if declared_separator(sample[0][1]) and len(sample) > 1:
        top.remove(sample.pop(0))
    layout = infer_layout(sample)
    names = [cell.lower() for cell in layout.cells(layout.header[1])] if layout.header else []
    if names in (["source", "weight"], ["target", "weight"]):
        raise InputError(f"{name} has only the columns {names}, but an edge needs two nodes")
    hint = hint_for_rows(layout, rows_below_header(layout, sample), is_whole_file)
    reader = _Reader(name, layout, hint)
    reader.add_lines(line for line in top if line not in layout.titles)
    number = top[-1][0] + 1
    for text in chunks:
        reader.add_text(number, text)
        number += text.count("\n")
    return reader.finish()


def _whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yields chunks that end with a line feed. The first lines are yielded one at a time."""
    unfinished: list[str] = []
    lines_left = _SAMPLE_LINES
    for chunk in chunks:
        if end := chunk.rfind("\n") + 1:
            text, unfinished = io.StringIO("".join([*unfinished, chunk[:end]])), []
            for line in itertools.islice(text, lines_left):
                lines_left -= 1
                yield line
            if rest := text.read():
                yield rest
        unfinished.append(chunk[end:])
    if last := "".join(unfinished):
        yield last + "\n"


def _read_top(chunks: Iterator[str]) -> tuple[list[NumberedLine], list[NumberedLine]]:
    """Returns the file's first lines, and those among them from which to infer the layout."""
    top: list[NumberedLine] = []
    sample: list[NumberedLine] = []
    for text in chunks:
        lines = list(enumerate(text.split("\n")[:-1], len(top) + 1))
        top += lines
        sample += [(n, line) for n, line in lines if not _is_blank_or_comment(line)]
        if sample and len(top) >= _SAMPLE_LINES:
            break
    sample = sample or [(n, line) for n, line in top if _MAY_START_ID.match(line)]
    return top, sample[:_SAMPLE_LINES]


def _is_blank_or_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS) or bool(_BLANK.fullmatch(line))


class _Reader:
    """Collects edges. `finish` decides on lines that may be edges, comments or a header."""

    def __init__(self, name: str, layout: Layout, hint: str | None) -> None:
        self._hint = hint
        self._layout, self._edges, self._counter = layout, EdgeList(name), TokenCounter()
        self._header = layout.cells(layout.header[1]) if layout.header else None
        self._decimal_marks: set[str] = set()
        self._commented_edges: list[NumberedLine] = []
        # The counter splits at whitespace, so an id that holds some is counted as NUL and a number.
        self._stand_ins: dict[str, str] = {}

    def add_text(self, first_number: int, text: str) -> None:
        header = self._layout.header
        repeats_header = header is not None and f"{header[1]}\n" in text
        is_by_line = repeats_header or "," in self._decimal_marks
        if not is_by_line and (plain := split_plain_lines(text, self._layout)):
            columns = self._layout.columns
            self._add(*plain, is_reversed=columns.target < columns.source)
        else:
            self.add_lines(enumerate(text.split("\n")[:-1], first_number))

    def add_lines(self, lines: Iterable[NumberedLine], are_edges: bool = False) -> None:
        ids: list[str] = []
        weights: list[float] = []
        for number, line in lines:
            if not are_edges and line.lstrip().startswith(COMMENT_MARKS):
                self._keep_if_edge(number, line)
                continue
            try:
                cells = self._layout.cells(line)
                if cells and (are_edges or cells != self._header):
                    source, target, weight = self._edge(cells)
                    ids += source, target
                    weights.append(weight)
            except BadEdge as error:
                advice = ". If the line is no edge, start it with #" if number == 1 else ""
                advice = f". {self._hint}" if self._hint else advice
                raise InputError(f"{self._edges.name}, line {number}: {error}{advice}") from None
        if len((text := " ".join(ids)).split()) > len(ids):
            text = " ".join(map(self._token, ids))
        self._add(text.encode(), None if self._layout.columns.weight is None else np.array(weights))

    def finish(self) -> EdgeList:
        self._settle_comments()
        self._settle_header()
        ids = {token: text for text, token in self._stand_ins.items()}
        self._edges.nodes = [ids.get(token, token) for token in self._tokens()]
        for hint in filter(None, [self._hint, float_id_hint(self._edges.nodes)]):
            notice(f"Warning: {self._edges.name}: {hint}")
        return self._edges

    def _edge(self, cells: list[str]) -> tuple[str, str, float]:
        columns = self._layout.columns
        if len(cells) != columns.count:
            last = max(columns.source, columns.target, columns.weight or 0)
            if not last < len(cells) < columns.count:
                raise BadEdge(self._wrong_count(cells))
        source, target = cells[columns.source], cells[columns.target]
        if not source or not target:
            raise BadEdge("a node id is empty")
        if columns.weight is None:
            return source, target, 1.0
        return source, target, self._weight(cells[columns.weight])

    def _weight(self, cell: str) -> float:
        """Between semicolons a comma can be the decimal mark, and a point then groups digits."""
        if self._layout.delimiter != ";" or not (number := _DECIMAL.fullmatch(cell)):
            return checked_weight(cell)
        self._decimal_marks.add(number[1])
        if len(self._decimal_marks) > 1:
            raise BadEdge(f"the weight {cell!r} is ambiguous, as the weights use both `.` and `,`")
        return checked_weight(cell.replace(",", "."))

    def _wrong_count(self, cells: list[str]) -> str:
        found = f"it has {len(cells)} field(s), {str(cells)[:100]}"
        if self._header:
            return f"{found}, but the header has {len(self._header)}"
        if len(cells) > 3:
            return (
                f"{found}, but an edge is a source, a target and perhaps a weight. Quote ids that "
                "hold the delimiter, or name the columns in a header"
            )
        weighted = self._layout.columns.weight is not None
        expected = "a source, a target and a weight" if weighted else "a source and a target"
        return f"{found}, but this file's edges are {expected}"

    def _token(self, text: str) -> str:
        if id_key(text) == text:
            return text
        return self._stand_ins.setdefault(text, f"\0{len(self._stand_ins)}")

    def _tokens(self) -> list[str]:
        return self._counter.spellings(np.arange(len(self._counter.counts()), dtype=np.int32))

    def _add(
        self, ids: bytes, weights: NDArray[np.float64] | None, is_reversed: bool = False
    ) -> None:
        pairs = self._counter.add(ids).reshape(-1, 2)
        self._edges.pairs.append((pairs[:, ::-1] if is_reversed else pairs).copy())
        if weights is not None:
            self._edges.weights.append(as_float32(weights))

    def _keep_if_edge(self, number: int, line: str) -> None:
        if _MAY_START_ID.match(line) and (number, line) != self._layout.header:
            with contextlib.suppress(BadEdge):
                self._edge(self._layout.cells(line))
                self._commented_edges.append((number, line))

    def _settle_comments(self) -> None:
        """`#a b` is an edge if other ids start with `#` too, or if the file has no other edges."""
        if not (lines := self._commented_edges):
            return
        marks = {text[0] for text in [*self._tokens(), *self._stand_ins]} or set(COMMENT_MARKS)
        edges = [(number, line) for number, line in lines if line.lstrip()[0] in marks]
        comments = [(number, line) for number, line in lines if line.lstrip()[0] not in marks]
        self.add_lines(edges, are_edges=True)
        for found, verdict in (
            (edges, "start with # or % are taken as edges, since other node ids start that way"),
            (comments, "look like edges are skipped as comments (quote an id to keep it)"),
        ):
            if found:
                notice(
                    f"{self._edges.name}: {len(found):,} line(s) that {verdict}, such as line "
                    f"{found[0][0]}: {found[0][1][:80]!r}"
                )

    def _settle_header(self) -> None:
        """A first line such as `from to` is an edge after all if another edge has either node."""
        name, layout = self._edges.name, self._layout
        for number, line in layout.titles:
            report_title(name, number, line)
        if not layout.header or not self._header:
            return
        tokens = [self._stand_ins.get(cell) or cell for cell in self._header if cell]
        is_node = self._counter.find(tokens) != NO_WORD
        is_certain = len(self._header) > 2 or "source" in map(str.lower, self._header)
        may_be_edge = is_numbered_header(self._header) or not is_certain
        if is_node.any() and may_be_edge and not layout.titles:
            self.add_lines([layout.header], are_edges=True)
            notice(f"{name}, line {layout.header[0]}: taken as an edge, since it names a node")
        else:
            described = layout.columns.described(self._header)
            notice(f"{name}, line {layout.header[0]}: taken as a header, for {described}")
