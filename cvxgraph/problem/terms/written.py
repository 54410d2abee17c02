"""Terms that users write."""

from typing import Any

from .term import Term


def as_term(term: Any, constraints: Any) -> Term | None:
    if constraints is None and isinstance(term, Term | None):
        return term
    raise ValueError("term must be a built-in term")
