"""Rows for the objectives' tests, which also run on real ranks."""

import mindspore as ms
import numpy as np

from mindvec.backends.reference.losses import Rows

DIFFERENTIATED = (0, 1, 3)


def random_rows(seed):
    """Eight samples, of which two are padding and three are partly filled."""
    generator = np.random.default_rng(seed)
    real = np.arange(3) < generator.permutation([3, 1, 2, 3, 2, 3, 0, 0])[:, None]
    inputs, targets, others = (generator.normal(size=s) for s in [(8, 4), (8, 3, 4), (16, 4)])
    return Rows(inputs, targets, np.float64(real), others)


def cell_results(cell, rows, places=DIFFERENTIATED):
    """[terms, 2], and the gradients of the terms' sum."""

    def summed(*arrays):
        terms = cell(*arrays)
        return sum([term[0] for term in terms]), terms

    tensors = [ms.Tensor(array, ms.float32) for array in rows]
    gradients, (terms,) = ms.jit(ms.grad(summed, places, has_aux=True))(*tensors)
    return np.array([[t.item() for t in term] for term in terms]), [g.asnumpy() for g in gradients]


def numeric_gradients(terms_of, arrays, places=DIFFERENTIATED, nudge=1e-6):
    def summed(place, index, shift):
        moved = [array.copy() for array in arrays]
        moved[place][index] += shift
        return terms_of(Rows(*moved) if isinstance(arrays, Rows) else moved)[:, 0].sum()

    return [
        np.reshape(
            [summed(p, i, nudge) - summed(p, i, -nudge) for i in np.ndindex(arrays[p].shape)],
            arrays[p].shape,
        )
        / (2 * nudge)
        for p in places
    ]
