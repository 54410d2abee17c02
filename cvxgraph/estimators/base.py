"""What the estimators share."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ..models import fitting
from ..models.family import Family
from ..models.sample import Sample
from ..models.scores import deviance
from ..models.selection import Choice
from ..models.stability import Stability, resample
from ..numerics.linalg import Array
from ..problem import covariances, inputs
from ..solvers.result import Result


class Scaled(float):
    """A penalty that was chosen for variables scaled to unit variance.

    Passed back to an estimator, it sets ``scaled=True``, and so gives the same graph again.
    """

    def __repr__(self) -> str:
        return f"Scaled({float(self)!r})"

    def __str__(self) -> str:
        return repr(float(self))


class GraphEstimator(EmpiricalCovariance):
    """A subclass stores its arguments, and names its model. Its parameters and options are read
    from the attributes of those names.

    Each subclass spells out its arguments, since scikit-learn reads them from the signature.
    """

    store_precision = True

    criterion: str
    ebic_gamma: float | None
    edges: int | None
    cv: Any
    n_jobs: int | None
    covariance: str | None
    missing: str
    n_samples: Any
    assume_centered: bool

    def _store(self, arguments: dict[str, Any]) -> None:
        for name in arguments.keys() - {"self", "__class__"}:
            setattr(self, name, arguments[name])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        return tags

    def _model(self) -> tuple[Any, dict[str, Any]]:
        """The model, and any arguments that it takes under other names than the estimator's."""
        raise NotImplementedError

    def _keep(self, result: Result) -> None:
        self.precision_, self.covariance_ = result.precision, result.covariance

    def _validated(self, X: Any, reset: bool) -> Any:
        labels, least = inputs.labels_of(X), 1 if self._centred else 2
        finite = True if self.missing == "error" else "allow-nan"
        X = validate_data(
            self,
            X,
            dtype=np.float64,
            ensure_min_samples=least,
            ensure_all_finite=finite,
            reset=reset,
        )
        return X if labels is None else pd.DataFrame(X, columns=labels)

    @property
    def _centred(self) -> bool:
        return self.covariance == "precomputed" or self.assume_centered

    def _sample(self, X: Any, y: Any, weights: Any, reset: bool = True) -> Sample:
        return self._sample_of(self._validated(X, reset), weights)

    def _sample_of(self, X: Any, weights: Any) -> Sample:
        method = inputs.choice(
            self.covariance or "pearson", "covariance", ("precomputed", *covariances.METHODS)
        )
        if method != "precomputed":
            return Sample.of_observations(
                X, not self.assume_centered, method, self.missing, weights
            )
        if weights is not None:
            raise ValueError("sample_weight needs observations, not a precomputed covariance")
        return Sample.of_covariance(X, self.n_samples)

    def _choice(self) -> Choice:
        asked = self.cv is not None and self.criterion == "auto"
        criterion, folds = "cv" if asked else self.criterion, 5 if self.cv is None else self.cv
        return Choice(criterion, None, self.ebic_gamma, folds, self.edges, n_jobs=self.n_jobs)

    def _arguments(self) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        model, renamed = self._model()
        given = self.get_params(deep=False) | renamed
        record = Family.record(model, given)
        parameters = {name: given[name] for name in record.parameters}
        wanted = {*record.options, "method", "tol", "max_iter", "mask", "structure"}
        options = {k: v for k, v in given.items() if k in wanted and v is not None}
        if any(isinstance(value, Scaled) for value in parameters.values()):
            options.setdefault("scaled", True)
        return record.name if isinstance(model, str) else model, parameters, options

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        sample = self._sample(X, y, sample_weight)
        model, parameters, options = self._arguments()
        if not sample.sizes and None in parameters.values() and self.edges is None:
            raise ValueError("choosing the penalty from a precomputed covariance needs n_samples")
        self.result_, self.parameters_, self.selection_ = fitting.fit(
            sample, model, parameters, self._choice(), definite=True, **options
        )
        self.scaled_ = self.parameters_.get("scaled", False)
        for name in parameters:
            setattr(self, f"{name}_", (Scaled if self.scaled_ else float)(self.parameters_[name]))
        self.location_ = sample.location(self.n_features_in_)
        self.certificate_, self.n_iter_ = self.result_.certificate, max(self.result_.iterations, 1)
        if not self.certificate_.passed:
            warnings.warn(f"not certified:\n{self.certificate_}", ConvergenceWarning, stacklevel=2)
        self._keep(self.result_)
        return self

    @property
    def partial_correlations_(self) -> Array:
        return self.result_.partial_correlations

    def refit(self, prune: bool | float = False) -> Result:
        """The certified unpenalised fit on the chosen edges. See ``Result.refit``."""
        check_is_fitted(self)
        return self.result_.refit(prune)

    def stability(self, X: Any, y: Any = None, sample_weight: Any = None, **how: Any) -> Stability:
        """The fitted graph's stability over resamples of X. Options are as for ``stability``."""
        check_is_fitted(self)
        sample = self._sample(X, y, sample_weight, reset=False)
        model, _, options = self._arguments()
        whole = fitting.Fit(self.result_, self.parameters_, self.selection_)
        how.setdefault("n_jobs", self.n_jobs)
        return resample(sample, model, whole, **how, **options)

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood, with the pseudo-determinant for a Laplacian."""
        check_is_fitted(self)
        return self._likelihood(X_test, self.result_, self.location_)

    def _likelihood(self, X: Any, result: Result, location: Array) -> float:
        finite = True if self.missing == "error" else "allow-nan"
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite=finite, reset=False)
        method = self.covariance if self.covariance in covariances.METHODS else "pearson"
        S = covariances.covariance(X - location, False, method=method, missing=self.missing)
        rank = result.problem.structure.rank(X.shape[1])
        return float(-(deviance(result, S) + rank * np.log(2 * np.pi)) / 2)

    def to_networkx(self) -> Any:
        check_is_fitted(self)
        return self.result_.to_networkx()
