"""The start of a refresh: takes over a pre-trained run's counts, blends and users' histories."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.event_keys import TIME_BITS
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.distributed.ranks import Ranks
from mindvec.errors import InputError
from mindvec.inputs.base import Input
from mindvec.inputs.events.continuation import Continuation
from mindvec.inputs.events.event_log import EventLog
from mindvec.inputs.events.histories import Histories
from mindvec.inputs.events.input import EventInput
from mindvec.progress import notice
from mindvec.recommend.recommender import Recommender
from mindvec.recommend.storage import suits
from mindvec.runs.kept_events import Carried, KeptEvents
from mindvec.runs.run_folder import RunFolder
from mindvec.runs.training_data import kept_events_of, run_of
from mindvec.settings.run_ids import run_settings
from mindvec.settings.run_spec import RunSpec
from mindvec.training.finetune.pre_trained import Earlier
from mindvec.training.overlaps import counts_to_continue, recounted, require_all_counted, surplus
from mindvec.vectors.loading import recommender_of


class Refresh(NamedTuple):
    """Only rank 0 has these."""

    kept: KeptEvents = KeptEvents()
    continuation: Continuation | None = None

    def has_searched(self, run: Fingerprints) -> bool:
        """Tells whether the continued histories held all events of a run, where times are lacking.

        They have the events' order, and so tell a repeat from a copy better than fingerprints do.
        """
        histories, is_new, _ = self.kept
        if not histories or is_new is None or histories.has_times or not len(run.events):
            return False
        held = histories.keys().keys[~is_new]
        return bool(np.isin(run.events & ~TIME_BITS, held & ~TIME_BITS).all())

    def require_known_overlap(
        self, corpus: PreparedCorpus, runs: list[Fingerprints], is_exact: bool
    ) -> None:
        """`is_exact` is false if a sketch among the earlier `runs` shows an overlap."""
        if self.kept.carried and not self.continuation and not (runs and is_exact):
            require_all_counted(corpus.vocabulary, self.kept.carried, bool(runs))


def begin_refresh(
    spec: RunSpec, source: Input, pre_trained: Earlier | None, ranks: Ranks
) -> Refresh:
    """If the earlier run has histories, `source` becomes its new events in their sessions.

    Rank 0 has no `pre_trained` vectors if it resumes.
    """
    if not (spec.recommender and spec.pre_trained):
        return Refresh()
    refresh = ranks.on_first(lambda: _refresh(spec, source, pre_trained)) or Refresh()
    text = refresh.continuation.text().decode("latin-1") if refresh.continuation else None
    if (text := ranks.from_first(text)) is not None:
        assert isinstance(source, EventInput)
        source.train_on(text.encode("latin-1"), refresh.continuation)
    return refresh


def _refresh(spec: RunSpec, source: Input, pre_trained: Earlier | None) -> Refresh:
    if pre_trained:
        earlier, carried = _taken_over(pre_trained)
        if carried and isinstance(source, EventInput):
            carried = counts_to_continue(pre_trained.path, carried, earlier, source.log.as_arrays)
    else:
        folder = RunFolder(spec)
        run_id = run.record.run_id if (run := run_settings(folder.root)) else None
        histories, is_new, carried = KeptEvents.read(folder.training_data, run_id)
        earlier = histories.where(~is_new) if histories and is_new is not None else None
    if not (earlier and isinstance(source, EventInput)):
        return Refresh(KeptEvents(carried=carried))

    log = source.log.as_arrays
    idle, active = earlier.split_by(log)
    continued, is_new = active.continued_by(log)
    overlap = len(log.events) - np.count_nonzero(is_new)
    notice(
        f"Adding {np.count_nonzero(is_new):,} new events to the {len(earlier.events):,} of "
        f"{spec.pre_trained}" + f", which has the log's other {overlap:,} already" * bool(overlap)
    )
    marks = np.append(np.zeros(len(idle.events), bool), is_new)
    kept = KeptEvents(idle.followed_by(continued), marks, carried)
    return Refresh(kept, Continuation.of(continued, is_new))


def _taken_over(pre_trained: Earlier) -> tuple[Histories | None, Carried | None]:
    """Returns the histories and the recommender that go with the vectors, if there are any."""
    path, vectors = pre_trained.path, pre_trained.vectors
    folder, run_id = run_of(path)
    run = run_settings(folder) if folder else None
    if run and run_id not in (None, run.record.run_id):  # a later run has taken the folder
        folder = run = None
    recommender = vectors.recommender or (recommender_of(folder) if folder else None)
    kept = kept_events_of(path)
    if not recommender and kept.carried:
        raise InputError(
            f"{path} is a refresh that did not finish, so it has no recommender to build on. "
            "Finish it with --resume"
        )
    if not (
        isinstance(recommender, Recommender)
        and suits(recommender, vectors.words, vectors.dimensions, is_whole=True)
        and len(recommender.outputs) == len(vectors)
    ):
        notice(f"{path} has no recommender, so the counts of items begin with this data")
        return None, None
    carried = Carried(vectors.words, recommender)
    if kept.histories:
        return kept.histories, carried
    if run and run.events and Path(run.events).exists():  # a run of version 0.1 has no histories
        try:
            histories = EventLog(run.events, run, results=[folder] if folder else []).as_arrays
        except InputError:
            histories = None
        if histories and not surplus(histories, carried).any():  # the log is unchanged
            return histories, recounted(histories, carried)
    if not run or run.events:
        notice(f"{path} holds no users' histories, so they begin with this data")
    return None, carried
