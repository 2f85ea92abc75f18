"""The commands that need MindSpore: train, launch and prepare."""

from __future__ import annotations

from argparse import Namespace

from mindvec.cli.mindspore_log import show_warnings_of_device
from mindvec.cli.settings import config_from, given_settings
from mindvec.distributed.environment import rank_and_size
from mindvec.inputs.text.sources import open_source
from mindvec.progress import shown
from mindvec.runs.run_folder import RunFolder
from mindvec.settings.facts import Facts
from mindvec.training.job import run
from mindvec.training.preparing import prepare as prepare_input
from mindvec.training.resolving import resolve_run


def train(arguments: Namespace) -> None:
    config = config_from(arguments)
    show_warnings_of_device(config)
    run(config)
    if not config.run_distribute or rank_and_size()[0] == 0:
        print(shown(RunFolder(config).vectors))


def launch(arguments: Namespace) -> None:
    from mindvec.distributed import job, launcher

    if arguments.rank_table_file and "device_target" not in arguments:
        arguments.device_target = "Ascend"
    config, planned = config_from(arguments), job.plan_job(arguments.rank_table_file)
    show_warnings_of_device(config)
    resolve_run(config.replace(run_distribute=True), Facts())  # refuses bad settings early
    folder = RunFolder(config)
    if "train_data_dir" in config.model_fields_set:
        open_source(config.train_data_dir, results=folder.folders)
    settings = given_settings(arguments) | {"run_distribute": True, "config": arguments.config}
    flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    launcher.launch(planned, flags, folder.root / "logs")
    if planned.node_rank == 0:
        print(shown(folder.vectors))


def prepare(arguments: Namespace) -> None:
    print(shown(prepare_input(config_from(arguments))))
