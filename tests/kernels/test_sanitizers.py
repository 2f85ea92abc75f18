"""The CPU library under ASan and UBSan: it must finish, and agree with the installed library."""

import pickle
import subprocess
import sys

import library_cases
import numpy as np
import pytest
from foreign_builds import sanitized_python_environment


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    """Returns the result of every case. A sanitizer's first report ends the process."""
    path = tmp_path_factory.mktemp("sanitized") / "results.pickle"
    env = sanitized_python_environment(tmp_path_factory)
    command = [sys.executable, library_cases.__file__, path]
    process = subprocess.run(command, env=env, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    results = pickle.loads(path.read_bytes())
    assert env["MINDVEC_KERNELS"] in results["mapped files"]
    return results


@pytest.mark.parametrize("name", library_cases.EXACT)
def test_sampling_counting_and_parsing(sanitized, name):
    expected = library_cases.EXACT[name]()
    assert len(expected) > 2
    assert sanitized[name] == expected


@pytest.mark.parametrize("name", library_cases.TRAINING)
def test_training(sanitized, name):
    options = library_cases.TRAINING[name]
    (tally, tables), (expected_tally, expected) = sanitized[name], library_cases.train(**options)
    assert (tally.pairs, tally.words) == (expected_tally.pairs, expected_tally.words)
    if "racing" in name:  # the threads' updates come in any order
        assert tally.loss == pytest.approx(expected_tally.loss, rel=0.05)
        return
    # In fixed point the rounding noise depends on the number of lanes, in which the builds differ.
    is_fixed_point = options["method"].fixed_one
    assert tally.loss == pytest.approx(expected_tally.loss, rel=2e-3 if is_fixed_point else 1e-4)
    tolerance = (0.03 if "long repeats" in name else 0.02) if is_fixed_point else 1e-4
    np.testing.assert_allclose(tables, expected, 0, tolerance, equal_nan=False)
    assert np.sqrt(np.mean((tables - expected) ** 2)) < (0.0003 if "bands" in name else 0.003)
