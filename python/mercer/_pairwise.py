"""Estimators that name their kernel as scikit-learn's pairwise_kernels does."""

from typing import Any

from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.validation import validate_data

from ._base import Machine
from ._data import ACCEPTED, Data
from ._kernels import SPECS, kernel_spec
from ._library import Matrix

PAIRWISE_SPECS = SPECS | {
    "polynomial": SPECS["poly"],
    "laplacian": "laplacian(gamma={gamma!r})",
    "chi2": "chi2(gamma={gamma!r})",
}


class PairwiseMachine(Machine):
    gamma: float | None
    degree: float
    coef0: float
    kernel_params: dict[str, Any] | None

    def _evaluates_in_python(self) -> bool:
        fractional = self.kernel in ("poly", "polynomial") and self.degree % 1 != 0
        return callable(self.kernel) or self.kernel in ("cosine", "additive_chi2") or fractional

    def _evaluate(self, X: Matrix, training: Matrix) -> Matrix:
        given = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        parameters = (self.kernel_params or {}) if callable(self.kernel) else given
        return pairwise_kernels(X, training, self.kernel, filter_params=True, **parameters)

    def _read(self, X: Matrix, *, reset: bool) -> tuple[Data, Matrix]:
        if self._evaluates_in_python():
            X = validate_data(self, X, reset=reset, **ACCEPTED)
        return super()._read(X, reset=reset)

    def _default_gamma(self) -> float:
        if self.gamma is not None:
            raise TypeError(f"gamma must be a number or None, not {self.gamma!r}")
        return 1 if self.kernel == "chi2" else 1 / self.n_features_in_

    def _spec(self) -> str:
        if self._evaluates_in_python():
            return "precomputed"
        return kernel_spec(self, PAIRWISE_SPECS, self._default_gamma)
