"""What a run starts from: nothing, earlier vectors, or its own checkpoint."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mindvec import files
from mindvec.backends.blueprint import Blueprint
from mindvec.config import Config
from mindvec.corpus.subwords import choose_subwords
from mindvec.corpus.vocabulary import Vocabulary
from mindvec.data.plan import Place
from mindvec.data.prepared import PreparedCorpus
from mindvec.distributed.ranks import Ranks
from mindvec.finetune.adapting import begin_from
from mindvec.finetune.earlier_vectors import Earlier
from mindvec.model.origin import Origin
from mindvec.runs.history import History
from mindvec.runs.resuming import find_start
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.memory import require_room


class Start(NamedTuple):
    """What rank 0 finds to start from. With no arrays the tables start at random."""

    vocabulary: Vocabulary
    arrays: dict[str, NDArray[Any]]
    origin: Origin | None = None
    history: History | None = None
    place: Place | None = None


def open_run(
    config: Config,
    corpus: PreparedCorpus,
    folder: RunFolder,
    ranks: Ranks,
    earlier: dict[str, Earlier],
) -> tuple[Blueprint, Start]:
    """Also writes the run's first files. `earlier` is emptied, to save memory."""
    blueprint = ranks.together(lambda: _own_blueprint(config, corpus, earlier.pop("teacher", None)))
    start = ranks.together(
        lambda: (
            _open_folder(config, blueprint, folder, earlier.pop("pre_trained", None))
            if ranks.is_first
            else Start(corpus.vocabulary, {})
        )
    )
    start = _from_first(start, config, ranks)
    return replace(blueprint, vocabulary=start.vocabulary, origin=start.origin), start


def _own_blueprint(config: Config, corpus: PreparedCorpus, teacher: Earlier | None) -> Blueprint:
    """What every rank works out for itself."""
    vocabulary = corpus.vocabulary
    plain = Blueprint(corpus, vocabulary)
    if teacher:
        return replace(
            plain, teacher=teacher.as_teacher(vocabulary), teacher_identity=teacher.identity
        )
    if not config.subwords:
        return plain
    hashes, pieces = choose_subwords(vocabulary.words, vocabulary.counts, config.max_subwords)
    require_room(config, len(vocabulary), len(hashes))
    return replace(plain, hashes=hashes, pieces=pieces)


def _from_first(start: Start, config: Config, ranks: Ranks) -> Start:
    """Rank 0's start, but for its arrays."""
    if ranks.size == 1:
        return start
    if told := ranks.from_first(
        start.place and [asdict(start.history or History()), asdict(start.place)]
    ):
        start = start._replace(history=History.from_dict(told[0]), place=Place(**told[1]))
    if not config.pre_trained:
        return start
    vocabulary = Vocabulary.from_tsv(ranks.from_first(start.vocabulary.tsv))
    shapes = (len(vocabulary), config.emb_size), (len(vocabulary),), (config.emb_size,)
    own = vars(start.origin).values() if start.origin else map(np.zeros, shapes)
    vectors, known, offset = map(ranks.array_from_first, own)
    return start._replace(vocabulary=vocabulary, origin=Origin(vectors, known.astype("u1"), offset))


def _open_folder(
    config: Config, blueprint: Blueprint, folder: RunFolder, earlier: Earlier | None
) -> Start:
    corpus = blueprint.corpus
    start = Start(corpus.vocabulary, {})
    if found := find_start(config, blueprint, folder) if config.resume else None:
        origin = Origin.from_arrays(found.arrays)
        start = Start(found.vocabulary, found.arrays, origin, found.history, found.place)
    else:
        if earlier:
            vocabulary, origin, tables = begin_from(earlier, config, corpus)
            start = Start(vocabulary, dict(tables), origin)
        folder.set_aside_earlier_run()
    # In full, so that the run folder leads to its moved parts from anywhere.
    places = {name: getattr(config, name) for name in ("ckpt_dir", "w2v_emb_save_dir")}
    moved = {name: Path(place).absolute() for name, place in places.items() if place}
    saved = config.replace(resume=False, run_distribute=False, **moved)
    files.write_text(folder.config, saved.to_yaml())
    files.write_text(folder.vocabulary, start.vocabulary.tsv)
    if corpus.phrases:
        files.write_text(folder.phrases, corpus.phrases.tsv)
    return start
