"""`Input`: one kind of training data. A job sees only this interface, whatever the kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mindvec.data.prepared import PreparedCorpus
from mindvec.data.seen.event_keys import EventKeys
from mindvec.data.seen.fingerprints import Fingerprints
from mindvec.data.text_pairs import HeldOutPairs
from mindvec.errors import InputError
from mindvec.inputs.crew import Crew
from mindvec.io.tensor_file import Arrays
from mindvec.settings.choices import Choices
from mindvec.settings.declarations import Settings
from mindvec.settings.facts import Facts
from mindvec.settings.run_spec import RunSpec
from mindvec.text.phrases import Phrases


class Folders(Protocol):
    """What an input needs to know of the run folder."""

    records: Path  # for the prepared data
    vocabulary: Path
    folders: list[Path]  # these hold results, and so no input


class Preparation(NamedTuple):
    """What a job gives to `Input.prepare`."""

    spec: RunSpec
    check_size: Callable[[int], None] = lambda words: None  # refuses too large a vocabulary
    known_phrases: Phrases | None = None  # of the pre-trained vectors
    crew: Crew | None = None  # only for a kind that `divides_preparing`
    data_of_run: Callable[[], Path | None] = lambda: None  # finds what a resumed run trained on


class Input(ABC):
    """The class describes the kind and chooses its defaults. An instance is an opened input."""

    setting: ClassVar[str]  # the setting that names such an input
    argument: ClassVar[str]  # of `mindvec.train`, for a Python object in place of a path
    from_python: ClassVar[str]  # what config.yaml has in place of a path for such an object
    title: ClassVar[str]  # such as `the graph`
    noun: ClassVar[str]  # what gets a vector
    unit: ClassVar[str]  # what the stream of ids is counted in
    has_words: ClassVar[bool] = False  # so the standard test sets apply
    divides_preparing: ClassVar[bool] = False  # among the ranks, so `prepare` talks to the others
    is_read_again: ClassVar[bool] = False  # by later commands, so config.yaml has its full path
    eval_advice: ClassVar[str]  # how to score such vectors

    held_out_pairs: HeldOutPairs | None = None  # which the prepared data lacks

    def __init__(self, spec: Settings, given: Any, folders: Folders) -> None:
        """Opens `given`, which came from Python, or else the path that the settings name."""
        if given is None and getattr(spec, self.setting) == self.from_python:
            raise InputError(
                f"this run had {self.from_python}. Give it again, as `{self.argument}`"
            )
        self.folders = folders
        self._open(spec, getattr(spec, self.setting) if given is None else given)

    @abstractmethod
    def _open(self, spec: Settings, source: Any) -> None:
        """Refuses as much bad input as it can without a long wait."""

    @abstractmethod
    def prepare(self, job: Preparation) -> PreparedCorpus:
        """Writes the stream of ids as MindRecord, unless it is there, and says what it holds."""

    @classmethod
    def settings_implied_by(cls, given: Any) -> dict[str, Any]:
        """Returns the settings that a Python object decides itself."""
        return {}

    @classmethod
    @abstractmethod
    def choose_defaults(cls, choices: Choices, facts: Facts) -> None:
        """Chooses the defaults that differ from those of `Config`, before the back end is known."""

    @classmethod  # noqa: B027 - a graph's walks are as many as its training needs
    def choose_by_counts(cls, choices: Choices, counts: NDArray[np.int64]) -> None:
        """Chooses the defaults that depend on the prepared data, once the back end is known."""

    def with_own_facts(self, facts: Facts) -> Facts:
        """Adds the sizes that are known before the input is prepared."""
        return facts

    def fingerprints(self, corpus: PreparedCorpus) -> Fingerprints:
        """Returns what lets a held-out score recognise this input, which `corpus` holds."""
        with corpus.watching_pass("taking fingerprints"):
            return Fingerprints.of_corpus(corpus)

    @classmethod
    def recovered_fingerprints(
        cls, corpus: PreparedCorpus | None, checkpoint: Callable[[], tuple[list[str], Arrays]]
    ) -> Fingerprints | None:
        """The same for a run that stored none. `checkpoint` reads its words and arrays."""
        return Fingerprints.of_corpus(corpus) if corpus else None

    def event_keys(self, corpus: PreparedCorpus) -> EventKeys | None:
        """Returns a key for each token of `corpus`, if the tokens are events of known users."""
        return None

    def checkpoint_arrays(self, spec: RunSpec, words: Sequence[str]) -> dict[str, NDArray[Any]]:
        """Returns what checkpoints must hold of this input, to give the run's vectors."""
        return {}
