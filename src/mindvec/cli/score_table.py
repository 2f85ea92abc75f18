"""The table that `mindvec eval` prints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mindvec.progress import notice, shown

Result = dict[str, Any]

_BASELINES = {
    "recall": "most frequent words",
    "cross_entropy": "unigram baseline",
    "nodes": "most frequent labels",
    "links": "common neighbours",
}
_GAPS = {
    "unknown_words": "have no vector",
    "restricted_words": "are left out by --restrict_vocab, although they have a vector",
}


def print_table(groups: list[list[Result]]) -> None:
    """Prints the results. A group holds one test set's result for each set of vectors."""
    rows = [("file", "kind", "score", "95% interval", "covered")]
    rows += [row for group in groups for row in _rows(group)]
    width = max(len(shown(row[0])) for row in rows)
    kinds = max(10, *(len(row[1]) for row in rows))
    for name, kind, score, interval, covered in rows:
        line = f"{shown(name):{width}}  {kind:{kinds}}  {score:>7}  {interval:>16}  {covered:>15}"
        print(line.rstrip(), flush=True)
    for result in (result for group in groups for result in group):
        for key, reason in _GAPS.items():
            if gap := result.get(key):
                vectors = f" in {result['vectors']}" if "vectors" in result else ""
                notice(
                    f"{result['file']}: {gap['count']:,} word(s) {reason}{vectors}, such as "
                    f"{', '.join(map(repr, gap['examples']))}"
                )


def _rows(group: list[Result]) -> Iterator[tuple[str, str, str, str, str]]:
    """Yields the table rows of one test set. Sections are left out of a comparison."""
    first = group[0]
    kind = f"{first['kind']}@{first['k']}" if "k" in first else first["kind"]
    details = [first[key] for key in ("metric", "scorer") if key in first]
    kind += f" ({', '.join(details)})" if details else ""
    yield first["file"], kind, *(_cells(first) if len(group) == 1 else ("", "", ""))
    for result in group:
        if len(group) > 1:
            yield f"  {result['vectors']}", "", *_cells(result)
        else:
            yield from ((f"  {s['section']}", "", *_cells(s)) for s in result.get("sections", []))
        if result.get("perplexity"):
            yield "  perplexity", "", f"{result['perplexity']:.5g}", "", ""
        if "baseline" in result:
            baseline = _BASELINES.get(result["kind"], "random vectors")
            yield f"{'  ' * min(len(group), 2)}{baseline}", "", *_cells(result["baseline"])
        for name, scores in result.get("baselines", {}).items():
            yield f"{'  ' * min(len(group), 2)}{name}", "", *_cells(scores)


def _cells(result: Result) -> tuple[str, str, str]:
    score = "none" if result["score"] is None else f"{result['score']:.4f}"
    interval = "{:.3f} to {:.3f}".format(*result["interval"]) if result["interval"] else ""
    return score, interval, f"{result['covered']} of {result['total']}"
