"""The commands that need MindSpore: train, launch and prepare."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from mindvec.cli.mindspore_log import show_warnings_of_device
from mindvec.cli.settings import config_from, given_settings
from mindvec.distributed.environment import adopt_slurm, rank_and_size
from mindvec.inputs.text.input import open_text
from mindvec.io.writing import make_folder
from mindvec.progress import open_rank_log, shown
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.facts import Facts
from mindvec.training.job import run
from mindvec.training.preparing import prepare as prepare_input
from mindvec.training.resolving import resolve_run


def train(arguments: Namespace) -> None:
    config = config_from(arguments)
    show_warnings_of_device(config)
    if config.run_distribute and os.environ.get("MS_ROLE") != "MS_SCHED":
        _keep_log(RunFolder(config).logs)
    run(config)
    is_launched = "MINDVEC_REPORTS" in os.environ  # `launch` prints the path itself
    if not config.run_distribute or (rank_and_size()[0] == 0 and not is_launched):
        print(shown(RunFolder(config).vectors))


def _keep_log(logs: Path) -> None:
    adopt_slurm()
    rank = rank_and_size()[0]
    make_folder(logs)
    open_rank_log(logs / f"rank_{rank}.log", is_shown=rank == 0)


def launch(arguments: Namespace) -> None:
    from mindvec.distributed import job, launcher

    if arguments.rank_table_file and "device_target" not in arguments:
        arguments.device_target = "Ascend"
    config, planned = config_from(arguments), job.plan_job(arguments.rank_table_file)
    show_warnings_of_device(config)
    draft = resolve_run(config.replace(run_distribute=True), Facts())  # refuses bad settings early
    folder = RunFolder(config)
    if "train_data_dir" in config.model_fields_set:
        open_text(draft, config.train_data_dir, folder.folders)
    settings = given_settings(arguments) | {"run_distribute": True, "config": arguments.config}
    flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    launcher.launch(planned, flags, folder.logs)
    if planned.node_rank == 0:
        print(shown(folder.vectors))


def prepare(arguments: Namespace) -> None:
    print(shown(prepare_input(config_from(arguments))))
