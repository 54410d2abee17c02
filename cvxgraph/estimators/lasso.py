"""In place of scikit-learn's two graphical lasso estimators."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..models.selection import Choice
from ..problem import inputs
from ..solvers.result import Result
from .base import GraphEstimator

_MOST_STEPS = 20_000
_LOOSEST = 1e-8  # our default tol, which costs little more than a looser one


class GraphicalLasso(GraphEstimator):
    """The certified graphical lasso, with the arguments of scikit-learn's two estimators.

    ``alpha`` is γ. If it is None it is chosen: by cross-validation if ``alphas`` or ``cv`` is
    given, and otherwise as ``select`` does. ``alphas`` is a grid, or a number that leaves the grid
    to the data. ``tol`` bounds the duality gap, and ``max_iter`` is raised to at least our own
    default, since our steps are not theirs. ``mode``, ``enet_tol``, ``eps`` and ``n_refinements``
    tune their solver, and have no effect here. The rest are as for ``CovarianceDecomposition``.

    Fitted: theirs, which are ``precision_``, ``covariance_``, ``location_``, ``n_iter_``,
    ``costs_``, ``alpha_`` and, after cross-validation, ``cv_results_``; and ours.
    """

    alpha: float | None
    alphas: Any
    mode: str
    tol: float | None
    max_iter: int | None
    verbose: bool
    gamma_: float
    _cross_validates = False

    def __init__(
        self,
        alpha: float | None = None,
        *,
        alphas: Any = None,
        n_refinements: int = 4,
        cv: Any = None,
        mode: str = "cd",
        covariance: str | None = None,
        tol: float | None = None,
        enet_tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        eps: float | None = None,
        assume_centered: bool = False,
        criterion: str | None = None,
        ebic_gamma: float | None = None,
        edges: int | None = None,
        missing: str = "error",
        n_samples: Any = None,
        penalise_diagonal: bool = False,
        scaled: bool | None = None,
        mask: Any = None,
    ) -> None:
        self._store(locals())

    def _model(self) -> tuple[Any, dict[str, Any]]:
        inputs.choice(self.mode, "mode", ("cd", "lars"))
        limit = self.max_iter and max(inputs.count(self.max_iter, "max_iter"), _MOST_STEPS)
        tol = self.tol and min(inputs.number(self.tol, "tol") / self.n_features_in_, _LOOSEST)
        renamed = {"gamma": self.alpha, "tol": tol, "max_iter": limit}
        if self._choice().criterion == "cv" and self.scaled is None and self.alpha is None:
            renamed["scaled"] = False  # so that alpha_ means what it does in scikit-learn
        return "glasso", renamed

    def _choice(self) -> Choice:
        asked = self._cross_validates or self.alphas is not None or self.cv is not None
        criterion = self.criterion or ("cv" if asked and self.edges is None else "auto")
        grid = sorted(self.alphas, reverse=True) if np.ndim(self.alphas) else None
        progress = bool(self.verbose) or None
        return replace(super()._choice(), criterion=criterion, grid=grid, progress=progress)

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.alpha_, selection = self.gamma_, self.selection_
        if selection is None or selection.fold_scores is None:
            return
        alphas = np.array([point.parameters["gamma"] for point in selection.path])
        order = np.argsort(-alphas)
        scores = -(selection.fold_scores[order] + result.problem.p * np.log(2 * np.pi)) / 2
        with np.errstate(invalid="ignore"):
            spread = {"mean_test_score": scores.mean(axis=1), "std_test_score": scores.std(axis=1)}
        splits = {f"split{k}_test_score": own for k, own in enumerate(scores.T)}
        self.cv_results_ = {"alphas": alphas[order], **splits, **spread}

    @property
    def costs_(self) -> list[tuple[float, float]]:
        """Each iterate's objective, with scikit-learn's constant, and its duality gap."""
        constant = 2 * self.result_.problem.p * np.log(2 * np.pi)
        return [(step.objective + constant, step.gap) for step in self.result_.history]


class GraphicalLassoCV(GraphicalLasso):
    """``GraphicalLasso`` that cross-validates even if neither ``alphas`` nor ``cv`` is given."""

    _cross_validates = True
