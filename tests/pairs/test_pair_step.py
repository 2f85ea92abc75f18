"""The batches of pairs, and the step that takes them, against numpy."""

from collections import Counter

import mindspore as ms
import numpy as np
import pytest
from planted import translated_pairs

from mindvec import Config, WordVectors
from mindvec.backends.graph_mode import pair_step
from mindvec.backends.graph_mode.pair_backend import Backend
from mindvec.backends.reference import losses
from mindvec.data import pair_batches
from mindvec.data.pair_stream import PairStream
from mindvec.data.prepared import prepare_ids
from mindvec.data.training_pairs import TrainingPairs
from mindvec.distributed.ranks import Ranks
from mindvec.inputs.pairs.reading import read_pairs
from mindvec.settings.facts import Facts
from mindvec.text.numbered_texts import NumberedTexts
from mindvec.text.subwords import compose
from mindvec.text.word_choice import WordLimits
from mindvec.training.resolving import resolve_run
from mindvec.training.starting import own_blueprint
from mindvec.vectors.pooling import Pooling

# Two queries share an answer, and one query has two answers.
ROWS = [("cards cards lost", "block card"), ("stolen card", "block card")]
ROWS += [("stolen card", "call police"), ("pay by card", "fees apply"), ("x", "lost fees")]


def prepared(rows, folder, **fields):
    pairs, _ = read_pairs(rows, Config(**fields or {"query_field": "1"}))
    stream = PairStream(pairs, NumberedTexts.split(pairs.texts, "words"), 1, WordLimits())
    return prepare_ids(stream, folder / "blocks")


def spelled(pairs, texts):
    terms = pairs.terms
    own = (terms.ids[terms.starts[at] : terms.starts[at + 1]] for at in texts)
    return [" ".join(sorted(terms.words[word] for word in ids)) for ids in own]


def test_each_text_of_a_label_draws_another_and_none_is_its_negative(tmp_path):
    rows = [(f"{label} {n}", label) for n in range(4) for label in "ab"]
    rows += [("c 0", "c"), ("c 1", "c"), ("c 1", "a")]
    pairs = TrainingPairs(prepared(rows, tmp_path, text_field="1", label_field="2"))
    labels = {" ".join(sorted(t.split())): {b for a, b in rows if a == t} for t, _ in rows}
    partners = Counter()
    for epoch in range(40):
        order = pairs.of_epoch(1, epoch)
        queries, answers = (spelled(pairs, own) for own in order)
        assert sorted(queries) == sorted(labels)
        expected = [[bool(labels[q] & labels[a]) for a in answers] for q in queries]
        assert pairs.are_related(*order).tolist() == expected
        assert np.diagonal(expected).all()
        partners.update(zip(queries, answers, strict=True))
    assert len(partners) == 5 * 4 + 4 * 3 + 1


def test_a_batch_that_outgrows_the_trials_still_fits_and_keeps_every_pair(tmp_path, monkeypatch):
    long = ("long", " ".join(f"w{n}" for n in range(50_000)))
    pairs = TrainingPairs(prepared([*translated_pairs(400), long], tmp_path))
    monkeypatch.setattr(pair_batches, "_TRIAL_BATCHES", 1)
    batches = pair_batches.PairBatches(pairs, np.ones(len(pairs.terms.words), "f4"), None, 8)
    order, generator = pairs.of_epoch(0, 0), np.random.default_rng(0)
    built = [batches.build(order[:, at : at + 8], generator) for at in range(0, len(pairs), 8)]
    assert len({tuple(column.shape for column in batch) for batch in built}) == 1
    assert len(built[0][1]) < 100
    assert sum(batch[-1].sum() for batch in built) == len(pairs)


@pytest.mark.parametrize(
    "settings",
    [{"label_smoothing": 0.2}, {"loss": "hinge", "subwords": False}, {"loss": "global_hinge"}],
    ids=str,
)
def test_a_step_descends_the_loss_of_texts_as_they_are_pooled_later(
    settings, tmp_path, monkeypatch
):
    ms.set_context(mode=ms.GRAPH_MODE)
    monkeypatch.setattr(pair_batches, "_DROPOUT", 0)
    spec = resolve_run(Config(pairs="-", emb_size=3, margin=1, **settings), Facts())
    blueprint = own_blueprint(spec, prepared(ROWS, tmp_path), None)
    backend = Backend(spec, blueprint, Ranks())
    before = {name: table.copy() for name, table in backend.tables.snapshot().items()}
    assert "output_table" not in before

    allowed = 1 - np.eye(5)
    allowed[[0, 1, 1, 2, 2], [1, 0, 2, 0, 1]] = 0

    def loss_of(tables):
        rows = tables["input_table"]
        rows = compose(rows, tables["subword_table"], blueprint.subwords) if spec.subwords else rows
        pooling = Pooling(blueprint.pair_weights.pooling[:-1], 1)
        vectors = WordVectors(blueprint.vocabulary.words, rows, pooling=pooling)
        queries, answers = (
            np.float64(vectors.text_vectors(own)) for own in zip(*ROWS, strict=True)
        )
        batch = losses.Rows(
            pair_step.SHARPNESS * queries, answers[:, None], np.ones((5, 1)), answers
        )
        if spec.loss == "softmax":
            return losses.softmax(batch, spec.label_smoothing, allowed + np.eye(5))[0, 0]
        ((total, count),) = losses.hinge(batch, spec.margin, allowed=allowed)
        return 5 * total / count

    (batch,) = backend.batches(next(backend.plan.rounds()))
    backend.step(*map(ms.Tensor, (*batch, np.float32([0.1]))))
    terms = len(spec.term_weights)
    assert backend.take_tally().loss == pytest.approx(terms * loss_of(before), rel=1e-4)

    gain = 1 if spec.loss == "softmax" else pair_step.SHARPNESS
    for name, table in before.items():
        gradients = np.zeros(table.shape)
        for place in np.ndindex(table.shape):
            nudge = np.zeros_like(table)
            nudge[place] = 1e-3
            up, down = (loss_of(before | {name: table + sign * nudge}) for sign in (1, -1))
            gradients[place] = gain * (up - down) / 2e-3
        lengths = np.linalg.norm(gradients, axis=1, keepdims=True)
        expected = -0.1 * gradients / (1 + lengths / pair_step.LONGEST_GRADIENT)
        assert np.abs(expected).max() > 0.05
        np.testing.assert_allclose(backend.tables.snapshot()[name] - table, expected, atol=3e-3)
