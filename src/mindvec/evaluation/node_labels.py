"""Reads the labels of a graph's nodes, as people save them."""

from __future__ import annotations

from pathlib import Path

from mindvec.files import read_lines


def read_node_labels(path: Path) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for line in read_lines(path):
        if (fields := line.replace(",", " ").split()) and not line.startswith("#"):
            labels.setdefault(fields[0], []).extend(fields[1:])
    return labels
