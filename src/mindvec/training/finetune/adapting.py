"""The tables from which a run with `pre_trained` starts."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mindvec.backends.blueprint import Blueprint
from mindvec.backends.cpu import binding as cpu
from mindvec.data.plan import Plan
from mindvec.data.sampling import is_cpu_input_center, sampling_for
from mindvec.kernels.layout import Anchors, Floats, Method, padded_columns, zero_table
from mindvec.model.origin import LARGE_NORM, Origin
from mindvec.progress import Progress, notice
from mindvec.settings.losses import LOSSES
from mindvec.settings.run_spec import RunSpec
from mindvec.text.subwords import Hashes
from mindvec.text.vocabulary import Vocabulary
from mindvec.training.finetune.pre_trained import Earlier
from mindvec.training.finetune.subword_start import SubwordStart
from mindvec.vectors.unseen_words import SubwordRows

# Fitting the output table takes this many passes, or as many steps of 32 blocks if that is less.
_FIT_PASSES, _MOST_FIT_STEPS, _FIT_RATE = 3, 256, 0.05

_ROWS_FOR_OFFSET = 20_000


class Beginning(NamedTuple):
    vocabulary: Vocabulary
    origin: Origin
    tables: dict[str, Floats]


def begin_from(earlier: Earlier, spec: RunSpec, blueprint: Blueprint) -> Beginning:
    corpus = blueprint.corpus
    words, counts = corpus.vocabulary.words, corpus.vocabulary.counts
    matched = earlier.rows_of(corpus.vocabulary)
    absent = np.setdiff1d(np.arange(len(earlier.vectors)), matched)
    vocabulary = Vocabulary(
        words + [earlier.vectors.words[row] for row in absent], np.pad(counts, (0, len(absent)))
    )
    rows = np.concatenate([matched, absent])
    is_new = rows < 0
    vectors = earlier.vectors.matrix[rows]
    vectors[is_new] = 0
    is_new[: len(words)] |= ~vectors[: len(words)].any(axis=1)  # the earlier run never trained them
    if (norm := np.linalg.norm(vectors[~is_new][:_ROWS_FOR_OFFSET], axis=1).mean()) > LARGE_NORM:
        notice(
            f"Warning: the vectors of {earlier.path} have a mean norm of {norm:.3g}, which is too "
            "large to train well. Scale them down to a norm of 1 to 10 first"
        )
    offset = earlier.offset
    if offset is None:
        is_wanted = spec.center_vectors and not LOSSES[spec.loss].is_ranking
        offset = _spare_direction(vectors[~is_new][:_ROWS_FOR_OFFSET]) * is_wanted
    origin = Origin(vectors, (~is_new).astype(np.uint8), offset)

    inputs, noise = origin.start, origin.noise_of_new_words(spec.seed)
    if spec.pairs:  # a new word must match itself as strongly as any other
        noise = noise * (origin.lengths[is_new] / np.linalg.norm(noise, axis=1))[:, None]
        if pooling := earlier.vectors.pooling:
            origin = replace(origin, pooling=pooling.weights[rows] * ~is_new)
    inputs[is_new] += noise
    trained, ngrams = slice(len(words)), None
    if blueprint.hashes is not None and blueprint.subwords:
        carried = earlier.vectors.unseen.stored if earlier.vectors.unseen else None
        assert carried is None or isinstance(carried, SubwordRows), "reading leaves out buckets"
        origin = _with_untrained_subwords(origin, carried, blueprint.hashes)
        ngrams = SubwordStart(blueprint.hashes, blueprint.subwords, carried, spec.emb_size)
        inputs[is_new] += ngrams.guess_vectors(vectors[trained], ~is_new[trained])
    tables = {"input_table": inputs}
    if earlier.output_table is not None:
        tables["output_table"] = earlier.output_table[rows] * ~is_new[:, None]
    elif not spec.pairs:
        tables["output_table"] = _fitted_outputs(inputs, origin, spec, blueprint)
    if ngrams:
        inputs[trained], tables["subword_table"] = ngrams.tables(inputs[trained], offset)
    return Beginning(vocabulary, origin, tables)


def _with_untrained_subwords(
    origin: Origin, earlier: SubwordRows | None, trained: Hashes
) -> Origin:
    if not earlier:
        return origin
    rest = np.flatnonzero(~np.isin(earlier.hashes, trained))
    notice(
        f"Carried over {len(earlier.hashes):,} n-grams, "
        f"of which the text trains {len(earlier.hashes) - len(rest):,}"
    )
    if not len(rest):
        return origin
    hashes = earlier.hashes[rest].astype("<u8").view(np.uint8)
    rows = earlier.rows[rest] + (origin.offset - earlier.offset)
    return replace(origin, subword_hashes=hashes, subword_rows=rows.astype("f4", copy=False))


def _spare_direction(rows: Floats) -> Floats:
    """Returns an offset to add to all rows, along the direction in which they vary least.

    A score must reflect how common its output word is. With no bias in the model, that takes a
    direction which all input rows share, and centered vectors have lost theirs. The offset raises
    the squared length of the rows' mean to about half of their total variance.
    """
    mean = rows.mean(axis=0, dtype=float)
    variances, directions = np.linalg.eigh((rows - mean).T @ (rows - mean) / len(rows))
    missing = max(float(variances.sum() / 2 - mean @ mean), 0) ** 0.5
    return np.asarray(directions[:, 0] * np.copysign(missing, directions[:, 0] @ mean), np.float32)


def _fitted_outputs(inputs: Floats, origin: Origin, spec: RunSpec, blueprint: Blueprint) -> Floats:
    """Returns an output table that was trained against the frozen pre-trained rows.

    Starting from an output table of zeros would scatter those rows. The CPU kernel does this
    training, whatever the engine. The new words' rows of `inputs` are trained too.
    """
    corpus = blueprint.corpus
    words, size = len(corpus.vocabulary), spec.emb_size
    start, trained, fitted = (zero_table(words, padded_columns(size)) for _ in range(3))
    start[:, :size] = trained[:, :size] = inputs[:words]
    held = Anchors(start, np.where(origin.known[:words], np.inf, 0).astype(np.float32))
    method = Method(
        shares_negatives=True,
        is_cbow=spec.model == "cbow",
        is_lockstep=True,
        smoothing=spec.label_smoothing,
    )
    links = tree.links if (tree := blueprint.tree(spec)) else None
    from_center = is_cpu_input_center(spec, method.shares_negatives)
    sampling = sampling_for(spec, corpus.vocabulary, center_is_input=from_center)
    sampling = replace(sampling, seed=sampling.seed ^ 1)  # other draws than the run's own
    plan = Plan.with_round_size(corpus.block_count, _FIT_PASSES, 32, sampling.seed)
    steps = min(plan.round_count, _MOST_FIT_STEPS)
    with Progress("fitting the output table", steps, "steps") as progress:
        for step, round_ in zip(range(steps), plan.rounds(), strict=False):
            rates = [_FIT_RATE * (1 - at / steps) for at in (step, step + 1)]
            blocks = corpus.read_blocks(round_.blocks)
            arguments = sampling, blocks, round_.epoch, rates, spec.threads
            cpu.train(trained, fitted, *arguments, method=method, anchors=held, tree=links)
            progress.advance(1)
    inputs[:words] = trained[:, :size]
    return np.pad(fitted[:, :size], [(0, len(inputs) - words), (0, 0)])
