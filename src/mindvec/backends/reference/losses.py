"""The graph back end's other losses in numpy. Each returns [terms, 2]: a sum and a count."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from mindvec.backends.reference.skipgram import Reals, negative_sampling


class Rows(NamedTuple):
    inputs: Reals  # [windows, columns]
    targets: Reals  # [windows, slots, columns]
    real: Reals  # [windows, slots] of 0 or 1
    others: Reals  # [windows * negatives, columns], or for softmax the output table


def shared_negatives(rows: Rows, smoothing: float, height: int) -> Reals:
    negatives = rows.others.reshape(len(rows.inputs), -1, rows.others.shape[1])
    total = 0.0
    for window, slot in np.argwhere(rows.real):
        center, first = rows.inputs[window], window // height * height
        shared = negatives[first : first + height][rows.real[first : first + height].any(axis=1)]
        total += negative_sampling(rows.targets[window, slot] @ center, np.ones(1), smoothing)[0][0]
        total += negative_sampling(shared @ center, -np.ones(1), smoothing)[0].sum() / len(shared)
    return np.array([[total, rows.real.sum()]])


def hinge(
    rows: Rows, margin: float, negatives_of: Rows | None = None, allowed: Reals | None = None
) -> Reals:
    """`allowed` marks the negatives that count for each window, by default all."""
    source = negatives_of or rows
    is_drawn = source.real.any(axis=1).repeat(len(source.others) // len(source.inputs))
    total = count = 0.0
    for window, slot in np.argwhere(rows.real):
        center = _unit(rows.inputs[window])
        negatives = _unit(source.others[is_drawn & (allowed is None or allowed[window] > 0)])
        positive = _unit(rows.targets[window, slot]) @ center
        total += np.maximum(0, margin + negatives @ center - positive).sum()
        count += len(negatives)
    return np.array([[total, count]])


def global_hinge(rows: Rows, margin: float, other_ranks: Sequence[Rows]) -> Reals:
    ranks = [rows, *other_ranks]
    local_centers = np.sum([hinge(rows, margin, rank) for rank in ranks], axis=0)
    local_negatives = np.sum([hinge(rank, margin, rows) for rank in ranks], axis=0)
    return np.concatenate([local_centers, local_negatives])


def softmax(rows: Rows, smoothing: float, allowed: Reals | None = None) -> Reals:
    total = 0.0
    for window, slot in np.argwhere(rows.real):
        others = rows.others if allowed is None else rows.others[allowed[window] > 0]
        logits = others @ rows.inputs[window]
        logs = log_softmax(logits)
        log_target = rows.targets[window, slot] @ rows.inputs[window] + logs[0] - logits[0]
        total -= (1 - smoothing) * log_target + smoothing * logs.mean()
    return np.array([[total, rows.real.sum()]])


def hierarchical_softmax(rows: Rows) -> Reals:
    """Takes an input for each slot, the nodes of each window's path, and their signs."""
    inputs, total = rows.inputs.reshape(*rows.real.shape, -1), 0.0
    for window, slot in np.argwhere(rows.real):
        scores, signs = rows.targets[window] @ inputs[window, slot], rows.others[window]
        total += negative_sampling(scores, signs)[0][signs != 0].sum()
    return np.array([[total, rows.real.sum()]])


def distillation(student: Reals, teacher: Reals, real: Reals, temperature: float) -> Reals:
    total = count = 0.0
    for learnt, taught, counted in zip(_unit(student), teacher, real > 0, strict=True):
        if counted.sum() > 1:
            wanted, found = (
                log_softmax(r[1:][counted] @ r[0] / temperature) for r in (taught, learnt)
            )
            total, count = total + np.exp(wanted) @ (wanted - found), count + 1
    return np.array([[total, count]])


def _unit(rows: Reals) -> Reals:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True))
