"""The errors for what gensim has and this package lacks."""

from __future__ import annotations

from mindvec.errors import InputError


def refuse(call: str, **is_used: object) -> None:
    """Raises an error that names the first unsupported gensim argument that the caller used."""
    for name, value in is_used.items():
        if value:
            raise InputError(f"mindvec.compat cannot honour {name} in {call}")


def missing_attribute(owner: object, name: str) -> AttributeError:
    return AttributeError(
        f"mindvec's {type(owner).__name__} has no attribute {name!r}. If gensim 4 has it, "
        "call to_gensim() and use it there. mindvec's own functions need to_mindvec()"
    )
