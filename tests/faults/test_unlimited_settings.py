"""Files of settings that would take unbounded memory. Only the public API is used."""

import pytest

from mindvec import Config, InputError

ALIASES = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(18))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"? [&a0 [x], {', '.join(line.split(': ')[1] for line in ALIASES.splitlines())}]\n: 1",
            "limited to a single word",
        ),
        ("lr: " + "[" * 2000 + "]" * 2000, "limit of 3 levels"),
        ("# a comment\n" * 100_000, "262,144"),
    ],
    ids=["a chain of aliases as a key", "deep nesting", "a huge file"],
)
def test_the_limit_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        Config.from_yaml(write(text, "config.yaml"))
