"""Finds out the facts that a run's settings are resolved against."""

from __future__ import annotations

import math
import os
import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mindvec.backends.declared import backend_module
from mindvec.data.prepared import PreparedCorpus
from mindvec.data.sampling import adjacent_pairs, longest_line
from mindvec.distributed import slurm
from mindvec.distributed.environment import (
    local_rank,
    number_from,
    rank_and_size,
    ranks_on_this_machine,
)
from mindvec.distributed.ranks import Ranks
from mindvec.inputs.kinds import kind_of
from mindvec.inputs.text.input import TextInput
from mindvec.settings.config import Config
from mindvec.settings.config_file import Choice
from mindvec.settings.declarations import Settings
from mindvec.settings.facts import ENOUGH_PAIRS, CorpusFacts, Facts
from mindvec.settings.run_spec import RunSpec
from mindvec.settings.supports import Device, Supports
from mindvec.training.resolving import resolve_run

if TYPE_CHECKING:
    from mindvec.runs.resuming import Resumed


def first_facts(config: Config) -> Facts:
    """Returns the facts that are known before any input is read.

    Looking for devices imports MindSpore, so that is left for later, unless the settings name a
    device or several ranks.
    """
    facts = Facts(secrets.token_hex(4), usable_cores(), demo_corpus=demo_corpus(config))
    if config.run_distribute:
        size, local = rank_and_size()[1], ranks_on_this_machine()
        cores = slurm.cores_of_machine(facts.cores, local)
        facts = replace(facts, ranks=size, local_ranks=local, cores=cores)
    is_named = config.run_distribute or config.device_target in ("Ascend", "GPU")
    return with_devices(facts, config) if is_named else facts


def demo_corpus(config: Config) -> str | None:
    """Returns where the demo corpus goes, if no text was named and the default one is absent."""
    is_named = kind_of(config) is not TextInput or "train_data_dir" in config.model_fields_set
    if is_named or Path(config.train_data_dir).exists():
        return None
    return str(Path(config.output_dir, "demo.txt"))


def with_devices(facts: Facts, config: Config) -> Facts:
    return replace(facts, find_device=partial(_find_device, config))


def with_corpus(facts: Facts, settings: Settings, corpus: PreparedCorpus) -> Facts:
    counts = corpus.vocabulary.counts
    longest = longest_line(corpus) if settings.window_mode == "line" else None
    pairs = adjacent_pairs(corpus, ENOUGH_PAIRS)
    found = CorpusFacts(
        len(counts), corpus.block_count, longest_line=longest, counts=counts, adjacent_pairs=pairs
    )
    return replace(facts, corpus=found)


def resolve_on_ranks(
    config: Config, facts: Facts, ranks: Ranks, joined_as: RunSpec, resumed: Resumed | None
) -> RunSpec:
    """Rank 0 resolves the settings, and the other ranks take its choices.

    Ranks keep the device and the engine of the spec with which they joined the job.
    """
    pinned: Sequence[str] = ("device_target", "engine") if ranks.size > 1 else ()
    decided = resumed.choices() if resumed else {}
    decided |= {n: choice for n, choice in joined_as.choices.items() if n in pinned}
    run_id = (resumed and resumed.run_id) or facts.run_id
    first = ranks.on_first(
        lambda: resolve_run(config, replace(facts, run_id=run_id, decided=decided))
    )
    run_id, told = ranks.from_first(first and (first.run_id, first.choices))
    facts = replace(
        facts, run_id=run_id, decided={n: Choice(*choice) for n, choice in told.items()}
    )
    return ranks.together(lambda: first or resolve_run(config, facts))


def usable_cores(limit_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Counts the cores that this process may run on, or fewer under a container's CPU limit."""
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = map(int, limit_file.read_text().split())
    except (OSError, ValueError):  # no such file, or "max"
        return cores
    return min(cores, math.ceil(quota / period))


def _find_device(config: Config, backend: Supports, target: str) -> Device:
    def pick_id(count: int) -> int:
        if not config.run_distribute:
            return config.device_id
        return number_from("DEVICE_ID", config.device_id or local_rank() % count)

    device: Device = backend_module(backend.name, "check").find_device(target, pick_id)
    return device
