"""Tables of text, for a terminal and for a notebook."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence


class Tabular(ABC):
    """Something that prints as rows of cells, perhaps followed by a few sentences."""

    @abstractmethod
    def rows(self) -> Sequence[Sequence[str]]: ...

    def notes(self) -> Sequence[str]:
        return ()

    def __repr__(self) -> str:
        rows = self.rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self.notes()])

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'.format
        rows = ("".join(cell(html.escape(text)) for text in row) for row in self.rows())
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes())
        return f"<table>{table}</table>{notes}"
