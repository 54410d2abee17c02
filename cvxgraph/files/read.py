"""CSV, TSV, xlsx, .npy and .mat files as DataFrames of numbers."""

from __future__ import annotations

import warnings
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..numerics import memory
from ..numerics.linalg import Array
from ..problem import inputs
from . import cells
from .layout import Layout, Row, find_delimiter, first_row, has_header, quotes_names, split
from .table import Note, to_numbers

_SAMPLE = 2**18  # characters from which a text file's layout is told


def read_table(
    path: Path, layout: Layout | None = None, note: Note = lambda _: None, square: bool = False
) -> pd.DataFrame:
    """A file's numbers, with its names if it has any. ``note`` hears of what was set aside."""
    layout, suffix = layout or Layout(), path.suffix.lower()
    try:
        if suffix in (".npy", ".mat"):
            return _from_array(_load_array(path, layout), layout, note, square)
        if suffix in (".pkl", ".pickle", ".npz", ".xls", ".rds", ".rdata", ".parquet"):
            raise ValueError("this format is not read: save it as CSV, TSV, xlsx, .npy or .mat")
        read = _read_sheet if suffix in (".xlsx", ".xlsm") else _read_text
        return to_numbers(*read(path, layout, square), note, square)
    except UnicodeError:
        raise ValueError(
            f"{path}: it is not {layout.encoding.removesuffix('-sig')} text. "
            "Name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (ValueError, LookupError, EOFError, NotImplementedError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: {error}") from None


def read_matrix(path: Path, layout: Layout | None = None, note: Note = lambda _: None) -> Any:
    """A square matrix, as a DataFrame if it has names, or a vector of weights."""
    table = read_table(path, layout, note, square=True)
    unnamed = isinstance(table.columns, pd.RangeIndex) or table.shape[0] != table.shape[1]
    return table.to_numpy() if unnamed else table


def read_if_square(path: Path, layout: Layout) -> Array | None:
    """The file's numbers if they form a square matrix. A long text file is not parsed to tell."""
    try:
        if path.suffix.lower() not in (".npy", ".mat", ".xlsx", ".xlsm"):
            with path.open("rb") as file:
                longest = max(map(len, file.readlines(_SAMPLE)), default=0)
            if path.stat().st_size > max(_SAMPLE, longest**2):
                return None
        table = read_table(path, layout, square=True)
    except ValueError:
        return None
    return inputs.square_array(table, "it") if table.shape[0] == table.shape[1] > 1 else None


def _load_array(path: Path, layout: Layout) -> Any:
    if path.suffix.lower() == ".npy":
        return np.lib.format.open_memmap(path, mode="r")  # so that its size is checked first
    import scipy.io

    try:
        contents = scipy.io.loadmat(str(path))
    except (scipy.io.matlab.MatReadError, IndexError, TypeError) as error:
        raise ValueError(f"it is not a MATLAB file of version 7 or earlier ({error})") from None
    arrays = {k: v for k, v in contents.items() if not k.startswith("__")}
    matrices = {k: v for k, v in arrays.items() if v.dtype.kind in "biufc" and v.shape != (1, 1)}
    return _only(matrices or arrays, layout.sheet, "variable")


def _only(found: dict[Any, Any], wanted: str | None, kind: str) -> Any:
    if wanted is None and len(found) == 1:
        return next(iter(found.values()))
    if wanted in found:
        return found[wanted]
    if not found:
        raise ValueError("it is empty")
    raise ValueError(f"choose a {kind} with FILE:NAME, from {', '.join(map(repr, found))}")


def _from_array(array: Any, layout: Layout, note: Note, square: bool) -> pd.DataFrame:
    if array.ndim not in (1, 2) or (array.ndim == 1 and not square) or 0 in array.shape:
        raise ValueError(f"it must hold a matrix, but has shape {array.shape}")
    if array.ndim == 2 and not (square and array.shape[0] == 1):
        memory.require_order(array.shape[1])
    values = inputs.real_array(array, "it").reshape(array.shape[0], -1)
    body = pd.DataFrame(values, index=range(1, len(values) + 1))
    if (blank := body.isna().all(axis=1)).any() and not (layout.drop_missing or layout.pairwise):
        raise ValueError(f"row {blank.idxmax()}, column 1: the value is missing (NaN)")
    return to_numbers(None, body, replace(layout, decimal="."), note, square)


def _head(rows: list[Row], layout: Layout, square: bool) -> tuple[Row | None, int, Layout]:
    """The header, the position of the first row of numbers, and the layout with a decimal mark."""
    start = layout.skip_rows + first_row(rows[layout.skip_rows :])
    sample = [cell for row in rows[start + 1 :] or rows[start:] for cell in row[:2000]]
    decimal = layout.decimal or cells.decimal_mark(sample[:20_000])
    inputs.choice(decimal, "decimal mark", [".", ","])
    named = layout.header
    if named is None:
        named = has_header(rows[start:], decimal, square)
    return rows[start] if named else None, start + named, replace(layout, decimal=decimal)


def _read_sheet(path: Path, layout: Layout, square: bool) -> tuple[Row | None, Any, Layout]:
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
    )
    sheet = _only({k: v for k, v in sheets.items() if v.size}, layout.sheet, "sheet")
    sheet = sheet.loc[:, (sheet != "").any().cummax()]
    memory.require_order(sheet.shape[1])
    header, start, layout = _head(sheet.to_numpy()[:2000].tolist(), layout, square)
    body = sheet.iloc[start:].set_axis(range(start + 1, len(sheet) + 1))
    return header, body.mask(body == ""), layout


def _read_text(path: Path, layout: Layout, square: bool) -> tuple[Row | None, Any, Layout]:
    with path.open(encoding=layout.encoding) as file:
        lines = file.readlines(_SAMPLE) + [line for _ in range(3) if (line := file.readline())]
        # Whether a matrix has a header of numbers shows in its height.
        unread = sum(1 for line in file if line.strip()) if square else 0
        usual_ends = file.newlines in ("\n", "\r\n")
    if "\0" in "".join(lines[:2]):
        raise UnicodeError
    delimiter = {"tab": "\t", "\\t": "\t"}.get(layout.delimiter or "", layout.delimiter)
    delimiter = delimiter or find_delimiter([line[:20_000] for line in lines[layout.skip_rows :]])
    if len(delimiter) != 1:
        raise ValueError("--delimiter must be one character, or 'tab'")
    if layout.header is None and quotes_names(lines[layout.skip_rows :], delimiter):
        layout = replace(layout, header=True)
    rows: list[Any] = split(lines, delimiter)
    widest = max(map(len, rows), default=0)
    if not square or len(rows) > 2:
        memory.require_order(widest)
    header, start, layout = _head(rows + [rows[-1][:1]] * unread if rows else [], layout, square)
    width = max(map(len, rows[start:]), default=0)
    if not width:
        raise ValueError("there are no numbers below its header")
    # pandas is faster on a path, but miscounts lines that end in a bare CR. Text mode mends those.
    with path.open(encoding=layout.encoding) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are reported later
        body = pd.read_csv(
            path if usual_ends else file,
            sep=r"\s+" if delimiter == " " else delimiter,
            encoding=layout.encoding,
            compression=None,
            skiprows=start,
            names=range(width),
            decimal="." if layout.decimal == delimiter else layout.decimal,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    # Rows longer than the header are a fault of theirs, unless all are: R's unnamed row labels.
    usual = Counter(len(row) for row in rows[start:] if row).most_common(1)[0][0]
    if header is not None and len(header) == usual - 1 and body[usual - 1].notna().any():
        labels = pd.to_numeric(body[0].dropna(), errors="coerce")
        if labels.notna().all() and not (labels.diff().iloc[1:] > 0).all() and not square:
            raise ValueError(f"it has {len(header)} names for {usual} columns: try --delimiter")
        header = ["", *header]
    return header, body.set_axis(range(start + 1, start + 1 + len(body))), layout
