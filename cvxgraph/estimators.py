"""scikit-learn estimators. With no arguments they choose their own penalty."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from .models import catalogue, fitting
from .models.scores import deviance, groups
from .models.selection import Selection
from .numerics import symmetric
from .numerics.linalg import Array
from .problem import inputs
from .problem.structures import LAPLACIAN
from .solvers.result import Result


class _GraphEstimator(EmpiricalCovariance):
    store_precision = True

    covariance: str | None
    n_samples: int | None
    assume_centered: bool
    criterion: str
    cv: int
    n_jobs: int | None
    mask: Any
    method: str
    tol: float | None
    max_iter: int | None

    def _validated(self, X: Any, reset: bool = True) -> tuple[Any, Array]:
        """The data, with its names, and its location."""
        if self.covariance is not None:
            inputs.choice(self.covariance, "covariance", ["precomputed"])
        centred, labels = self.covariance is not None or self.assume_centered, inputs.labels_of(X)
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2 - centred, reset=reset)
        location = np.zeros(X.shape[1]) if centred else X.mean(axis=0)
        return X if labels is None else pd.DataFrame(X, columns=labels), location

    def _fit(self, X: Any, name: str, **options: Any) -> Result:
        """The model's parameters and options are the estimator's attributes of those names."""
        model, precomputed = catalogue.find(name), self.covariance is not None
        parameters = {key: getattr(self, key) for key in model.parameters}
        if precomputed and self.n_samples is None and None in parameters.values():
            raise ValueError("choosing the penalty from a precomputed covariance needs n_samples")
        options |= {key: value for key, value in vars(self).items() if key in model.options}
        options |= {name: getattr(self, name) for name in ("mask", "method", "tol", "max_iter")}
        self.result_, selection = fitting.fit(
            X,
            name,
            parameters,
            precomputed=precomputed,
            n=self.n_samples,
            center=not self.assume_centered,
            choosing={"criterion": self.criterion, "folds": self.cv, "n_jobs": self.n_jobs},
            **options,
        )
        self.selection_: Selection | None = selection
        for key in parameters:
            setattr(self, f"{key}_", (selection.parameters if selection else parameters)[key])
        self.certificate_, self.n_iter_ = self.result_.certificate, max(self.result_.iterations, 1)
        if not self.certificate_.passed:
            warnings.warn(f"not certified:\n{self.certificate_}", ConvergenceWarning, stacklevel=3)
        return self.result_

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood, with the pseudo-determinant for a Laplacian."""
        check_is_fitted(self)
        return self._likelihood(X_test, self.result_, self.location_)

    def _likelihood(self, X: Any, result: Result, location: Array) -> float:
        X = validate_data(self, X, dtype=np.float64, reset=False)
        S, rank = (
            inputs.covariance(X - location, center=False),
            result.problem.structure.rank(X.shape[1]),
        )
        return float(-(deviance(result, S) + rank * np.log(2 * np.pi)) / 2)

    def to_networkx(self) -> Any:
        check_is_fitted(self)
        return self.result_.to_networkx()

    def _store(self, arguments: dict[str, Any]) -> None:
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])


class LaplacianGraph(_GraphEstimator):
    """A graph Laplacian as the precision matrix.

    ``model`` is "alpe", "mle", "gle", "mcp" or "scad". ``lam=None`` chooses the penalty by
    ``criterion``: "ebic", or "cv" with ``cv`` folds. ``q``, ``eps`` and ``rounds`` are ALPE's.
    With ``covariance="precomputed"``, ``fit`` takes S, and choosing needs ``n_samples``.

    Fitted: ``precision_``, ``covariance_``, ``certificate_``, ``lam_``, ``result_`` and
    ``selection_``.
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
        criterion: str = "ebic",
        cv: int = 5,
        n_jobs: int | None = None,
        covariance: str | None = None,
        n_samples: int | None = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        model = catalogue.find(self.model, lambda each: each.structure == LAPLACIAN)
        if self.lam and not model.parameters:
            raise ValueError(f"model {model.name!r} has no penalty: leave lam out, or use 'gle'")
        X, self.location_ = self._validated(X)
        result = self._fit(X, model.name)
        self.precision_, self.covariance_ = result.precision, result.covariance
        return self


class CovarianceDecomposition(_GraphEstimator):
    """A covariance as a sparse Markov part plus a residual.

    ``gamma`` or ``lam`` left as None is chosen by ``criterion``. If Σ_M + Σ_R would be indefinite,
    it is constrained to be definite. ``residual`` is "sparse" or "low-rank". Other arguments
    are as for ``LaplacianGraph``.

    Fitted: ``covariance_`` (Σ_M + Σ_R) and its inverse ``precision_``; ``markov_precision_``,
    ``markov_covariance_`` and ``residual_``; ``certificate_``, ``gamma_``, ``lam_``, ``result_``.
    """

    gamma: float | None
    lam: float | None
    residual: str

    def __init__(
        self,
        gamma: float | None = None,
        lam: float | None = None,
        *,
        residual: str = "sparse",
        penalise_diagonal: bool = False,
        criterion: str = "ebic",
        cv: int = 5,
        n_jobs: int | None = None,
        covariance: str | None = None,
        n_samples: int | None = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        X, self.location_ = self._validated(X)
        result = self._fit(
            X, catalogue.find("decompose", residual=self.residual).name, definite=True
        )
        self.markov_precision_, self.markov_covariance_ = result.precision, result.covariance
        self.residual_, self.covariance_ = result.residual, result.overall_covariance
        self.precision_ = result.precision
        if result.residual.any():
            self.precision_ = symmetric.invert(symmetric.jittered_cholesky(self.covariance_.copy))
        return self


class LatentGraphicalLasso(_GraphEstimator):
    """A sparse graph, given a few hidden variables. Arguments are as for ``LaplacianGraph``.

    Fitted: ``precision_`` = ``sparse_`` − ``low_rank_``, ``covariance_``, ``certificate_``,
    ``gamma_``, ``mu_`` and ``result_``.
    """

    def __init__(
        self,
        gamma: float | None = None,
        mu: float | None = None,
        *,
        penalise_diagonal: bool = False,
        criterion: str = "ebic",
        cv: int = 5,
        n_jobs: int | None = None,
        covariance: str | None = None,
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        X, self.location_ = self._validated(X)
        result = self._fit(X, "latent")
        self.precision_, self.covariance_ = result.precision, result.covariance
        self.sparse_, self.low_rank_ = result.sparse, result.low_rank
        return self


class JointGraphicalLasso(_GraphEstimator):
    """A graph for each group of observations, coupled by a "group" or a "fused" ``penalty``.

    ``fit`` takes rows and each one's group as ``y``, or a list with each group's rows. Groups
    count as their sizes do. Other arguments are as for ``LaplacianGraph``.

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
        criterion: str = "ebic",
        cv: int = 5,
        n_jobs: int | None = None,
        covariance: str | None = None,
        n_samples: Any = None,
        assume_centered: bool = False,
        mask: Any = None,
        method: str = "fast",
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> None:
        self._store(locals())

    def _by_group(self, X: Any, y: Any) -> dict[Any, Any]:
        if inputs.is_stack(X):
            return dict(enumerate(X))
        if y is None or np.shape(y) != (len(X),):
            raise ValueError("give each row's group as y, or pass a list with each group's rows")
        X, y = X if hasattr(X, "columns") else np.asarray(X), np.asarray(y)
        return {group: X[y == group] for group in np.unique(y).tolist()}

    def fit(self, X: Any, y: Any = None) -> Self:
        given = self._by_group(X, y)
        found = [self._validated(rows, reset=not k) for k, rows in enumerate(given.values())]
        self.groups_, self.location_ = list(given), np.array([location for _, location in found])
        result = self._fit([rows for rows, _ in found], "joint")
        self.precision_, self.covariance_ = result.precision, result.covariance
        return self

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood, each row under its own group's model."""
        check_is_fitted(self)
        fitted, scores, sizes = dict(zip(self.groups_, groups(self.result_), strict=True)), [], []
        for group, rows in self._by_group(X_test, y).items():
            if group not in fitted:
                raise ValueError(f"group {group!r} was not among those fitted")
            scores.append(
                self._likelihood(rows, fitted[group], self.location_[fitted[group].group])
            )
            sizes.append(len(rows))
        return float(np.average(scores, weights=sizes))

    def to_networkx(self) -> Any:
        """A graph for each group."""
        check_is_fitted(self)
        return [each.to_networkx() for each in groups(self.result_)]
