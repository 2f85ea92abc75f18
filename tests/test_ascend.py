"""What mindvec asks of MindSpore on Ascend, and what it tells the user, without an NPU."""

import importlib.metadata
import json
import os

import mindspore as ms
import pytest
from resolving import resolved_with_devices

from mindvec.backends import devices
from mindvec.backends.findings import FLOAT16_TOLERANCE, Finding
from mindvec.backends.graph import check as graph_check
from mindvec.cli import machine_report
from mindvec.errors import on_one_line

without_cann = pytest.mark.skipif("ASCEND_HOME_PATH" in os.environ, reason="CANN is installed")


@pytest.mark.parametrize(
    ("chip", "mode"),
    [("ascend910", "allow_fp32_to_fp16"), ("ascend910b", "must_keep_origin_dtype")],
)
def test_each_chip_gets_a_precision_that_it_has(monkeypatch, chip, mode):
    calls = []
    monkeypatch.setattr(graph_check, "device_count", lambda target: 8)
    monkeypatch.setattr(graph_check, "chip_name", lambda: chip)
    spec = resolved_with_devices(device_target="Ascend", device_id=3)
    monkeypatch.setattr(devices, "_set_device", devices._set_device.__wrapped__)
    monkeypatch.setattr(ms, "set_device", lambda *device: calls.append(device))
    monkeypatch.setattr(ms, "set_context", lambda **options: calls.append(options))
    monkeypatch.setattr(ms.device_context.ascend.op_precision, "precision_mode", calls.append)
    devices.start_device(spec)
    assert calls[:3] == [("Ascend", 3), mode, {"jit_config": {"jit_level": "O0"}}]
    assert ("float16_products" in spec.reasons) == (chip == "ascend910")


def test_float16_products_pass_the_wider_check_keep_tiny_updates_and_learn(python, checkout):
    done = python(checkout / "tests/float16_cases.py")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert Finding("", 0).tolerance < max(found["steps"]) < FLOAT16_TOLERANCE / 5
    assert found["tiny rate"] < 2e-3
    assert found["runs"] == [True] * 4


@without_cann
def test_a_library_that_did_not_load_is_named_after_the_report(cli):
    result = cli("check", "--device_target=Ascend")
    assert (result.status, "libge_runner.so" in result.err) == (2, True)
    assert f"MindSpore: {ms.__version__}\n" in result.out
    assert "Missing for Ascend: te (of CANN)" in result.out
    assert os.environ["GLOG_v"] == "2"  # noqa: SIM112


def test_a_drivers_failure_is_quoted_whole_also_when_the_cpu_is_taken(monkeypatch):
    def failing(target):
        raise RuntimeError("aclrtGetDeviceCount failed\n\n--------\nEL0005: the driver is too old")

    monkeypatch.setattr(graph_check, "device_count", failing)
    monkeypatch.setattr(graph_check, "visible_npus", lambda: [0])
    spec = resolved_with_devices()
    assert spec.device_target == "CPU"
    assert "aclrtGetDeviceCount failed EL0005: the driver is too old" in spec.warnings[0]
    assert on_one_line("use --resume") == "use --resume"


def test_the_report_has_the_versions_the_visible_npus_and_what_is_missing(write, monkeypatch):
    toolkit = write("Version=8.2.0.1\r\nversion_dir=8.2.RC1\r\n", "cann/compiler/version.info")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(toolkit.parents[1]))
    monkeypatch.setattr(machine_report, "_ASCEND_DRIVER", write("Version=24.1.rc3\n", "driver"))
    monkeypatch.setattr(machine_report, "visible_npus", lambda: [4, 5])
    wanted = ["nonesuch", "numpy<1", "pyyaml"]
    listed = [f'{name}; extra == "ascend"' for name in wanted] + ['other; extra == "dev"']
    monkeypatch.setattr(importlib.metadata, "requires", lambda _: listed)
    report = dict(machine_report.describe_machine("Ascend"))
    assert (report["Ascend driver"], report["CANN toolkit"]) == ("24.1.rc3", "8.2.0.1")
    assert report["Visible NPUs (physical ids)"] == "4 5"
    missing = [name.split()[0] for name in report["Missing for Ascend"].split(", ")]
    assert missing[-2:] == wanted[:2]
