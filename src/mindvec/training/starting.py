"""What a run starts from: nothing, pre-trained vectors, or its own checkpoint."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec.backends.blueprint import Blueprint
from mindvec.data.plan import Place
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.training_pairs import TrainingPairs
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.io.checksum_files import write_checked_text
from mindvec.model.origin import Origin
from mindvec.progress import notice
from mindvec.runs.history import History
from mindvec.runs.resuming import Resumed
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.memory import require_room
from mindvec.settings.run_spec import RunSpec, training_settings
from mindvec.text.subwords import choose_subwords
from mindvec.text.vocabulary import Vocabulary
from mindvec.training.finetune.adapting import begin_from
from mindvec.training.finetune.pre_trained import Earlier


class Start(NamedTuple):
    """What rank 0 finds to start from. With no arrays the tables start at random."""

    vocabulary: Vocabulary
    arrays: dict[str, NDArray[Any]]
    history: History
    origin: Origin | None = None
    place: Place | None = None


def open_run(
    spec: RunSpec,
    corpus: PreparedCorpus,
    ranks: Ranks,
    earlier: dict[str, Earlier],
    resumed: Resumed | None,
) -> tuple[Blueprint, Start]:
    """Returns the model's blueprint and starting point, and writes the run's first files.

    `earlier` is emptied, to save memory.
    """
    _require_agreement(spec, corpus, ranks, earlier.get("teacher"))
    blueprint = ranks.together(lambda: own_blueprint(spec, corpus, earlier.pop("teacher", None)))
    start = ranks.on_first(
        lambda: _open_folder(spec, blueprint, earlier.pop("pre_trained", None), resumed)
    )
    start = _from_first(start or Start(corpus.vocabulary, {}, History()), spec, ranks)
    return replace(blueprint, vocabulary=start.vocabulary, origin=start.origin), start


def _require_agreement(
    spec: RunSpec, corpus: PreparedCorpus, ranks: Ranks, teacher: Earlier | None
) -> None:
    loop_settings = (
        *("save_checkpoint_steps", "checkpoints_every_epoch", "dataset_sink_mode"),
        *("device_target", "fixed_point"),
    )
    facts = training_settings(spec) | {name: getattr(spec, name) for name in loop_settings}
    facts["whether eval_data_dir is set"] = bool(spec.eval_data_dir)
    facts["their teacher's vectors"] = teacher and teacher.identity
    text = f"{len(corpus.vocabulary):,} words, {corpus.tokens_read:,} tokens, {corpus.identity}"
    ranks.require_equal({"their vocabulary or text": text} | facts)


def own_blueprint(spec: RunSpec, corpus: PreparedCorpus, teacher: Earlier | None) -> Blueprint:
    """Returns the part of the blueprint that every rank works out for itself."""
    vocabulary = corpus.vocabulary
    plain = Blueprint(corpus, vocabulary, pairs=TrainingPairs(corpus) if spec.pairs else None)
    if teacher:
        return replace(
            plain, teacher=teacher.as_teacher(vocabulary), teacher_identity=teacher.identity
        )
    if not spec.subwords:
        return plain
    hashes, subwords = choose_subwords(
        vocabulary.words, vocabulary.counts, spec.max_subwords, spec.ngram_lengths
    )
    if not len(hashes):
        raise InputError(
            f"no word of the text is long enough for min_ngram {spec.min_ngram}. Lower min_ngram"
        )
    require_room(spec, len(vocabulary), len(hashes))
    return replace(plain, hashes=hashes, subwords=subwords)


def _from_first(start: Start, spec: RunSpec, ranks: Ranks) -> Start:
    """Gives every rank the start of rank 0, except for its arrays."""
    if ranks.size == 1:
        return start
    if told := ranks.from_first(start.place and [asdict(start.history), asdict(start.place)]):
        start = start._replace(history=History.from_dict(told[0]), place=Place(**told[1]))
    if not spec.pre_trained:
        return start
    vocabulary = Vocabulary.from_tsv(ranks.from_first(start.vocabulary.tsv))
    arrays = start.origin.as_arrays() if start.origin else {}
    forms = ranks.from_first({name: (own.shape, own.dtype.name) for name, own in arrays.items()})
    for name, (shape, dtype) in forms.items():
        values = ranks.array_from_first(arrays.get(name, np.zeros(shape, dtype)))
        arrays[name] = values.astype(dtype, copy=False)
    return start._replace(vocabulary=vocabulary, origin=Origin.from_arrays(arrays))


def _open_folder(
    spec: RunSpec, blueprint: Blueprint, pre_trained: Earlier | None, resumed: Resumed | None
) -> Start:
    corpus, folder = blueprint.corpus, RunFolder(spec)
    start = Start(corpus.vocabulary, {}, History())
    if resumed:
        resumed.require_same_run(spec, corpus, blueprint.teacher_identity)
        notice(f"Resuming from {resumed.path}")
        saved = resumed.checkpoint
        origin = Origin.from_arrays(saved.arrays)
        start = Start(saved.vocabulary, saved.arrays, saved.history, origin, saved.place)
    elif pre_trained:
        vocabulary, origin, tables = begin_from(pre_trained, spec, blueprint)
        start = Start(vocabulary, dict(tables), History(), origin)
    folder.take_over(spec, resumes=bool(resumed))
    write_checked_text(folder.vocabulary, start.vocabulary.tsv)
    if corpus.phrases:
        write_checked_text(folder.phrases, corpus.phrases.tsv)
    return start
