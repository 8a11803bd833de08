"""scikit-learn's kernel principal component analysis."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_scalar

from ._data import Data
from ._library import Array, Matrix
from ._model import Model
from ._pairwise import PAIRWISE_SPECS, PairwiseMachine
from ._ridge import KernelRidge
from ._spectrum import Decomposition

if TYPE_CHECKING:
    from typing_extensions import Self

SOLVERS = ("auto", "dense", "arpack", "randomized")


def precision_of(X: Matrix) -> type:
    return np.float32 if X.dtype == np.float32 else np.float64


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PairwiseMachine):  # type: ignore[misc]
    """Kernel PCA, with the parameters of sklearn.decomposition.KernelPCA."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Matrix, y: object = None) -> "Self":
        """Finds the principal axes of the centred kernel. y is not used."""
        if self.n_components is not None:
            check_scalar(self.n_components, "n_components", Integral, min_val=1)
        if self.eigen_solver not in SOLVERS:
            raise ValueError(f"eigen_solver must be one of {SOLVERS}, not {self.eigen_solver!r}")
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise ValueError("Cannot fit_inverse_transform with a precomputed kernel.")
        self._fit(X, None, None)
        return self

    def _set_targets(self, data: Data, y: Any) -> None:
        pass

    def _solve(self, data: Data, X: Matrix, weights: Array | None) -> Model:
        count = min(self.n_components or data.rows, data.rows)
        found = Decomposition(
            data,
            kernel=self._spec(),
            top=count,
            components=count,
            center=True,
            drop_zero_components=bool(self.remove_zero_eig or self.n_components is None),
            components_only=True,
        )
        self.eigenvectors_ = found.eigenvectors()
        self.eigenvalues_ = data.rows * found.listed("eigenvalues")[
            : found.summary.components
        ].clip(0)
        return found.projection  # type: ignore[no-any-return]

    def _set_attributes(self, X: Matrix, weights: Array | None) -> None:
        inputs = X if self._training is None else self._training
        self.X_fit_ = inputs.copy() if self.copy_X else inputs
        self.gamma_ = self._default_gamma() if self.gamma is None else self.gamma
        if self.fit_inverse_transform:
            self.X_transformed_fit_ = self._coordinates()
            shared = {name: getattr(self, name) for name in KernelRidge().get_params()}
            if isinstance(self.kernel, str) and self.kernel in PAIRWISE_SPECS:  # not a spec
                shared["gamma"] = self.gamma_
            targets = inputs.toarray() if sparse.issparse(inputs) else inputs
            self._inverse = KernelRidge(**shared).fit(self.X_transformed_fit_, targets)
            self.dual_coef_ = self._inverse.dual_coef_

    def _coordinates(self) -> Array:
        values = self.eigenvectors_ * np.sqrt(self.eigenvalues_)
        return np.asarray(values, precision_of(self.X_fit_))

    def fit_transform(self, X: Matrix, y: object = None) -> Array:
        """Fits, and gives the coordinates of the same rows."""
        return self.fit(X)._coordinates()

    def transform(self, X: Matrix) -> Array:
        """Each row's coordinates along the principal axes."""
        self._check_fitted()
        data, X = self._read(X, reset=False)
        values = self._model.predict(data, "values")[0]
        return np.asarray(values[:, : self._n_features_out], precision_of(X))

    def inverse_transform(self, X: Matrix) -> Array:
        """Inputs that have about these coordinates, by kernel ridge regression."""
        if not (self.fit_inverse_transform and "_inverse" in vars(self)):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True")
        return self._inverse.predict(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
