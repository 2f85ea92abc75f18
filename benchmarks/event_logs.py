"""Preparing a shuffled event log: how its time and peak memory grow with the events."""

import argparse
import tempfile
from pathlib import Path

import duckdb
from harness import MINDVEC, timed
from scoring import print_table

EVENTS_PER_USER, ITEMS = 50, 500_000


def write_log(path: Path, events: int) -> None:
    """Writes rows in random order. A robot has 2% of them, and other users have five visits."""
    rows = f"""
        SELECT
            'user-' || person AS user,
            'item-' || floor(pow({ITEMS}, hash(n, 1) / pow(2, 64)))::INTEGER AS item,
            1700000000 + hash(person, hash(n, 2) % 5) % 30000000 + hash(n, 3) % 1800 AS time
        FROM (
            SELECT n, if(n % 50 = 0, 0, hash(n) % {events // EVENTS_PER_USER}) AS person
            FROM range({events}) AS numbers(n)
        )"""
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.sql(rows).write_csv(str(path))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    rows = []
    for millions in arguments.parse_args().millions:
        with tempfile.TemporaryDirectory() as folder:
            write_log(log := Path(folder, "log.csv"), millions * 10**6)
            flags = ["--user_field=user", "--item_field=item", "--time_field=time"]
            flags += [f"--events={log}", "--session_gap=30m", f"--output_dir={folder}/run"]
            seconds, peak_bytes = timed([*MINDVEC, "prepare", *flags])
            sizes = [f"{size / 1e6:,.0f} MB" for size in (log.stat().st_size, peak_bytes)]
        times = [f"{seconds:.1f} s", f"{seconds / millions:.2f} s"]
        rows.append([f"{millions} million", sizes[0], *times, sizes[1]])
    print_table(["Events", "CSV file", "Prepare", "Per million events", "Peak memory"], rows)


if __name__ == "__main__":
    main()
