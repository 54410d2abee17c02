"""Objects that a certificate refers to, and that therefore cannot be changed."""

from typing import Any, Self


class Frozen:
    def _set(self, **attributes: Any) -> Self:
        """For constructors."""
        for name, value in attributes.items():
            object.__setattr__(self, name, value)
        return self

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed: build a new one")

    __delattr__ = __setattr__
