"""Each kind of file as a grid of cells, parsed once."""

import csv
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.common import get_handle, infer_compression
from scipy.io import loadmat, mmread

from ..numerics import memory
from ..numerics.linalg import Array
from ..problem import inputs
from . import cells
from .layout import Layout, Row, first_row

Parsed = tuple[int, Row, Any, Layout]  # the first row's number and cells, the rest, what is settled

_SAMPLE = 2**18  # characters from which a text file's layout is told
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # later, the default
_COMMENT = re.compile(r"#[ #]|sep=.$")
_OCTAVE_KIND = re.compile(r"^# (?:type: (.*matrix|scalar)$|ndims: )", re.M)
_SAVE_AS = {
    (".rda", ".rdata", ".rds"): 'in R, use write.csv(X, "X.csv")',
    (".pkl", ".pickle", ".npz"): 'in Python, use X.to_csv("X.csv") or numpy.save("X.npy", X)',
    (".xls", ".ods", ".h5", ".feather", ".sav", ".dta"): "save it as CSV or xlsx",
}
_SAVE_MAT = "save one full matrix X, with save('X.mat', 'X', '-v7')"


@dataclass(frozen=True)
class Grid:
    """The first row is kept apart, as written, since it may be names that look like numbers."""

    path: Path
    first: Row
    rest: Any  # a DataFrame, indexed by row number, whose columns count from zero
    layout: Layout
    rows: Array  # the file's number for each row, the first included
    values: Array  # of every row, as ``cells.value`` gives them

    def text(self, column: int) -> list[str]:
        return [*map(cells.name, [self.first[column], *self.rest[column]])]

    def cell(self, row: int, column: int) -> str:
        return cells.name(self.first[column] if row == self.rows[0] else self.rest.at[row, column])


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        advice = "name its own, as in --encoding cp1252 or --encoding utf-16"
        raise ValueError(f"{path}: it is not text in the expected encoding: {advice}") from None
    except Exception as error:  # each library has its own kinds for a damaged file
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def load(path: Path, layout: Layout, as_text: bool = False) -> Grid:
    """``as_text`` keeps cells such as 007 and NA as they are written."""
    with blaming(path), ExitStack() as stack:
        top, first, rest, layout = _parse(_on_disk(path, stack), layout, as_text)
        rest = rest.set_axis(range(rest.shape[1]), axis=1).loc[: layout.last_row]
        for row in (row for row in layout.drop_row if row not in rest.index):
            raise ValueError(f"row {row} is not a filled row below the first: see --skip-rows")
        rest = rest.drop(list(layout.drop_row)) if layout.drop_row else rest
        first = [*first, *[""] * (rest.shape[1] - len(first))]
        values, mark = np.empty((1 + len(rest), len(first)), order="F"), layout.decimal or "."
        values[0] = [cells.value(cell, mark) for cell in first]
        for j, column in rest.items():
            if column.dtype.kind not in "biuf":
                column = column.astype(object).map(lambda c: cells.value(c, mark), "ignore")
            values[1:, j] = column.to_numpy(float, na_value=np.nan)
        return Grid(path, first, rest, layout, np.r_[top, rest.index], values)


def _on_disk(path: Path, stack: ExitStack) -> Path:
    """A plain file, for a pipe or a compressed one. No library takes an absolute path for a URL."""
    packed, source = infer_compression(path, "infer"), path.absolute()
    if source.is_file() and not packed:
        return source
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="cvxgraph-"))
    copy = Path(folder, path.stem if packed else path.name)
    piped = sys.stdin.buffer if str(path) == "-" else source
    with get_handle(piped, "rb", compression=packed, is_text=False) as read, copy.open("wb") as to:
        shutil.copyfileobj(read.handle, to)
    return copy


def _parse(path: Path, layout: Layout, as_text: bool) -> Parsed:
    with path.open("rb") as file:
        opening, suffix = file.read(14), path.suffix.lower()
    for advice in (advice for suffixes, advice in _SAVE_AS.items() if suffix in suffixes):
        raise ValueError(f"this format is not read: {advice}")
    if opening == b"%%MatrixMarket":  # as text, its triples would pass for three variables
        return _array(mmread(path), layout)
    if suffix == ".npy":  # mapped, so that its size is checked first
        return _array(np.lib.format.open_memmap(path, mode="r"), layout)
    if suffix == ".mat" and not opening.startswith(b"#"):  # Octave saves text under any name
        return _array(_matlab(path, layout.sheet), layout)
    if suffix == ".parquet":
        return _parquet(path, layout)
    return _sheet(path, layout) if suffix in (".xlsx", ".xlsm") else _text(path, layout, as_text)


def _matlab(path: Path, wanted: str | None) -> Any:
    try:
        found = {k: v for k, v in loadmat(str(path)).items() if not k.startswith("__")}
    except Exception:
        raise ValueError(f"it is not a MATLAB file of version 7 or earlier: {_SAVE_MAT}") from None
    matrices = {k: v for k, v in found.items() if v.dtype.kind in "biufc" and v.shape != (1, 1)}
    if not matrices or wanted in found.keys() - matrices:
        raise ValueError(f"structs, cells, tables and scalars are not read: {_SAVE_MAT}")
    return _only(matrices, wanted, "variable")


def _only(found: dict[Any, Any], wanted: str | None, kind: str) -> Any:
    if wanted in found or (wanted is None and len(found) == 1):
        return found[wanted or next(iter(found))]
    advice = f"choose a {kind} with FILE:NAME, from {', '.join(map(repr, found))}"
    raise ValueError(advice if found else "it is empty")


def _array(array: Any, layout: Layout) -> Parsed:
    if array.ndim not in (1, 2) or 0 in array.shape:
        raise ValueError(f"it must hold a matrix, but has shape {array.shape}")
    memory.require(24.0 * np.prod(array.shape, dtype=float), "Reading it", "Use a part of it.")
    values = inputs.real_array(array, "it").reshape(array.shape[0], -1)
    rest = pd.DataFrame(values[1:], range(2, len(values) + 1), copy=True)
    return 1, values[0].tolist(), rest, replace(layout, header=False)


def _parquet(path: Path, layout: Layout) -> Parsed:
    try:
        frame = pd.read_parquet(path)
    except ImportError:
        raise ValueError("reading Parquet needs one more package: pip install pyarrow") from None
    rest = frame.reset_index(drop=isinstance(frame.index, pd.RangeIndex), allow_duplicates=True)
    names = [""] * (rest.shape[1] - frame.shape[1]) + [*frame]  # an index never is a variable
    return 0, names, rest.set_axis(rest.index + 1), replace(layout, header=True)


def _top(rows: list[Any], layout: Layout) -> tuple[int, Layout]:
    """The position of the table's first row, and the layout with a decimal mark."""
    start = layout.skip_rows + first_row(rows[layout.skip_rows : layout.last_row])
    sample = [cell for row in rows[start + 1 : layout.last_row] or rows for cell in row[:2000]]
    decimal = layout.decimal or cells.decimal_mark(sample[:20_000])
    return start, replace(layout, decimal=inputs.choice(decimal, "decimal mark", [".", ","]))


def _sheet(path: Path, layout: Layout) -> Parsed:
    book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    sheet = _only({k: v for k, v in book.items() if v.size}, layout.sheet, "sheet")
    sheet = sheet.loc[:, (sheet != "").any().cummax()].set_axis(sheet.index + 1)
    start, layout = _top(rows := sheet[:2000].to_numpy().tolist(), layout)
    return start + 1, rows[start], sheet.where(sheet != "")[start + 1 :].dropna(how="all"), layout


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    lines = [line.strip() for line in lines] if delimiter == " " else lines
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _delimiter(lines: list[str]) -> str:
    """The first that splits most lines. A comma comes late, since it may be a decimal mark."""
    for delimiter in "\t;|, ":
        widths = [len(row) for row in _split([line[:20_000] for line in lines], delimiter) if row]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return delimiter
    return ","


def _text(path: Path, layout: Layout, as_text: bool) -> Parsed:
    with path.open(encoding=layout.encoding) as file:
        lines = file.readlines(_SAMPLE) + [line for _ in range(3) if (line := file.readline())]
        usual_ends = file.newlines in ("\n", "\r\n")
    if "\0" in "".join(lines[:2]):
        raise UnicodeError
    if _OCTAVE_KIND.findall("".join(lines)) not in ([], ["matrix"]):
        raise ValueError(f"Octave's text is read only if it is one plain matrix: {_SAVE_MAT}")
    plain = ["" if _COMMENT.match(line) else line for line in lines[: layout.last_row]]
    delimiter = {"tab": "\t", "\\t": "\t"}.get(layout.delimiter or "", layout.delimiter)
    if len(delimiter := delimiter or _delimiter(plain[layout.skip_rows :])) != 1:
        raise ValueError("--delimiter must be one character, or 'tab'")
    start, layout = _top(rows := _split(plain, delimiter), layout)
    first, width = rows[start], max(map(len, rows[start:]))
    if len(rows) > 2 and not layout.transpose:
        memory.require_order(width)
    above = lines[start - 1] if start > layout.skip_rows and layout.header is not False else ""
    if re.fullmatch(r"# [^:]*", above) and all(map(cells.is_number, first[1:])):  # numpy.savetxt
        forms = _split([above[2:]], delimiter)[0], re.findall(r"[^,\s]+", above[2:])
        for names in [names for names in forms if len(names) == width][:1]:
            start, first, layout = start - 1, names, replace(layout, header=True)
    quoted = lines[start].startswith(f'""{delimiter}"')  # as R writes names, but not numbers
    if layout.header is None and quoted and not lines[-1].rstrip().endswith('"'):
        layout = replace(layout, header=True)
    # pandas is faster on a path, but miscounts lines that end in a bare CR. Text mode mends those.
    with path.open(encoding=layout.encoding) as file:
        rest = pd.read_csv(
            path if usual_ends else file,
            sep=r"\s+" if delimiter == " " else delimiter,
            encoding=layout.encoding,
            skiprows=start + 1,
            nrows=layout.last_row and layout.last_row - start - 1,
            names=range(width),
            dtype=object if as_text else None,
            decimal="." if layout.decimal == delimiter else layout.decimal,
            keep_default_na=False,
            na_values={j: cells.MISSING if j and not as_text else [""] for j in range(width)},
            skip_blank_lines=False,
            skipinitialspace=True,
            **_EXACT,
        )
    rest = rest.set_axis(rest.index + start + 2).dropna(how="all")
    if len(first) == width - 1 and (longer := rest[width - 1].notna()).any():
        # R gives its row labels no name. They are words, or increase, or match the header.
        like_r = rest[0].dtype.kind == "O" or rest[0].is_monotonic_increasing or len(rest) < width
        if not (like_r and all(len(row) == width for row in rows[start + 1 :][:3])):
            advice = "see --delimiter or, if a second table begins there, --last-row"
            raise ValueError(f"row {longer.idxmax()} has more cells than the first: {advice}")
        first = ["", *first]
    return start + 1, first, rest, layout
