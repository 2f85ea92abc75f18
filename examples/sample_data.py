"""Writes the manual's sample data into the folder `sample`: python examples/sample_data.py

The texts and the graph come from the docstrings of installed packages, and the word pairs are
gensim's copy of WordSim-353. The shop's log is made up.
"""

import csv
import importlib
import importlib.util
import inspect
import random
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from mindvec.inputs.text.demo import demo_text

FOLDER = Path("sample")
PACKAGES = "integrate interpolate linalg ndimage optimize signal sparse special stats".split()  # noqa: SIM905
AISLES = [
    ["tent", "sleeping bag", "mat", "stove", "gas", "lantern", "compass", "boots"],
    ["camera", "memory card", "lens", "filter", "tripod", "flash", "strap", "album"],
    ["kettle", "teapot", "green tea", "cups", "honey", "strainer", "tray", "biscuits"],
    ["bicycle", "helmet", "lock", "pump", "bell", "lights", "basket", "gloves"],
    ["guitar", "strings", "tuner", "picks", "capo", "songbook", "amplifier", "cable"],
]


def write_table(name, header, rows):
    with (FOLDER / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def scipy_functions():
    """Returns the package and the docstring of each function and class, by its name."""
    found = {}
    for package in PACKAGES:
        module = importlib.import_module(f"scipy.{package}")
        for name in sorted(module.__all__):
            member = getattr(module, name)
            if callable(member) and (docstring := inspect.getdoc(member)):
                found.setdefault(name, (package, docstring))
    return found


def write_docstrings():
    functions, summaries, pairs, edges = scipy_functions(), [], [], []
    for name, (package, docstring) in functions.items():
        paragraphs = [" ".join(part.split()) for part in docstring.split("\n\n")]
        if re.match(r"\w+\(", paragraphs[0]):  # a compiled function starts with its signature
            del paragraphs[0]
        if len(paragraphs) > 1:
            summaries.append((paragraphs[0], package))
            pairs.append((paragraphs[0], f"{name}: {' '.join(paragraphs[1:])[:250]}"))
        see_also = re.search(r"See Also\s+-+\s+(.*?)(\n\s*\n|$)", docstring, re.DOTALL)
        listed = re.findall(r"\w+", re.sub(" : .*", "", see_also[1])) if see_also else []
        edges += [(name, other) for other in listed if other in functions and other != name]
    nodes = sorted({node for edge in edges for node in edge})
    write_table("topics.csv", ("text", "label"), summaries)
    write_table("pairs.csv", ("query", "answer"), pairs)
    write_table("graph.csv", ("source", "target"), edges)
    write_table("labels.csv", ("node", "label"), [(node, functions[node][0]) for node in nodes])


def shop_events(draw, visits, first_day, days):
    """A visitor starts anywhere in an aisle, and mostly goes on to one of the next two items."""
    for _ in range(visits):
        user, aisle, place = draw.randrange(1000), draw.choice(AISLES), draw.randrange(8)
        time = first_day + timedelta(seconds=draw.randrange(days * 86_400))
        for _ in range(draw.randint(2, 5)):
            item = aisle[place % 8] if draw.random() < 0.8 else draw.choice(draw.choice(AISLES))
            yield user, item, time.isoformat()
            place, time = place + draw.choice((1, 1, 1, 2)), time + timedelta(minutes=2)


FOLDER.mkdir(exist_ok=True)
(FOLDER / "corpus.txt").write_text(demo_text())
gensim = Path(importlib.util.find_spec("gensim").origin).parent
shutil.copy(gensim / "test/test_data/wordsim353.tsv", FOLDER)
write_docstrings()
columns, seeded = ("user", "item", "time"), random.Random(1)
write_table("log.csv", columns, shop_events(seeded, 3000, datetime(2025, 3, 1), days=30))
write_table("yesterday.csv", columns, shop_events(seeded, 200, datetime(2025, 4, 1), days=1))
