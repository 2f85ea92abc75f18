"""The commands as users start them: from scripts, on a terminal, and installed elsewhere."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import sys
import termios

import pytest

import mindvec

WITHOUT_MINDSPORE = """
import sys
sys.modules["mindspore"] = None
from mindvec.cli import main
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--train_data_dir", "missing.txt"], "missing.txt does not exist"),
        (["--train_data_dir", "empty.txt"], "empty.txt holds no text"),
        (["--train_data_dir", "short.txt"], "min_count 5"),
        (["--train_data_dir", "short.txt", "--output_dir", "short.txt/run"], "cannot write"),
        (["--emb_size", "-1"], "emb_size"),
    ],
)
def test_bad_input_gets_one_line_before_mindspore_is_imported(python, tmp_path, flags, message):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "short.txt").write_text("a b c\n")
    result = python("-c", WITHOUT_MINDSPORE, "train", *flags)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_ctrl_c_interrupts_training_and_leaves_python_alive(python, corpus):
    script = f"""
import os, signal, threading, time, mindvec
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
for epochs in (1, 10_000):
    try:
        if epochs > 1:
            threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        mindvec.train({str(corpus)!r}, train_epoch=epochs)
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(10)
    except KeyboardInterrupt:
        print("caught")
"""
    assert python("-c", script).stdout == "caught\ncaught\n"


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["query", "--vectors=v.txt", "a"], "a: b 0.71, c 0.00\n"),
        (["eval", "--vectors=v.txt", "--eval_data_dir=pairs.txt", "--heldout=pairs.txt"], "1.0000"),
        (["export", "v.txt", "--output=v.npy"], "v.npy\n"),
        (["align", "v.txt", "v.txt"], "a\t1.000\n"),
    ],
)
def test_using_vectors_needs_no_mindspore(python, write, arguments, printed):
    write("a 1 0\nb 1 1\nc 0 1\n", "v.txt")
    write("a b 9\na c 1\n", "pairs.txt")
    result = python("-c", WITHOUT_MINDSPORE, *arguments)
    assert printed in result.stdout, result.stderr


def test_the_scripts_work_from_any_folder(script, corpus, tmp_path):
    folder = script("create_mindrecord.sh", corpus, "--ms_dir", "my records").strip()
    assert (tmp_path / folder / "blocks.mindrecord").exists()
    (tmp_path / "v.txt").write_text("a 1 0\nb 1 1\nc 0 1\n")
    (tmp_path / "pairs.txt").write_text("a b 9\na c 1\n")
    assert "1.0000" in script("run_eval.sh", "pairs.txt", "v.txt")


def test_the_demo_draws_a_bar_on_a_terminal_and_finds_neighbours(checkout, tmp_path):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 120, 0, 0))
    process = subprocess.Popen(
        [sys.executable, checkout / "train.py"], cwd=tmp_path, stderr=terminal
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal says that it has closed
        while data := os.read(screen, 4096):
            shown += data
    assert process.wait() == 0
    assert b"demo corpus" in shown
    assert b"| training:" in shown
    neighbours = dict(mindvec.load(tmp_path / "output").most_similar("rows", topn=10))
    assert "columns" in neighbours


def test_help_imports_nothing_heavy(python):
    program = WITHOUT_MINDSPORE.replace('["mindspore"]', '["numpy"] = sys.modules["pydantic"]')
    assert "report" in python("-c", program, "--help").stdout
