"""Opens an input and writes it as MindRecord, for a job or for `mindvec prepare`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from mindvec.data.block_files import VOCABULARY
from mindvec.data.held_out_events import hold_out_events
from mindvec.data.prepared import PreparedCorpus, prepared_in
from mindvec.inputs.base import Input, Preparation
from mindvec.inputs.crew import Crew
from mindvec.inputs.kinds import kind_of
from mindvec.inputs.text.demo import write_demo
from mindvec.inputs.text.small_corpora import subsampling_warning
from mindvec.progress import notice
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.config import Config
from mindvec.settings.facts import Facts
from mindvec.settings.memory import require_room
from mindvec.settings.run_spec import RunSpec
from mindvec.text.phrases import Phrases
from mindvec.training.beginning import Job
from mindvec.training.facts import (
    demo_corpus,
    usable_cores,
    with_corpus,
)
from mindvec.training.resolving import resolve_run


def prepare(config: Config) -> Path:
    """Only prepares the corpus. Returns the folder of the blocks, or of the stored samples."""
    facts = Facts(cores=usable_cores(), demo_corpus=demo_corpus(config))
    source = open_input(resolve_run(config, facts), None, facts)
    facts = source.with_own_facts(facts)
    settings = resolve_run(config, facts)
    data = source.prepare(Preparation(settings))
    if config.samples:  # they must be drawn with the values that a run chooses for this corpus
        settings = resolve_run(config, with_corpus(facts, settings, data))
    sample_is_set = config.samples or "sample" in config.given  # or else a run chooses it
    if sample_is_set and (warning := subsampling_warning(data.vocabulary.counts, settings.sample)):
        notice(f"Warning: {warning}")
    if not config.samples:
        return data.folder
    from mindvec.data.samples import store_samples

    to_train = hold_out_events(data).rest if settings.recommender else data
    return store_samples(settings, to_train).folder


def open_input(spec: RunSpec, given: Any, facts: Facts) -> Input:
    if facts.demo_corpus:
        write_demo(Path(facts.demo_corpus))
    return kind_of(spec)(spec, given, RunFolder(spec))


def prepare_corpus(
    job: Job, source: Input, facts: Facts, phrases: Phrases | None, pre_trained_words: int
) -> PreparedCorpus:
    """Writes the input as MindRecord, unless the model would not fit."""
    spec = resolve_run(job.config, facts)
    check_size = partial(require_room, spec, pre_trained_words=pre_trained_words)
    preparation = Preparation(spec, check_size, phrases, data_of_run=partial(_data_of_run, job))
    if not source.divides_preparing:
        return job.ranks.together(lambda: source.prepare(preparation))
    crew = Crew(spec.threads, job.ranks, spec.local_ranks)
    return source.prepare(preparation._replace(crew=crew))


def _data_of_run(job: Job) -> Path | None:
    """Finds the prepared data that the run in the job's folder was trained on."""
    if not job.folder.vocabulary.is_file():
        return None
    words = job.folder.vocabulary.read_bytes()  # any pre-trained words follow those of the data
    found = prepared_in(job.folder.records)
    found = [folder for folder in found if words.startswith((folder / VOCABULARY).read_bytes())]
    if len(found) > 1:  # the same words in another order
        from mindvec.runs.resuming import newest_undamaged

        resumed = newest_undamaged(job.folder.checkpoints_to_resume())
        identity = resumed.checkpoint.corpus_identity if resumed else ""
        found = [folder for folder in found if PreparedCorpus(folder).has_identity(identity)]
    return found[0] if found else None
