"""scikit-learn's kernel ridge regression."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from ._data import Data, read_targets
from ._library import Array, Matrix
from ._machines import KernelRegressor
from ._pairwise import PairwiseMachine

if TYPE_CHECKING:
    from typing_extensions import Self


class KernelRidge(MultiOutputMixin, RegressorMixin, PairwiseMachine):  # type: ignore[misc]
    """Kernel ridge regression, with the parameters of sklearn.kernel_ridge.KernelRidge."""

    dual_coef_: Array
    _general = (KernelRegressor,)

    def __init__(
        self,
        alpha: ArrayLike = 1,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Solves (K + alpha I) dual_coef_ = y, for one target or several."""
        targets, alphas = read_targets(y), np.asarray(self.alpha, np.float64).ravel()
        if not (np.isfinite(alphas) & (alphas >= 0)).all():
            raise ValueError(f"alpha must be finite and at least 0, not {self.alpha}")
        if len(alphas) not in (1, targets.size // len(targets)):
            raise ValueError("alpha must be one number, or one for each target")
        parts = []
        if np.ptp(alphas) == 0:
            self._fit(X, y, sample_weight)
            self.dual_coef_ = self.dual_coef_.reshape(targets.shape)
        else:
            parts = [
                clone(self).set_params(alpha=alpha).fit(X, column, sample_weight)
                for alpha, column in zip(alphas, targets.T, strict=True)
            ]
            self.__dict__.update(vars(parts[0]) | self.get_params(deep=False))
            self.dual_coef_ = np.column_stack([part.dual_coef_ for part in parts])
        self._parts = parts  # a model has one alpha, so targets with their own are fitted apart
        return self

    def _options(self, data: Data, X: Matrix, weights: Array | None) -> dict[str, Any]:
        alpha = float(np.ravel(self.alpha)[0])
        strength = {"C": 1 / alpha} if alpha else {"lam": 0}
        fixed = {"task": "regress", "loss": "squared", "scale": "none", "fit_intercept": False}
        return {"kernel": self._spec(), **strength, **fixed}

    def _set_attributes(self, X: Matrix, weights: Array | None) -> None:
        self.X_fit_ = X if self._training is None else self._training
        self.dual_coef_ = np.zeros((X.shape[0], self._model.summary.target_count))
        self.dual_coef_[self._model.stored_rows()] = self._model.coefficients().T

    def predict(self, X: Matrix) -> Array:
        """The targets' values at each row."""
        check_is_fitted(self)
        if self._parts:
            return np.column_stack([part.predict(X) for part in self._parts])
        return self._predict(X, "values")[0].reshape(-1, *self.dual_coef_.shape[1:])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, which `mercer.load` and the `mercer` command read."""
        check_is_fitted(self)
        if self._parts:
            raise ValueError("a model file holds one alpha, not one for each target; use pickle")
        super().save(path)
