"""Douglas–Rachford splitting: the method for terms, and for whatever defeats Newton's."""

from .loop import offers, take_over, unproved

__all__ = ["offers", "take_over", "unproved"]
