"""scikit-learn's support vector machines. docs/python.md lists the differences."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import OutlierMixin, RegressorMixin
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight

from ._base import Classifier, Machine, class_pairs
from ._data import Data, read_targets
from ._exported import LibsvmAttributes, frozen
from ._kernels import SPECS, kernel_spec, scale_gamma
from ._library import Array, Matrix
from ._machines import KernelClassifier, KernelRegressor
from ._model import Model
from ._wording import reword

if TYPE_CHECKING:
    from typing_extensions import Self

Gamma = float | Literal["scale", "auto"]
ClassWeight = dict[Any, float] | Literal["balanced"] | None


class SupportVectorMachine(LibsvmAttributes, Machine):
    _loss: str

    def _reword(self, message: str, sample_weight: ArrayLike | None) -> str:
        return reword(message, self, sample_weight)

    def _gamma_of(self, X: Matrix, weights: Array | None) -> float:
        if self.gamma not in ("scale", "auto"):
            raise ValueError(f"gamma must be 'scale', 'auto' or a number, not {self.gamma!r}")
        return scale_gamma(X, weights) if self.gamma == "scale" else 1 / int(X.shape[1])

    def _options(self, data: Data, X: Matrix, weights: Array | None) -> dict[str, Any]:
        kernel = "precomputed"
        if not callable(self.kernel):
            kernel = kernel_spec(self, SPECS, lambda: self._gamma_of(X, weights))
        if self.max_iter != -1 and (self.max_iter < 1 or not isinstance(self.max_iter, Integral)):
            raise ValueError(f"max_iter must be a positive integer or -1, not {self.max_iter!r}")
        own = {
            name: vars(self)[name] for name in ("C", "nu", "epsilon", "tol") if name in vars(self)
        }
        for name, value in own.items():
            if value is None:  # the library would take its default, or another formulation
                raise TypeError(f"{name} must be a number, not None")
        limit = None if self.max_iter == -1 else self.max_iter
        return own | {
            "kernel": kernel,
            "loss": self._loss,
            "scale": "none",
            "iteration_limit": limit,
        }

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.fit_status_ = int(not model.summary.converged)
        self._arrange(model)

    def _arrange(self, model: Model) -> None:
        """Sets the coefficients and their kin in scikit-learn's layout."""
        self.support_ = model.stored_rows().astype(np.int32)
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.dual_coef_ = model.coefficients()
        self.intercept_ = model.intercepts()
        self.n_iter_ = model.summary.iterations

    def _set_attributes(self, X: Matrix, weights: Array | None) -> None:
        self.shape_fit_ = getattr(self._training, "shape", X.shape)
        self.support_vectors_ = np.empty((0, 0))
        self._linear_gamma = 0.0
        if self.kernel == "linear" and self.gamma is not None:
            given = self.gamma
            self._linear_gamma = (
                float(given) if isinstance(given, Real) else self._gamma_of(X, weights)
            )
        if self.summary_["kernel"] != "precomputed":
            self.support_vectors_ = X[self.support_].astype(np.float64, copy=False)
            if sparse.issparse(X):
                self.dual_coef_ = type(X)(self.dual_coef_)

    def _by_function(self) -> Matrix:
        """The coefficients, with a row for each function and a column for each of support_."""
        return self.dual_coef_

    @property
    def coef_(self) -> Matrix:
        """The weights of each function, under the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        self._check_fitted()
        return frozen(self._by_function() @ self.support_vectors_)


class SupportVectorClassifier(Classifier, SupportVectorMachine):
    _loss = "hinge"
    _general = (KernelClassifier,)

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Fits the classes one against one."""
        self._fit(X, y, sample_weight)
        return self

    def _weigh_classes(self, weights: Array | None) -> Array:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        if self.class_weight == "balanced":
            totals = np.bincount(self._codes, weights)
            even = totals.sum() / max(np.count_nonzero(totals), 1)
            return np.asarray(np.divide(even, totals, out=np.ones(len(totals)), where=totals > 0))
        factors = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        return np.asarray(factors)

    def _options(self, data: Data, X: Matrix, weights: Array | None) -> dict[str, Any]:
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError("decision_function_shape must be 'ovr' or 'ovo'")
        self.class_weight_ = self._weigh_classes(weights)
        factors = zip(self.classes_, self.class_weight_, strict=True)
        return super()._options(data, X, weights) | {
            "class_weight": None if self.class_weight is None else dict(factors),
            "probability": self._calibrates(),
            "ties_to_first_class": not self.break_ties,
            "predict_by_score": True,
        }

    def _arrange(self, model: Model) -> None:
        """Support vectors go class by class. In the pair (a, b), those of a have their
        coefficients in row b - 1 of dual_coef_, and those of b in row a."""
        count, rows = len(self.classes_), model.stored_rows()
        codes = self._codes[rows]
        records, stored, values = model.functions()
        pairs = np.repeat(np.argsort(self._functions), records["count"])  # of each term
        a, b = (side[pairs] for side in class_pairs(count))
        table = np.zeros((count - 1, len(rows)))
        signs = self._signs[pairs] * (1 if count == 2 else -1)
        table[np.where(codes[stored] == a, b - 1, a), stored] = values * signs
        order = np.lexsort((rows, codes))
        self.support_, self.dual_coef_ = rows[order].astype(np.int32), table[:, order]
        self.n_support_ = np.bincount(codes, minlength=count).astype(np.int32)
        self.intercept_ = self._signed(model.intercepts())
        self.n_iter_ = records["iterations"][self._functions].astype(np.int32)
        calibrated = records[self._functions] if self._calibrates() else records[:0]
        self.probA_ = -calibrated["slope"]
        self.probB_ = calibrated["offset"] * self._signs[: len(calibrated)]

    def _signed(self, by_function: Array) -> Array:
        """With more than two classes, scikit-learn makes a pair positive for its earlier class."""
        return self._oriented(by_function) * (1 if len(self.classes_) == 2 else -1)

    def _by_function(self) -> Matrix:
        columns = np.argsort(self._model.stored_rows())[np.argsort(np.argsort(self.support_))]
        table = self._model.sparse_coefficients()[self._functions][:, columns]
        table.data *= np.repeat(self._signed(np.ones(table.shape[0])), np.diff(table.indptr))
        return type(self.dual_coef_)(table) if self._sparse else table

    def decision_function(self, X: Matrix) -> Array:
        """With two classes, one score. With more, one for each class, or each pair under "ovo"."""
        self._check_fitted()
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._signed(self._predict(X, "functions")[0])
        return super().decision_function(X)

    def predict(self, X: Matrix) -> Array:
        """The class with the most votes."""
        self._check_fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        # break_ties may have been set since the fit. A score, rounded, is the votes alone.
        if (
            len(self.classes_) > 2
            and bool(self.break_ties) == self._model.summary.ties_to_first_class
        ):
            scores = super().decision_function(X)
            merits = scores if self.break_ties else scores.round()
            return np.asarray(self.classes_[merits.argmax(axis=1)])
        return super().predict(X)


class SupportVectorRegressor(RegressorMixin, SupportVectorMachine):  # type: ignore[misc]
    _loss = "epsilon"
    _general = (KernelRegressor,)

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Fits one target."""
        self._fit(X, y, sample_weight)
        return self

    def _set_targets(self, data: Data, y: Any) -> None:
        targets = read_targets(y)
        data.set_targets(targets if targets.ndim == 1 else column_or_1d(targets, warn=True), y)

    def predict(self, X: Matrix) -> Array:
        """The value at each row."""
        return self._predict(X, "values")[0][:, 0]


class SVC(SupportVectorClassifier):
    """C-support vector classification, with the parameters of sklearn.svm.SVC."""

    _impl = "c_svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        probability: bool = False,
        class_weight: ClassWeight = None,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self._store(locals())


class NuSVC(SupportVectorClassifier):
    """Nu-support vector classification, with the parameters of sklearn.svm.NuSVC."""

    _impl = "nu_svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        probability: bool = False,
        class_weight: ClassWeight = None,
        decision_function_shape: Literal["ovr", "ovo"] = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self._store(locals())


class SVR(SupportVectorRegressor):
    """Epsilon-support vector regression, with the parameters of sklearn.svm.SVR."""

    _impl = "epsilon_svr"

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        self._store(locals())


class NuSVR(SupportVectorRegressor):
    """Nu-support vector regression, with the parameters of sklearn.svm.NuSVR."""

    _impl = "nu_svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        self._store(locals())


class OneClassSVM(OutlierMixin, SupportVectorMachine):  # type: ignore[misc]
    """Novelty detection, with the parameters of sklearn.svm.OneClassSVM."""

    _loss = "one-class"
    _impl = "one_class"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Gamma = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        self._store(locals())

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> "Self":
        """Finds a region that holds all but about nu of the rows. y is not used."""
        self._fit(X, None, sample_weight)
        return self

    def _set_targets(self, data: Data, y: Any) -> None:
        pass

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.offset_ = -self.intercept_

    def predict(self, X: Matrix) -> Array:
        """1 for an inlier, and -1 for an outlier."""
        return self._predict(X, "values")[0][:, 0].astype(np.intp)

    def decision_function(self, X: Matrix) -> Array:
        """Negative for outliers alone: a score within the tolerance below zero is given as zero."""
        labels, scores = self._predict(X, "values", "scores")
        return np.where(labels > 0, np.maximum(scores, 0), scores)[:, 0]

    def score_samples(self, X: Matrix) -> Array:
        """decision_function + offset_."""
        return np.asarray(self.decision_function(X) + self.offset_)
