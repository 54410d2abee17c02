"""An estimator for each kind of model."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..models import catalogue
from ..models.sample import Sample
from ..models.scores import groups
from ..numerics import symmetric
from ..problem import inputs
from ..problem.structures import LAPLACIAN
from ..solvers.result import Result
from .base import GraphEstimator


class LaplacianGraph(GraphEstimator):
    """A graph Laplacian as the precision matrix.

    ``model`` is "alpe", "mle", "gle", "mcp" or "scad". ``lam=None`` chooses the penalty, by
    ``criterion``, ``ebic_gamma``, ``edges`` and ``cv`` as ``select`` does. ``q``, ``eps`` and
    ``rounds`` are ALPE's. ``unit`` is MCP's and SCAD's, and by default follows the data.
    ``covariance`` is "spearman", "kendall" or "normal-scores" for ranks. With "precomputed",
    ``fit`` takes S, and choosing needs ``n_samples``. ``missing`` is "error", "pairwise" or "drop".

    Fitted: ``precision_``, ``covariance_``, ``partial_correlations_``, ``certificate_``, ``lam_``,
    ``result_`` and ``selection_``.
    """

    model: str
    lam: float | None

    def __init__(
        self,
        lam: float | None = None,
        *,
        model: str = "alpe",
        q: float = 2,
        eps: float | None = None,
        rounds: int = 4,
        unit: float | None = None,
        criterion: str = "auto",
        ebic_gamma: float | None = None,
        edges: int | None = None,
        cv: Any = None,
        n_jobs: int | None = None,
        covariance: str | None = None,
        missing: str = "error",
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def _model(self) -> tuple[Any, dict[str, Any]]:
        model = catalogue.find(self.model, lambda each: each.structure == LAPLACIAN)
        if self.lam and not model.parameters:
            raise ValueError(f"model {model.name!r} has no penalty: leave lam out, or use 'gle'")
        return model.name, {}


class PenalisedGraph(GraphEstimator):
    """Your own ``model``, times ``multiple``, which is chosen if it is None.

    ``model`` is a ``Penalty`` on a ``structure``, a ``Problem`` to repeat on the data, or a
    function from S to one. Other arguments are as for ``LaplacianGraph``. It fits ``multiple_``.
    """

    model: Any

    def __init__(
        self,
        model: Any = None,
        multiple: float | None = None,
        *,
        structure: str | None = None,
        criterion: str = "auto",
        ebic_gamma: float | None = None,
        edges: int | None = None,
        cv: Any = None,
        n_jobs: int | None = None,
        covariance: str | None = None,
        missing: str = "error",
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def _model(self) -> tuple[Any, dict[str, Any]]:
        if self.model is None or isinstance(self.model, str):
            raise ValueError("model must be a Penalty, a Problem, or a function from S to one")
        return self.model, {}


class CovarianceDecomposition(GraphEstimator):
    """A covariance as a sparse Markov part plus a "sparse" or a "low-rank" ``residual``.

    ``gamma`` or ``lam`` left as None is chosen. With ``scaled`` they apply to variables scaled to
    unit variance, which is the default if both are chosen. If Σ_M + Σ_R would be indefinite, it is
    constrained to be definite. Other arguments are as for ``LaplacianGraph``.

    Fitted: ``covariance_`` (Σ_M + Σ_R) and its inverse ``precision_``; ``markov_precision_``,
    ``markov_covariance_`` and ``residual_``; ``certificate_``, ``gamma_``, ``lam_``, ``result_``.
    """

    def __init__(
        self,
        gamma: float | None = None,
        lam: float | None = None,
        *,
        residual: str = "sparse",
        penalise_diagonal: bool = False,
        scaled: bool | None = None,
        criterion: str = "auto",
        ebic_gamma: float | None = None,
        edges: int | None = None,
        cv: Any = None,
        n_jobs: int | None = None,
        covariance: str | None = None,
        missing: str = "error",
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def _model(self) -> tuple[Any, dict[str, Any]]:
        return "decompose", {}

    def _keep(self, result: Result) -> None:
        self.markov_precision_, self.markov_covariance_ = result.precision, result.covariance
        self.residual_, self.covariance_ = result.residual, result.overall_covariance
        self.precision_ = result.precision
        if self.residual_.any():
            self.precision_ = symmetric.invert(symmetric.jittered_cholesky(self.covariance_.copy))


class LatentGraphicalLasso(GraphEstimator):
    """A sparse graph, given a few hidden variables. Arguments are as for the other estimators.

    Fitted: ``precision_`` = ``sparse_`` − ``low_rank_``, ``covariance_``, ``certificate_``,
    ``gamma_``, ``mu_`` and ``result_``.
    """

    def __init__(
        self,
        gamma: float | None = None,
        mu: float | None = None,
        *,
        penalise_diagonal: bool = False,
        scaled: bool | None = None,
        criterion: str = "auto",
        ebic_gamma: float | None = None,
        edges: int | None = None,
        cv: Any = None,
        n_jobs: int | None = None,
        covariance: str | None = None,
        missing: str = "error",
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def _model(self) -> tuple[Any, dict[str, Any]]:
        return "latent", {}

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.sparse_, self.low_rank_ = result.sparse, result.low_rank


class JointGraphicalLasso(GraphEstimator):
    """A graph for each group of observations, coupled by a "group" or a "fused" ``penalty``.

    ``fit`` takes rows and each one's group as ``y``, or a list with each group's rows. Groups
    count as their sizes do. Other arguments are as for the other estimators.

    Fitted: ``groups_``, in sorted order; ``precision_``, ``covariance_`` and ``location_``, stacked
    in that order; ``certificate_``, ``gamma_``, ``lam_`` and ``result_``.
    """

    def __init__(
        self,
        gamma: float | None = None,
        lam: float | None = None,
        *,
        penalty: str = "group",
        penalise_diagonal: bool = False,
        scaled: bool | None = None,
        criterion: str = "auto",
        ebic_gamma: float | None = None,
        edges: int | None = None,
        cv: Any = None,
        n_jobs: int | None = None,
        covariance: str | None = None,
        missing: str = "error",
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def _model(self) -> tuple[Any, dict[str, Any]]:
        return "joint", {}

    def _sample(self, X: Any, y: Any, weights: Any, reset: bool = True) -> Sample:
        given = _by_group(X, y)
        if weights is not None and not inputs.is_stack(X):
            weights = list(_by_group(weights, y).values())
        if reset:
            self.groups_ = list(given)
        tables = [self._validated(rows, reset and not k) for k, rows in enumerate(given.values())]
        return self._sample_of(tables, weights)

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood, each row under its own group's model."""
        check_is_fitted(self)
        scores, given = [], _by_group(X_test, y)
        for group, rows in given.items():
            if group not in self.groups_:
                raise ValueError(f"group {group!r} was not among those fitted")
            k = self.groups_.index(group)
            scores.append(self._likelihood(rows, groups(self.result_)[k], self.location_[k]))
        return float(np.average(scores, weights=[*map(len, given.values())]))

    def to_networkx(self) -> Any:
        """A graph for each group."""
        check_is_fitted(self)
        return [each.to_networkx() for each in groups(self.result_)]


def _by_group(X: Any, y: Any) -> dict[Any, Any]:
    if inputs.is_stack(X):
        return dict(enumerate(X))
    if y is None or np.shape(y) != (len(X),):
        raise ValueError("give each row's group as y, or pass a list with each group's rows")
    X, y = X if hasattr(X, "columns") else np.asarray(X), np.asarray(y)
    return {group: X[y == group] for group in np.unique(y).tolist()}
