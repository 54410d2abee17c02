"""A user's term and constraints, called once, checked, and copied so that they cannot change."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ...numerics import memory

# The peak of compiling and splitting together measures 700 to 1,800 bytes a row where rows are
# short, and 200 to 250 bytes a nonzero where they are long.
_BYTES_PER_NONZERO, _BYTES_PER_ROW = 250, 1500


class Captured(NamedTuple):
    thetas: Sequence[Any]
    expression: Any
    constraints: Sequence[Any]
    variables: dict[str, Any]

    def on(self, thetas: Sequence[Any]) -> tuple[Any, list[Any]]:
        """The expression and the constraints, with other expressions for the matrices."""
        swap = {id(old): new for old, new in zip(self.thetas, thetas, strict=True)}

        def rebuilt(node: Any) -> Any:
            if id(node) not in swap:
                swap[id(node)] = node.copy([*map(rebuilt, node.args)]) if node.args else node
            return swap[id(node)]

        return rebuilt(self.expression), [*map(rebuilt, self.constraints)]


def offdiagonal(matrix: Any) -> Any:
    """A square array or CVXPY expression with its diagonal set to zero."""
    import cvxpy as cp

    shape = matrix.shape if hasattr(matrix, "shape") else np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"offdiagonal takes a square matrix, not one of shape {shape}")
    off = 1 - np.eye(shape[0])
    return cp.multiply(off, matrix) if isinstance(matrix, cp.Expression) else off * matrix


def _call(function: Any, name: str, thetas: Sequence[Any]) -> Any:
    if not callable(function):
        raise ValueError(f"{name} must be a function of Θ, such as lambda T: …")
    try:
        return function(*thetas)
    except MemoryError:
        raise
    except Exception as error:
        count = f"{len(thetas)} CVXPY matrices" if len(thetas) > 1 else "a CVXPY matrix"
        raise ValueError(f"{name} is called with {count}, and raised: {error}") from error


def capture(term: Any, constraints: Any, count: int, p: int) -> Captured:
    import cvxpy as cp

    thetas = [
        cp.Variable((p, p), symmetric=True, name=f"Θ{k}" if count > 1 else "Θ")
        for k in range(count)
    ]
    expression = cp.Constant(0) if term is None else _call(term, "term", thetas)
    expression = cp.Constant(expression) if isinstance(expression, int | float) else expression
    if not isinstance(expression, cp.Expression) or expression.size != 1:
        found = getattr(expression, "shape", type(expression).__name__)
        raise ValueError(f"term must return one CVXPY number, not {found}: sum it with cp.sum")
    listed = [] if constraints is None else _call(constraints, "constraints", thetas)
    listed = list(listed) if isinstance(listed, Iterable) else [listed]
    for each in listed:
        if not isinstance(each, cp.Constraint):
            raise ValueError(
                f"constraints must return CVXPY constraints, not {type(each).__name__}"
            )
    _require_convex(expression, listed)
    whole = cp.Problem(cp.Minimize(cp.sum(expression)), listed)
    if whole.is_mixed_integer() or any(each.is_complex() for each in whole.variables()):
        raise ValueError("a term's variables must be real and continuous: integers are not convex")
    for parameter in whole.parameters():
        if parameter.value is None:
            raise ValueError(f"the term's parameter {parameter.name()} has no value")
    _require_memory([expression, *listed], sum(each.size for each in whole.variables()))

    extra = [each for each in whole.variables() if not any(each is theta for theta in thetas)]
    names = [
        f"variable{k}" if each.name() == f"var{each.id}" else each.name()
        for k, each in enumerate(extra)
    ]
    for name in (name for name, times in Counter(names).items() if times > 1):
        raise ValueError(f"two of the term's variables are named {name!r}: give each its own name")
    variables = dict(zip(names, extra, strict=True))
    return copy.deepcopy(Captured(thetas, cp.sum(expression), listed, variables))


def _require_convex(expression: Any, constraints: Sequence[Any]) -> None:
    def culprit(node: Any) -> Any:
        """The innermost part that breaks CVXPY's rules."""
        return next((culprit(each) for each in node.args if not each.is_dcp()), node)

    def shown(node: Any) -> str:
        text = " ".join(str(node).split())
        return text if len(text) <= 120 else f"{text[:58]} … {text[-58:]}"

    if not expression.is_convex():
        cause = (
            "it is concave"
            if expression.is_concave()
            else f"CVXPY's rules fail at {shown(culprit(expression))}"
        )
        raise ValueError(
            f"the term is not known to be convex: {cause}. A concave function of each |Θᵢⱼ| can be "
            "a Penalty."
        )
    for k, each in enumerate(constraints):
        if not each.is_dcp():
            raise ValueError(
                f"constraint {k} is not known to be convex: CVXPY's rules fail at "
                f"{shown(culprit(each))}. They allow convex <= concave and affine == affine."
            )


def _rows(node: Any) -> float:
    """About how many rows a constraint, or an atom that is not affine, compiles to."""
    entries = max(each.size for each in node.args)
    match type(node).__name__:
        case "dotsort":
            return entries * np.unique(node.args[1].value).size
        case "tr_inv" | "von_neumann_entr":  # a semidefinite cone for each row of the matrix
            return entries**1.5
    return entries


def _require_memory(roots: Sequence[Any], unknowns: int) -> None:
    """Estimate the compiled size from how many unknowns each entry of each part depends on."""
    from cvxpy.atoms.affine.affine_atom import AffAtom

    widths: dict[int, float] = {}
    size = 0.0

    def width(node: Any) -> float:
        nonlocal size
        if id(node) in widths:
            return widths[id(node)]
        inner = [width(each) for each in node.args] if node.size and node.variables() else [0.0]
        found = float(any(inner) or not inner)
        if type(node).__name__ == "MulExpression" and any(inner):
            side = int(inner[0] > 0)  # the constant's
            constant = node.args[side].value
            entries = constant.nnz if sp.issparse(constant) else np.count_nonzero(constant)
            lines = np.shape(constant)[-side] if np.ndim(constant) > 1 else 1
            found = max(inner) * entries / lines
        elif type(node).__name__ in ("AddExpression", "Sum"):
            found = sum(
                w * max(a.size / node.size, 1) for w, a in zip(inner, node.args, strict=False)
            )
        elif isinstance(node, AffAtom):
            found = max(inner)
        elif any(inner):
            size += _BYTES_PER_ROW * _rows(node)
            # An atom such as abs holds its argument twice: once from each side.
            size += _BYTES_PER_NONZERO * max(inner) * node.args[0].size
        widths[id(node)] = min(found, unknowns)
        size += _BYTES_PER_NONZERO * widths[id(node)] * node.size
        return widths[id(node)]

    for root in roots:
        width(root)
    memory.require(
        size,
        "Compiling this term",
        "Avoid dense products of Θ and many distinct dotsort weights, or use fewer variables.",
    )
