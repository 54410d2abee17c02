"""Users' groups and positions, matched to the variables by name or by order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.linalg import Array
from ..problem import inputs
from .networks import Network

_COORDINATES = ("x", "y"), ("lon", "lat"), ("longitude", "latitude")


def per_variable(given: Any, what: str, network: Network) -> list[Any]:
    """A value for each variable, or None. As in files, the name 7 matches the name "7"."""
    labels = network.labels
    if isinstance(given, pd.Series):
        unnamed = given.index.equals(pd.RangeIndex(len(given)))
        known = given.index.astype(str).isin([str(label) for label in labels])
        if (unnamed and not known.all() and not network.numbered) or (
            network.numbered and not known.any()
        ):
            given = given.tolist()
        else:
            inputs.distinct(given.index[known])
            given = given.to_dict()
    if isinstance(given, Mapping):
        by_text = {str(name): value for name, value in given.items()}
        if given and not any(str(label) in by_text for label in labels):
            raise ValueError(
                f"{what} names none of the variables: it has "
                f"{inputs.name_all(list(given), range(len(given)), 3)}, and they are "
                f"{inputs.name_all(labels, range(network.p), 3)}"
            )
        return [given.get(label, by_text.get(str(label))) for label in labels]
    if isinstance(given, str | set) or not isinstance(given, Iterable):
        raise ValueError(f"{what} must be a dict, a list or a pandas table, not {given!r}")
    if len(values := list(given)) != network.p:
        raise ValueError(
            f"{what} has {len(values)} entries for {network.p} variables: give one for each, "
            "in order, or index them by name"
        )
    return values


def _indexed(table: pd.DataFrame, network: Network) -> pd.DataFrame:
    """By its first column, if that holds the names and the index does not."""
    names = [str(label) for label in network.labels]
    if table.shape[1] < 2 or network.numbered:
        return table
    in_column, in_index = (
        each.astype(str).isin(names).sum() for each in (table.iloc[:, 0], table.index)
    )
    return table.set_index(table.columns[0]) if in_column > in_index else table


def groups(given: Any, network: Network) -> list[Any]:
    """Each variable's group, or None."""
    if isinstance(given, pd.DataFrame):
        if (table := _indexed(given, network)).shape[1] != 1:
            raise ValueError(
                f"groups has the columns {table.columns.tolist()}: pass one, indexed by name"
            )
        given = table.iloc[:, 0]
    found = per_variable(given, "groups", network)
    for label, group in zip(network.labels, found, strict=True):
        if isinstance(group, list | set | dict | np.ndarray):
            raise ValueError(f"groups must give each variable one group, but {label!r} has {group}")
    return [None if pd.isna(group) or group == "" else group for group in found]


def positions(given: Any, network: Network) -> Array:
    """p × 2."""
    if isinstance(given, pd.DataFrame):
        table = _indexed(given, network)
        columns = {str(name).lower(): name for name in table.columns}
        for x, y in (pair for pair in _COORDINATES if set(pair) <= columns.keys()):
            table = table[[columns[x], columns[y]]]
            break
        if table.shape[1] != 2:
            raise ValueError(
                f"positions has the columns {table.columns.tolist()}: pass two, indexed by name, "
                "or call them x and y, or lon and lat"
            )
        given = pd.Series(table.to_numpy().tolist(), table.index)
    found = per_variable(given, "positions", network)
    if missing := [k for k, point in enumerate(found) if point is None]:
        raise ValueError(f"positions lacks {inputs.name_all(network.labels, missing)}")
    for label, point in zip(network.labels, found, strict=True):
        if not _is_point(point):
            raise ValueError(f"the position of {label!r} must be two finite numbers, not {point!r}")
    return np.array(found, float)


def _is_point(point: Any) -> bool:
    try:
        return np.shape(point) == (2,) and bool(np.isfinite(np.array(point, float)).all())
    except (TypeError, ValueError):
        return False


def alike(subjects: Sequence[Any]) -> list[Network]:
    """On the same variables in the same order, and with weights of one kind."""
    if not (networks := [Network.of(each) for each in subjects]):
        raise ValueError("there is no graph to draw")
    named = next((each for each in networks if not each.numbered), networks[0])
    place = {label: k for k, label in enumerate(named.labels)}
    unitless, found = any(each.unitless for each in networks), []
    for each in networks:
        if each.p != named.p:
            raise ValueError(
                f"the graphs must share their variables, but have {named.p} and {each.p}"
            )
        if each.labels != named.labels:
            by_order = each.numbered and place.keys() != set(each.labels)
            if strangers := [k for k, name in enumerate(each.labels) if name not in place] * (
                not by_order
            ):
                raise ValueError(
                    f"only some of the graphs have {inputs.name_all(each.labels, strangers)}"
                )
            places = (
                np.arange(each.p) if by_order else np.array([place[name] for name in each.labels])
            )
            each = each.reordered(places, named.labels)
        found.append(replace(each, unitless=unitless))
    return found
