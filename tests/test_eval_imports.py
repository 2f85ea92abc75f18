import subprocess
import sys

PROGRAM = """
import sys
sys.modules.update(dict.fromkeys(["scipy", "sklearn", "duckdb", "mindspore"]))
from mindvec.cli import main
sys.exit(main(sys.argv[1:]))
"""


def test_analogies_and_pairs_need_none_of_the_heavy_packages(tmp_path):
    (tmp_path / "v.txt").write_text("4 2\na 1 0\nb 1 0.2\nc 0.5 1\nd 0 1\n")
    (sets := tmp_path / "sets").mkdir()
    (sets / "analogies.txt").write_text(": all\na b c d\n")
    (sets / "pairs.tsv").write_text("a\tb\t9\na\tc\t5\na\td\t1\n")
    flags = "eval", "--vectors", tmp_path / "v.txt", "--eval_data_dir", sets
    done = subprocess.run([sys.executable, "-c", PROGRAM, *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    scores = [line.split()[1:3] for line in done.stdout.splitlines() if line.startswith(str(sets))]
    assert scores == [["analogy", "1.0000"], ["similarity", "1.0000"]]
