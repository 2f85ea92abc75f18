"""`mindvec eval --pairs`: how well a search finds the texts that belong to each query."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from mindvec.cli.opening import READING_SETTINGS, given_flags, results_of_run, settings_of_run
from mindvec.cli.score_table import Result
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.text_pairs import TextPairs
from mindvec.errors import InputError
from mindvec.evaluation.evaluate import grouped_by_test
from mindvec.evaluation.leaks import new_pairs
from mindvec.evaluation.retrieval import Search
from mindvec.inputs.pairs.reading import PAIR_FIELDS, read_pairs
from mindvec.io.files import STANDARD_INPUT, user_path
from mindvec.io.tables.table import Table
from mindvec.progress import notice
from mindvec.settings.config import Config
from mindvec.vectors.word_vectors import WordVectors


def search_scorer(
    arguments: Namespace, sources: list[Path], trained: list[Fingerprints]
) -> Callable[[list[WordVectors]], list[list[Result]]]:
    """Reads the pairs, and returns a function that scores vectors on those that are new."""
    pairs, table = _read(arguments, sources)
    table.report()
    new, name = new_pairs(pairs, trained), table.name
    search = Search(new, new)
    if len(new) < len(pairs):
        if not search.is_possible:
            raise InputError(
                f"the vectors were trained on {name}, so their scores there would be too high. "
                "Give other pairs"
            )
        notice(
            f"Left out {len(pairs) - len(new):,} of the {len(pairs):,} rows of {name}, because the "
            "vectors were trained on them"
        )
    if not search.is_possible:
        needed = "two texts of one label, and a third" if pairs.has_labels else "two answers"
        raise InputError(f"a search needs at least {needed}, and {name} has fewer")
    return lambda compared: grouped_by_test(search.results(own, name) for own in compared)


def _read(arguments: Namespace, sources: list[Path]) -> tuple[TextPairs, Table]:
    """Takes the columns that the flags name, or else the run's if the file has them."""
    flags = given_flags(arguments, (*PAIR_FIELDS, *READING_SETTINGS))
    run = next((run for run in map(settings_of_run, sources) if run and run.pairs), None)
    results = results_of_run(sources[0])
    if run and flags.keys().isdisjoint(PAIR_FIELDS):
        as_trained = {name: getattr(run, name) for name in (*PAIR_FIELDS, *READING_SETTINGS)}
        try:
            return read_pairs(arguments.pairs, Config(**as_trained | flags), results)
        except InputError:
            if user_path(arguments.pairs) == STANDARD_INPUT:  # which cannot be read again
                raise
    return read_pairs(arguments.pairs, Config(**flags), results)
