"""These fixtures, and test_kernel.py, need only numpy and pytest, so they run where a GPU is."""

import pytest
from cuda_stand_in import stand_in_folder as stand_in_folder

from mindvec.backends.cuda import binding as cuda


@pytest.fixture
def stand_in(stand_in_folder, monkeypatch):
    monkeypatch.setenv("MINDVEC_KERNELS", str(stand_in_folder))


@pytest.fixture(params=["simulated", "hardware"])
def any_gpu(request):
    if request.param == "simulated":
        request.getfixturevalue("stand_in")
    elif reason := cuda.why_no_gpu():
        pytest.skip(reason)
