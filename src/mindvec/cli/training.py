"""The commands that need MindSpore: train, launch, prepare and check."""

from __future__ import annotations

import json
import tempfile
from argparse import Namespace
from pathlib import Path

from mindvec import api
from mindvec.backends.declared import BACKENDS
from mindvec.backends.findings import Finding
from mindvec.cli.settings import config_from, given_settings
from mindvec.config import Config
from mindvec.corpus.sources import open_source
from mindvec.distributed.environment import rank_and_size
from mindvec.errors import MindvecError
from mindvec.kernels.layout import padded_columns
from mindvec.progress import shown
from mindvec.runs.run_folder import RunFolder
from mindvec.spec.facts import Facts
from mindvec.spec.resolve import resolve
from mindvec.training.facts import first_facts, with_devices


def train(arguments: Namespace) -> None:
    config = config_from(arguments)
    api.run(config)
    if not config.run_distribute or rank_and_size()[0] == 0:
        print(shown(RunFolder(config).vectors))


def launch(arguments: Namespace) -> None:
    from mindvec.distributed import job, launcher

    if arguments.rank_table_file and "device_target" not in arguments:
        arguments.device_target = "Ascend"
    config, planned = config_from(arguments), job.plan_job(arguments.rank_table_file)
    resolve(
        config.replace(run_distribute=True), Facts(), BACKENDS
    )  # refuses bad settings once, and early
    folder = RunFolder(config)
    if "train_data_dir" in config.model_fields_set:
        open_source(config.train_data_dir, config.encoding, folder.folders)
    settings = given_settings(arguments) | {"run_distribute": True, "config": arguments.config}
    flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    launcher.launch(planned, flags, folder.root / "logs")
    if planned.node_rank == 0:
        print(shown(folder.vectors))


def prepare(arguments: Namespace) -> None:
    print(shown(api.prepare(config_from(arguments))))


def check(arguments: Namespace) -> None:
    from mindvec.backends.cuda.check import check_gpu
    from mindvec.backends.devices import start_device
    from mindvec.backends.graph.check import check_loss, check_steps

    config = config_from(arguments)
    spec = resolve(config, with_devices(first_facts(config), config), BACKENDS)
    # The CPU kernel is the test suite's to check, so on the CPU this checks the graph engine.
    engine = "graph" if spec.backend == "cpu" else spec.engine
    config = config.replace(device_target=spec.device_target, engine=engine)
    start_device(resolve(config, first_facts(config), BACKENDS))
    if spec.backend == "cuda":
        findings = list(check_gpu(spec.device_id, padded_columns(spec.emb_size)))
    else:
        findings = list(check_steps(spec.device_target))
        findings += [check_loss(spec)] if "loss" in arguments else []
    findings.append(Finding("a short run's count of pairs", _short_run_error(config)))
    for finding in findings:
        verdict = "ok" if finding.passed else f"WRONG (above {finding.tolerance:g})"
        print(
            f"{config.device_target}: {finding.what}: relative error {finding.error:.1e}: {verdict}"
        )
    if not all(finding.passed for finding in findings):
        raise MindvecError("a result is wrong. Do not train on this device")


def _short_run_error(config: Config) -> float:
    """Goes through the whole loop, with data sinking on a device. A window of 1 fixes the pairs."""
    line = [str(number % 50) for number in range(5001)]
    with tempfile.TemporaryDirectory() as folder:
        api.train([line], config, output_dir=folder, window_size=1, sample=0, train_epoch=2)
        epochs = json.loads(Path(folder, "metrics.json").read_text())["epochs"]
    return float(max(abs(epoch["pairs"] / 10_000 - 1) for epoch in epochs))
