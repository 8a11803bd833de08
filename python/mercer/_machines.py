"""Estimators for every loss and solver, with the defaults of the `mercer fit` command."""

import functools
import inspect
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from ._base import Classifier, Machine
from ._context import CONTEXT_PARAMETERS
from ._data import Data, read_targets
from ._library import Array, Matrix
from ._model import Model

if TYPE_CHECKING:
    from typing_extensions import Self

Scale = Literal["auto", "none", "standard", "minmax", "rank"]
Solver = Literal["auto", "direct", "cg", "gd"]


@functools.cache
def option_names(kind: type) -> list[str]:
    """An estimator's parameters, but for those of its context."""
    return [name for name in inspect.signature(kind).parameters if name not in CONTEXT_PARAMETERS]


def read_centers(parameters: dict[str, Any], data: Data) -> dict[str, Any]:
    """Centres given as rows go in a field of their own."""
    centers = parameters.get("centers")
    if centers is None or isinstance(centers, Integral):
        return parameters
    return parameters | {
        "centers": None,
        "center_data": Data.of(data.context, centers, data.columns),
    }


class GeneralMachine(Machine):
    _task: str
    _reads_tables = True

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Self":
        """Minimises the weighted mean loss plus lam / 2 times the squared norm of the function."""
        self._fit(X, y, sample_weight)
        return self

    def _options(self, data: Data, X: Matrix, weights: Array | None) -> dict[str, Any]:
        kind: type = type(self)
        options = {name: getattr(self, name) for name in option_names(kind)}
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        return read_centers(options, data) | {"kernel": kernel, "task": self._task}

    def _by_function(self, values: Array) -> Array:
        return values

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.support_ = model.stored_rows()
        self.intercept_ = self._by_function(model.intercepts())

    @property
    def dual_coef_(self) -> Array:
        """The coefficients, with a row for each function and a column for each of support_."""
        self._check_fitted()
        return self._by_function(self._model.coefficients().T).T

    @property
    def coef_(self) -> Array:
        """Each function's weights on the features of the scaled inputs, under a feature map."""
        self._check_fitted()
        try:
            return self._by_function(self._model.weights().T).T
        except ValueError as error:
            raise AttributeError(str(error)) from None

    @property
    def feature_importances_(self) -> Array:
        """How much the kernel stretches each scaled input column, as shares that sum to 1."""
        self._check_fitted()
        if (scales := self._model.relevance()) is None:
            raise AttributeError("feature_importances_ needs a kernel with a scale or a matrix")
        return np.asarray(scales / (scales.sum() or 1))


class KernelClassifier(Classifier, GeneralMachine):
    """Classification under the hinge, squared-hinge, logistic or squared loss.

    `kernel` is a spec or a callable. `C` and `lam` are one number, C = 1 / (n lam), so give at most
    one. A parameter left at None takes the library's default, and one that the loss cannot use is
    an error. A DataFrame may hold categories, dates and missing cells, and is standardised.

    The loss is the hinge unless given. `kernel="auto"` learns a kernel, chooses whichever of the
    loss, the scaling and C are not given, and has probabilities. summary_ holds what was chosen.

    With two classes, `threshold` is the least probability, or without one the least score, at
    which the `positive` class is predicted: by default the rarer. "f1" and "balanced" choose it on
    held-out rows."""

    _task = "classify"
    threshold = positive = None  # for pickles that are older than these parameters

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        loss: Literal["auto", "hinge", "squared-hinge", "logistic", "squared"] = "auto",
        C: float | Literal["learn"] | None = None,
        lam: float | None = None,
        nu: float | None = None,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        probability: bool = False,
        threshold: float | Literal["f1", "balanced"] | None = None,
        positive: Any = None,
        fit_intercept: bool = True,
        scale: Scale = "auto",
        solver: Solver = "auto",
        centers: int | Matrix | None = None,
        center_choice: Literal["uniform", "pivoted"] | None = None,
        tol: float | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        memory: float | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def _by_function(self, values: Array) -> Array:
        return self._oriented(values)

    def _calibrates(self) -> Any:
        return str(self.kernel).strip().lower() == "auto" or super()._calibrates()


class KernelRegressor(MultiOutputMixin, RegressorMixin, GeneralMachine):  # type: ignore[misc]
    """Regression of one or more targets: the squared, epsilon, Huber, quantile or Poisson loss.

    The parameters follow KernelClassifier's, and the loss is the squared unless given. `lam=0`
    gives the minimum-norm interpolant. `intervals=True` allows predict_interval, as "auto" does."""

    _task = "regress"
    intervals = False  # for pickles that are older than this parameter

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        loss: Literal["auto", "squared", "epsilon", "huber", "quantile", "poisson"] = "auto",
        C: float | Literal["learn"] | None = None,
        lam: float | None = None,
        epsilon: float | None = None,
        nu: float | None = None,
        delta: float | None = None,
        quantile: float | None = None,
        intervals: bool = False,
        fit_intercept: bool = True,
        scale: Scale = "auto",
        solver: Solver = "auto",
        centers: int | Matrix | None = None,
        center_choice: Literal["uniform", "pivoted"] | None = None,
        tol: float | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        memory: float | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())

    def _set_targets(self, data: Data, y: Any) -> None:
        targets = read_targets(y)
        self._target_shape = targets.shape[1:]
        data.set_targets(targets, y)

    def predict(self, X: Matrix, return_std: bool = False) -> Any:
        """The values. With `return_std`, also their Gaussian-process deviations, without noise."""
        outputs = self._predict(X, "values", *(["deviations"] if return_std else []))
        shaped = tuple(np.reshape(output, (-1, *self._target_shape)) for output in outputs)
        return shaped if return_std else shaped[0]

    def predict_interval(self, X: Matrix, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and the upper ends of intervals that hold new targets with this probability."""
        lower, upper = self._predict(X, "lower", "upper", level=level)
        return lower.reshape(-1, *self._target_shape), upper.reshape(-1, *self._target_shape)
