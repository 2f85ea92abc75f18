"""The commands that need MindSpore: train, launch, prepare and check."""

from __future__ import annotations

import json
import tempfile
from argparse import Namespace
from pathlib import Path

from mindvec import api
from mindvec.backends.findings import Finding
from mindvec.cli.settings import config_from, given_settings
from mindvec.config import Config
from mindvec.corpus.sources import open_source
from mindvec.distributed.environment import rank_and_size
from mindvec.errors import MindvecError
from mindvec.kernels.layout import padded_columns
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.resolve import resolve


def train(arguments: Namespace) -> None:
    config = config_from(arguments)
    api.run(config)
    if not config.run_distribute or rank_and_size()[0] == 0:
        print(RunFolder(config).vectors)


def launch(arguments: Namespace) -> None:
    from mindvec.distributed import job, launcher

    if arguments.rank_table_file and "device_target" not in arguments:
        arguments.device_target = "Ascend"
    config, planned = config_from(arguments), job.plan_job(arguments.rank_table_file)
    resolve(config.replace(run_distribute=config.train_data_dir == "-"))
    folder = RunFolder(config)
    if "train_data_dir" in config.model_fields_set:
        open_source(config.train_data_dir, config.encoding, folder.folders)
    settings = given_settings(arguments) | {"run_distribute": True, "config": arguments.config}
    flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    launcher.launch(planned, flags, folder.root / "logs")
    if planned.node_rank == 0:
        print(folder.vectors)


def prepare(arguments: Namespace) -> None:
    print(api.prepare(config_from(arguments)))


def check(arguments: Namespace) -> None:
    config = config_from(arguments)
    from mindvec.backends import devices
    from mindvec.backends.cuda.check import check_gpu
    from mindvec.backends.graph import check as device_check

    config = devices.choose_device(resolve(config))
    if config.device_target == "CPU":  # whose fused kernel is the test suite's to check
        config = config.replace(engine="graph")
    devices.start_device(config)
    if config.engine == "fused":
        findings = list(check_gpu(config.device_id, padded_columns(config.emb_size)))
    else:
        findings = list(device_check.check_steps(config.device_target))
        findings += [device_check.check_loss(config)] if "loss" in arguments else []
    findings.append(Finding("a short run's count of pairs", _short_run_error(config)))
    for finding in findings:
        verdict = "ok" if finding.passed else f"WRONG (above {finding.tolerance:g})"
        print(
            f"{config.device_target}: {finding.what}: relative error {finding.error:.1e}: {verdict}"
        )
    if not all(finding.passed for finding in findings):
        raise MindvecError("a result is wrong. Do not train on this device")


def _short_run_error(config: Config) -> float:
    """Goes through the whole loop, with data sinking on a card. A window of 1 fixes the pairs."""
    line = [str(number % 50) for number in range(5001)]
    with tempfile.TemporaryDirectory() as folder:
        api.train([line], config, output_dir=folder, window_size=1, sample=0, train_epoch=2)
        epochs = json.loads(Path(folder, "metrics.json").read_text())["epochs"]
    return float(max(abs(epoch["pairs"] / 10_000 - 1) for epoch in epochs))
