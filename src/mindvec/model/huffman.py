"""The Huffman tree of hierarchical softmax. It follows from the counts, so it is never stored."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.kernels.layout import Floats, Ids

_NO_PARENT = -1


class HuffmanTree(NamedTuple):
    """Inner node n has row n of the output table. The root is 0, and the nodes' counts fall."""

    links: Ids  # for each word and then each inner node: 2 * its parent + its branch, or -1
    node_counts: NDArray[np.int64]  # [words - 1]: the summed counts of the words below each node

    @classmethod
    def from_counts(cls, counts: NDArray[np.int64]) -> HuffmanTree:
        """Joins the two rarest subtrees, over and over. Checkpoints depend on how ties fall."""
        words = len(counts)
        links, node_counts = np.full(2 * words - 1, _NO_PARENT, np.int32), np.zeros_like(counts[1:])
        subtrees, weights, nodes_left = np.arange(words)[::-1], counts[::-1], words - 1
        while nodes_left:
            order = np.argsort(weights, kind="stable")
            subtrees, weights = subtrees[order], weights[order]
            # No new subtree is rarer than the first of them, so all up to its count pair off now.
            taken = int(np.searchsorted(weights, weights[0] + weights[1], "right")) // 2 * 2
            links[subtrees[:taken]] = 2 * nodes_left - 1 - np.arange(taken)
            nodes = nodes_left - 1 - np.arange(taken // 2)
            node_counts[nodes] = weights[:taken:2] + weights[1:taken:2]
            subtrees = np.append(subtrees[taken:], words + nodes)
            weights = np.append(weights[taken:], node_counts[nodes])
            nodes_left -= len(nodes)
        return cls(links, node_counts)

    def paths(self) -> tuple[Ids, Floats]:
        """Returns each word's nodes, from its parent up to the root, and its signs at those nodes.

        Both are [words, depth]. A sign is 1 for branch 0, -1 for branch 1, and 0 past the root.
        """
        words = len(self.node_counts) + 1
        above = np.append(self.links[words:], np.int32(_NO_PARENT))  # index -1 stays at -1
        levels = [self.links[:words]]
        while (links := above[levels[-1] // 2]).max() != _NO_PARENT:
            levels.append(links)
        links = np.stack(levels, axis=1)
        signs = np.where(links == _NO_PARENT, 0, 1 - 2 * (links % 2)).astype(np.float32)
        # Padding repeats a word's parent, or every padded place would contend for one row.
        return np.maximum(np.where(signs, links, links[:, :1]) // 2, 0), signs
