"""Work that is done once for all of pytest-xdist's workers."""

import fcntl
import os


def made_once(name, make, tmp_path_factory):
    """Returns a folder that `make` has filled, in this worker or in another."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    folder.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := folder / "done").exists():
            make(folder)
            done.touch()
    return folder
