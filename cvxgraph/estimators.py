"""scikit-learn estimators. With no arguments they choose their own penalty."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from .models import catalogue, fitting
from .models.selection import Selection, deviance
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

    def _fit(self, X: Any, model: str, parameters: dict[str, Any], **options: Any) -> Result:
        if self.covariance is not None:
            inputs.choice(self.covariance, "covariance", ["precomputed"])
        precomputed, labels = self.covariance is not None, inputs.labels_of(X)
        least = 1 if precomputed or self.assume_centered else 2
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=least)
        centred = precomputed or self.assume_centered
        self.location_ = np.zeros(X.shape[1]) if centred else X.mean(axis=0)
        if precomputed and self.n_samples is None and None in parameters.values():
            raise ValueError("choosing the penalty from a precomputed covariance needs n_samples")
        if labels is not None:
            import pandas as pd

            X = pd.DataFrame(X, columns=labels)
        options |= {name: getattr(self, name) for name in ("mask", "method", "tol", "max_iter")}
        self.result_, selection = fitting.fit(
            X,
            model,
            parameters,
            precomputed=precomputed,
            n=self.n_samples,
            center=not self.assume_centered,
            choosing={"criterion": self.criterion, "folds": self.cv, "n_jobs": self.n_jobs},
            **options,
        )
        self.selection_: Selection | None = selection
        for name, value in (selection.parameters if selection else parameters).items():
            setattr(self, f"{name}_", value)
        self.certificate_, self.n_iter_ = self.result_.certificate, max(self.result_.iterations, 1)
        if not self.certificate_.passed:
            warnings.warn(f"not certified:\n{self.certificate_}", ConvergenceWarning, stacklevel=3)
        return self.result_

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood, with the pseudo-determinant for a Laplacian."""
        check_is_fitted(self)
        X: Array = validate_data(self, X_test, dtype=np.float64, reset=False)
        rank = self.result_.problem.structure.rank(X.shape[1])
        S = inputs.covariance(X - self.location_, center=False)
        return float(-(deviance(self.result_, S) + rank * np.log(2 * np.pi)) / 2)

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
        own = {name: value for name, value in vars(self).items() if name in model.options}
        result = self._fit(X, model.name, dict.fromkeys(model.parameters, self.lam), **own)
        self.precision_, self.covariance_ = result.precision, result.covariance
        return self


class CovarianceDecomposition(_GraphEstimator):
    """A covariance as a sparse Markov part plus a sparse residual.

    ``gamma`` or ``lam`` left as None is chosen by ``criterion``. If Σ_M + Σ_R would be indefinite,
    it is constrained to be definite. Other arguments are as for ``LaplacianGraph``.

    Fitted: ``covariance_`` (Σ_M + Σ_R) and its inverse ``precision_``; ``markov_precision_``,
    ``markov_covariance_`` and ``residual_``; ``certificate_``, ``gamma_``, ``lam_``, ``result_``.
    """

    gamma: float | None
    lam: float | None

    def __init__(
        self,
        gamma: float | None = None,
        lam: float | None = None,
        *,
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
        result = self._fit(X, "decompose", {"gamma": self.gamma, "lam": self.lam}, definite=True)
        self.markov_precision_, self.markov_covariance_ = result.precision, result.covariance
        self.residual_, self.covariance_ = result.residual, result.overall_covariance
        self.precision_ = result.precision
        if result.residual.any():
            self.precision_ = symmetric.invert(symmetric.jittered_cholesky(self.covariance_.copy))
        return self
