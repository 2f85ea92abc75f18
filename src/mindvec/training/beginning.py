"""The beginning of a job: its first facts and settings, and its ranks."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from mindvec.distributed.environment import adopt_slurm
from mindvec.distributed.ranks import Ranks
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.config import Config
from mindvec.settings.facts import Facts
from mindvec.settings.run_spec import RunSpec
from mindvec.training.facts import (
    first_facts,
)
from mindvec.training.resolving import resolve_run
from mindvec.training.scalars import require_tensorboard


class Job(NamedTuple):
    """What is known before any input has been read."""

    config: Config
    facts: Facts
    draft: RunSpec  # the settings, resolved against these first facts
    ranks: Ranks
    folder: RunFolder
    started: float  # by time.perf_counter


def begin_job(config: Config) -> Job:
    """Refuses impossible settings, and connects the ranks before any of them writes a file."""
    started = time.perf_counter()
    if config.run_distribute and os.environ.get("MS_ROLE") == "MS_SCHED":
        from mindvec.distributed.cluster import serve_as_scheduler

        serve_as_scheduler()
    if config.run_distribute:
        adopt_slurm()
    if config.tensorboard:
        require_tensorboard()
    facts = first_facts(config)
    draft, ranks = resolve_run(config, facts), Ranks()
    if draft.run_distribute:
        from mindvec.backends.devices import start_device
        from mindvec.distributed.cluster import join_job

        start_device(draft)
        ranks = join_job(draft)
    return Job(config, facts, draft, ranks, RunFolder(draft), started)
