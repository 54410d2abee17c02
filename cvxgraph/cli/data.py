"""The options that say which data, and how to read them."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

from ..errors import NoSolutionError
from ..models import pitfalls
from ..models.sample import Sample
from ..numerics.symmetric import correlation
from ..problem import covariances, existence, inputs
from ..problem.problem import Problem
from .terminal import note, say_read

_DATA = (
    "Observations in rows, or S: CSV, TSV, xlsx, Parquet, Matrix Market, .npy or .mat, which may "
    "be compressed, or - for standard input. FILE:NAME picks a sheet or a MATLAB variable. "
    "--model joint takes a file for each group."
)


def flag(names: str, text: str) -> Any:
    return Option(*names.split(), help=text, show_default=False)


@dataclass
class Data:
    data: Annotated[list[str], Argument(help=_DATA)]
    covariance: Annotated[bool | None, flag("--covariance/--observations", "What DATA holds.")] = (
        None
    )
    distances: Annotated[bool, flag("--distances", "DATA holds squared distances.")] = False
    n: Annotated[
        list[int] | None, Option("--n", help="The observations behind each covariance.")
    ] = None
    log_returns: Annotated[bool, flag("--log-returns", "Use differences of logarithms.")] = False
    differences: Annotated[bool, flag("--differences", "Use changes from row to row.")] = False
    levels: Annotated[bool, flag("--levels", "Use rows that drift, as they are.")] = False
    standardise: Annotated[bool, flag("--standardise --standardize", "Use unit variances.")] = False
    center: Annotated[bool, Option(help="Subtract each column's mean.")] = True
    header: Annotated[bool | None, flag("--header/--no-header", "Row one holds names.")] = None
    index: Annotated[bool | None, flag("--index/--no-index", "Column one labels the rows.")] = None
    transpose: Annotated[bool, flag("--transpose", "Variables are in rows.")] = False
    drop: Annotated[list[str] | None, Option(help="Leave out a column. May be repeated.")] = None
    drop_row: Annotated[list[int] | None, Option(help="Leave out a row. May be repeated.")] = None
    missing: Annotated[str | None, Option(help="A code for no value, or 'none'.")] = None
    drop_missing: Annotated[bool, flag("--drop-missing", "Leave out incomplete rows.")] = False
    pairwise: Annotated[bool, flag("--pairwise", "Use all rows that have each pair.")] = False
    correlation: Annotated[str, Option(help=", ".join(covariances.METHODS))] = "pearson"
    row_weights: Annotated[str | None, Option(help="The column that weights the rows.")] = None
    skip_rows: Annotated[int, Option(min=0, help="Lines to skip at the top.")] = 0
    last_row: Annotated[int | None, Option(min=1, help="Read no further than this row.")] = None
    delimiter: Annotated[str | None, Option(help="One character, or 'tab'.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    encoding: Annotated[str, Option(help="Of text files.")] = "utf-8-sig"

    def matrix(self, name: str) -> Any:
        """A mask, weights or a candidate. Their layout is their own."""
        from ..files import Layout, read_matrix

        path, sheet = locate(name)
        return read_matrix(path, Layout(encoding=self.encoding, sheet=sheet), say_read)

    def sample(self, laplacian: bool, square_is_S: bool, refuse_trends: bool) -> Sample:
        """The observations or S, transformed as asked. Settles ``covariance``."""
        if self.pairwise and self.drop_missing:
            raise ValueError("pass --pairwise or --drop-missing, not both")
        if (chosen := self.log_returns + self.differences + self.levels) > 1:
            raise ValueError("pass only one of --log-returns, --differences and --levels")
        tables = [self._table(name, square_is_S) for name in self.data]
        if self.covariance:
            S = [*map(self._as_S, tables, self.data)]
            n = self.n[0] if self.n and len(self.n) == 1 else self.n or None
            return Sample.of_covariance(S if len(S) > 1 else S[0], n)
        X, weights = zip(*map(self._as_observations, tables), strict=True)
        ranks = self.correlation != "pearson"
        for table in X:
            for pitfall in pitfalls.find(table, laplacian, ranks, refuse_trends and not chosen):
                note(pitfall)
        given = (X, weights) if len(X) > 1 else (X[0], weights[0])
        missing = "pairwise" if self.pairwise else "error"
        return Sample.of_observations(
            given[0], self.center, self.correlation, missing, given[1], True
        )

    def _table(self, name: str, square_is_S: bool) -> Any:
        from ..files import Layout, cells, load, to_table

        if self.missing not in (None, "none") and not np.isfinite(cells.value(self.missing, ".")):
            raise ValueError(f"--missing takes a number or 'none': got {self.missing!r}")
        path, sheet = locate(name)
        told: Any = {f.name: getattr(self, f.name, None) for f in fields(Layout)} | {"sheet": sheet}
        grid = load(path, Layout(**{k: value for k, value in told.items() if value is not None}))
        if self.covariance is None and not self.distances and _holds_matrix(grid, square_is_S):
            if not square_is_S:
                raise ValueError(
                    f"{path} is square and symmetric, like a covariance matrix: pass --covariance, "
                    "or --observations if its rows are observations"
                )
            self.covariance = True
        self.covariance = bool(self.covariance or self.distances)
        table = to_table(grid, say_read, square=self.covariance)
        if self.missing is None and not self.covariance:
            pitfalls.refuse_codes(table, path)
        return table

    def _as_S(self, table: Any, name: str) -> Any:
        asked = {
            "log-returns": self.log_returns,
            "differences": self.differences,
            "pairwise": self.pairwise,
            "row-weights": self.row_weights,
            "correlation": self.correlation != "pearson",
        }
        for option in filter(asked.get, asked):
            raise ValueError(f"--{option} needs observations, not a covariance")
        inputs.square_array(table, name, " Its rows may be observations: see --covariance.")
        S = inputs.from_distances(table) if self.distances else table
        if not self.standardise:
            return S
        problem = Problem(S, "precision")
        existence.require_data(problem)
        return inputs.labelled(correlation(problem.S), problem.labels)

    def _as_observations(self, table: Any) -> tuple[Any, Any]:
        """The table, and its rows' weights."""
        if self.n:
            raise ValueError("--n goes with --covariance: observations are counted")
        weights = None
        if self.row_weights:
            weights = table.pop(
                inputs.choice(self.row_weights, "column of weights", [*map(str, table.columns)])
            )
        if self.log_returns:
            for i, j in np.argwhere(table.to_numpy() <= 0)[:1]:
                raise ValueError(
                    f"--log-returns needs positive values, but {pitfalls.place(table, i, j)} "
                    f"has {table.iat[i, j]:g}"
                )
            table = np.log(table)
        if self.log_returns or self.differences:
            table = table.diff().iloc[1:]
        if len(table) < 1 + self.center:
            raise ValueError(f"{len(table)} observations are too few. One needs --no-center")
        if self.standardise:
            for name in table.columns[table.max() == table.min()]:
                raise NoSolutionError(f"cannot standardise the constant column {name!r}: --drop it")
            table = table / table.std(ddof=0)
        return table, None if weights is None else weights[table.index].to_numpy()


def locate(name: str) -> tuple[Path, str | None]:
    """The file, and the sheet or variable in it."""
    if re.match(r"\w{2,}://", name):
        raise ValueError(f"{name} is a URL, and nothing is ever fetched: download the file first")
    file, _, part = name.rpartition(":")
    picks = file.lower().endswith((".xlsx", ".xlsm", ".mat")) and not Path(name).exists()
    return (Path(file), part) if picks else (Path(name), None)


def sources(*names: str | None) -> list[Path]:
    """The files that no output may replace. Standard input may be redirected from one."""
    return [Path("/dev/stdin") if name == "-" else locate(name)[0] for name in names if name]


def _holds_matrix(grid: Any, square_suffices: bool) -> bool:
    from ..files import to_table

    if len(grid.rest) > len(grid.first):
        return False
    try:
        matrix = inputs.square_array(to_table(grid, square=True), "it")
    except ValueError:
        return False
    symmetric = np.allclose(matrix, matrix.T, rtol=1e-3, atol=1e-6 * np.abs(matrix).max())
    return len(matrix) > 1 and (square_suffices or symmetric)
