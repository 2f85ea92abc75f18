"""The list of the kinds of input."""

from __future__ import annotations

from mindvec.errors import InputError
from mindvec.inputs.base import Input
from mindvec.inputs.events.input import EventInput
from mindvec.inputs.graph.input import GraphInput
from mindvec.inputs.pairs.input import PairInput
from mindvec.inputs.text.input import TextInput
from mindvec.settings.declarations import Settings, default_of

KINDS: tuple[type[Input], ...] = GraphInput, EventInput, PairInput, TextInput


def kind_of(settings: Settings) -> type[Input]:
    named = [kind for kind in KINDS if getattr(settings, kind.setting) != default_of(kind.setting)]
    if len(named) > 1:
        raise InputError(
            f"{named[0].setting} cannot be combined with {named[1].setting}. Leave one of them out"
        )
    return named[0] if named else TextInput
