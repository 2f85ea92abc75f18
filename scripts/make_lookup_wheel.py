"""Makes the wheel mindvec-lookup from the full wheel, and writes it into the same folder.

    PYTHONPATH=src python scripts/make_lookup_wheel.py dist/mindvec-0.2.0-py3-none-linux_x86_64.whl

Both wheels have the same Python files, so either may be installed over the other.
"""

import email
import email.policy
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from mindvec.installation import NOT_IN_LOOKUP

TRAINING_EXTRAS = {"ascend", "consumers", "dev", "peers"}
FOR_MINDSPORE = Requirement("numpy<2")
TRAINING_LIBRARIES = "libmindvec_cpu.so", "libmindvec_cuda.so"


def lookup_metadata(full: str) -> str:
    """Returns the full wheel's METADATA under the new name, with fewer requirements."""
    metadata = email.message_from_string(full, policy=email.policy.HTTP.clone(linesep="\n"))
    extras = [name for name in metadata.get_all("Provides-Extra") if name not in TRAINING_EXTRAS]
    pythons = SpecifierSet(metadata["Requires-Python"])
    changed = {
        "Name": ["mindvec-lookup"],
        "Summary": ["Loads, queries and exports mindvec's vectors, without MindSpore"],
        "Requires-Python": [str(s) for s in pythons if s.operator == ">="],  # MindSpore sets the <
        "Provides-Extra": extras,
        "Requires-Dist": [r for r in metadata.get_all("Requires-Dist") if is_kept(r, extras)],
    }
    fields = [(name, value) for name, value in metadata.items() if name not in changed]
    fields += [(name, value) for name, values in changed.items() for value in values]
    return "".join(f"{name}: {value}\n" for name, value in fields) + "\n" + metadata.get_payload()


def is_kept(line: str, extras: list[str]) -> bool:
    requirement = Requirement(line)
    if "extra" not in str(requirement.marker):
        return requirement.name not in NOT_IN_LOOKUP.values() and requirement != FOR_MINDSPORE
    return any(requirement.marker.evaluate({"extra": extra}) for extra in extras)


def main(full_wheel: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(full_wheel) as archive:
        contents = Path(scratch, "contents")
        archive.extractall(contents)
        for name in TRAINING_LIBRARIES:
            (contents / "mindvec/kernels" / name).unlink(missing_ok=True)
        (info,) = contents.glob("*.dist-info")
        metadata = info / "METADATA"
        metadata.write_text(lookup_metadata(metadata.read_text("utf-8")), "utf-8")
        info.rename(contents / info.name.replace("mindvec", "mindvec_lookup"))
        run("wheel", "pack", "--dest-dir", scratch, contents)
        # auditwheel reads the library's needs, and tags the wheel with the oldest Linux that fits.
        (packed,) = Path(scratch).glob("*.whl")
        run("auditwheel", "repair", "--patcher", "none", "--wheel-dir", full_wheel.parent, packed)


def run(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
