"""Runs the commands and the code of the README and then of the tutorial, in one empty folder.

Every `sh` and `python` block is run, unless its first line is a comment that starts with `# Needs`.
A `text` block directly after it shows its output. Scores and neighbours vary between runs, so
only a third of the words shown must be printed. --update writes the `text` blocks anew.
"""

import argparse
import contextlib
import functools
import io
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = "README.md", "docs/tutorial.md"
EXAMPLE = re.compile(
    r"^```(?P<language>sh|python)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
PROGRESS_LINE = re.compile(r"^[a-z ]+ \d+%: .*\n", re.MULTILINE)


@functools.cache  # the tutorial repeats the README's training runs
def run_command(command: str) -> str:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command],
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        sys.exit(f"`{command}` ended with status {done.returncode}:\n{done.stdout}")
    return PROGRESS_LINE.sub("", done.stdout)


def output_of(language: str, code: str, variables: dict[str, object]) -> str:
    if language == "sh":
        return "".join(run_command(line.partition(" #")[0].strip()) for line in code.splitlines())
    source = Path(tempfile.mkdtemp(dir="."), "example.py").absolute()
    source.write_text(code)  # MindSpore compiles a cell from its source file
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, source, "exec"), variables)
    return printed.getvalue()


def resembles(shown: str, printed: str) -> bool:
    wanted, found = (set(re.findall(r"[^\W\d]+", text)) for text in (shown, printed))
    return 3 * len(wanted & found) >= len(wanted) > 0


def run_page(page: Path, update: bool) -> None:
    variables: dict[str, object] = {"__name__": "__main__"}

    def run(example: re.Match[str]) -> str:
        language, code, shown = example.groups()
        if code.startswith("# Needs"):
            return example[0]
        started = time.monotonic()
        printed = output_of(language, code, variables)
        print(f"{page.name}, {time.monotonic() - started:.1f} s: {code.splitlines()[0]}")
        if shown is None:
            return example[0]
        if not update and not resembles(shown, printed):
            sys.exit(f"{page.name} shows\n{shown}but its example printed\n{printed}")
        return f"```{language}\n{code}```\n\n```text\n{printed}```\n"

    text = EXAMPLE.sub(run, page.read_text())
    if update:
        page.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=[CHECKOUT / name for name in PAGES])
    parser.add_argument("--update", action="store_true", help="write the outputs into the pages")
    arguments = parser.parse_args()
    pages = [page.resolve() for page in arguments.pages]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("examples").symlink_to(CHECKOUT / "examples")
        for page in pages:
            run_page(page, arguments.update)


if __name__ == "__main__":
    main()
