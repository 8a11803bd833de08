"""scikit-learn's Gaussian-process regression."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel
from sklearn.utils import Tags, check_random_state, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ._context import Context, warn
from ._covariance import translate
from ._data import one_each
from ._library import Array, Matrix, numbers
from ._machines import KernelRegressor
from ._process import Evidence, Posterior, covariance_matrix

if TYPE_CHECKING:
    from typing_extensions import Self

BAND_CELLS = 1 << 24  # kernel values held at once when predicting


def warn_at_bounds(kernel: Any) -> None:
    free = [each for each in kernel.hyperparameters if not each.fixed]
    entries = [(each, j) for each in free for j in range(each.n_elements)]
    close = np.isclose(kernel.bounds, kernel.theta[:, None])
    for (each, j), (low, high) in zip(entries, close, strict=True):
        if low or high:
            side, remedy = ("lower", "Decreasing") if low else ("upper", "Increasing")
            warn(
                f"The optimal value found for dimension {j} of parameter {each.name} is close to "
                f"the specified {side} bound {each.bounds[j][0 if low else 1]}. {remedy} the bound "
                "and calling fit again may find a better value.",
                ConvergenceWarning,
            )


def minimise(objective: Any, theta: Array, bounds: Array) -> tuple[Array, float]:
    result = optimize.minimize(objective, theta, method="L-BFGS-B", jac=True, bounds=bounds)
    if not result.success:
        warn(f"lbfgs failed to converge: {result.message}", ConvergenceWarning)
    return result.x, result.fun


def by_target(values: Array) -> Array:
    """One target has no axis."""
    return values[..., 0] if values.shape[-1] == 1 else values


class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the parameters and kernels of sklearn.gaussian_process.GaussianProcessRegressor."""

    _general = (KernelRegressor,)

    def __init__(
        self,
        kernel: Any = None,
        *,
        alpha: ArrayLike = 1e-10,
        optimizer: Any = "fmin_l_bfgs_b",
        n_restarts_optimizer: int = 0,
        normalize_y: bool = False,
        copy_X_train: bool = True,
        n_targets: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.optimizer = optimizer
        self.n_restarts_optimizer = n_restarts_optimizer
        self.normalize_y = normalize_y
        self.copy_X_train = copy_X_train
        self.n_targets = n_targets
        self.random_state = random_state

    def fit(self, X: Matrix, y: ArrayLike) -> "Self":
        """Finds the hyperparameters of greatest evidence, and conditions on the rows."""
        before = dict(vars(self))
        try:
            self._fit(X, y)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _fit(self, X: Matrix, y: Any) -> None:
        if not (callable(self.optimizer) or self.optimizer in ("fmin_l_bfgs_b", None)):
            raise ValueError(
                f"optimizer must be 'fmin_l_bfgs_b', a callable or None, not {self.optimizer!r}"
            )
        check_scalar(self.n_restarts_optimizer, "n_restarts_optimizer", Integral, min_val=0)
        self.kernel_ = self._prior_kernel()
        X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self.X_train_ = X.copy() if self.copy_X_train else X
        self._set_targets(numbers(y))
        covariance = translate(self.kernel_, X.shape[1])
        training = self.X_train_, self.y_train_, self._noise(len(X))
        evidence = Evidence(self._context(), covariance, *training)
        learns = self.optimizer is not None and self.kernel_.n_dims > 0
        theta = self.kernel_.theta
        theta, value = self._search(evidence) if learns else (theta, evidence.at(theta))
        if value == -np.inf:
            raise np.linalg.LinAlgError(
                f"{evidence.failure}. Under {self.kernel_}, try gradually increasing alpha"
            )
        if learns:
            self.kernel_.theta = theta
            warn_at_bounds(self.kernel_)
        self.log_marginal_likelihood_value_ = value
        self._posterior = Posterior(covariance, theta, *training)

    def _context(self) -> Context:
        return Context(type(self), *self._general)

    def _prior_kernel(self) -> Any:
        if self.kernel is None:
            return ConstantKernel() * RBF()
        if not isinstance(self.kernel, Kernel):
            raise TypeError(
                f"kernel must come from sklearn.gaussian_process.kernels, not {self.kernel!r}; "
                "KernelRegressor takes a spec"
            )
        return clone(self.kernel)

    def _set_targets(self, y: Array) -> None:
        count = y.size // len(y)
        if self.n_targets not in (None, count):
            raise ValueError(
                "The number of targets seen in `y` is different from the parameter `n_targets`. "
                f"Got {count} != {self.n_targets}."
            )
        self._y_train_mean, self._y_train_std = np.zeros(count), np.ones(count)
        if self.normalize_y:
            deviation = np.atleast_1d(y.std(axis=0))
            self._y_train_mean = np.atleast_1d(y.mean(axis=0))
            self._y_train_std = np.where(deviation < 10 * np.finfo(float).eps, 1, deviation)
        self.y_train_ = (y - self._y_train_mean) / self._y_train_std

    def _noise(self, rows: int) -> Array:
        alpha = np.array(self.alpha, np.float64)
        if not (np.isfinite(alpha) & (alpha >= 0)).all():
            raise ValueError(f"alpha must be finite and at least 0, not {alpha}")
        return one_each(np.full(rows, alpha.item()) if alpha.size == 1 else alpha, rows, "alpha")

    def _search(self, evidence: Evidence) -> tuple[Array, float]:
        """The best theta over all starts, and its evidence."""
        bounds, generator = self.kernel_.bounds, check_random_state(self.random_state)
        if self.n_restarts_optimizer and not np.isfinite(bounds).all():
            raise ValueError("n_restarts_optimizer above 0 requires that all bounds are finite")
        restarts = [generator.uniform(*bounds.T) for _ in range(self.n_restarts_optimizer)]
        optima = [self._climb(evidence, start, bounds) for start in [self.kernel_.theta, *restarts]]
        return max(optima, key=lambda optimum: optimum[1])

    def _climb(self, evidence: Evidence, start: Array, bounds: Array) -> tuple[Array, float]:
        def objective(theta: ArrayLike, eval_gradient: bool = True) -> Any:
            result = evidence.at(numbers(theta), eval_gradient)
            return (-result[0], -result[1]) if eval_gradient else -result

        if not callable(self.optimizer) and evidence.is_separable():
            return evidence.climb(start, bounds)
        optimizer = self.optimizer if callable(self.optimizer) else minimise
        theta, least = optimizer(objective, start, bounds=bounds)
        return numbers(theta), -float(least)

    @property
    def L_(self) -> Array:
        """The lower Cholesky factor of the training rows' covariance, with alpha."""
        check_is_fitted(self, "_posterior")
        return self._posterior.factor

    @property
    def alpha_(self) -> Array:
        """The coefficients of the training rows."""
        check_is_fitted(self, "_posterior")
        return self._posterior.coefficients

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """The evidence at theta, by default the fitted one, and on request its gradient.

        Without `clone_kernel`, kernel_ takes that theta."""
        check_is_fitted(self, "_posterior")
        if theta is None:
            if eval_gradient:
                raise ValueError("Gradient can only be evaluated for theta!=None")
            return self.log_marginal_likelihood_value_
        theta, fitted = numbers(theta).ravel(), self._posterior
        if len(theta) != len(fitted.theta):
            raise ValueError(f"theta needs {len(fitted.theta)} entries, not {len(theta)}")
        if not clone_kernel:
            self.kernel_.theta = theta
        evidence = Evidence(self._context(), fitted.covariance, fitted.X, fitted.y, fitted.noise)
        return evidence.at(theta, eval_gradient)

    def predict(self, X: Matrix, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean, and on request the deviations or the covariance. Before a fit, the prior's."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        moments = self._posterior_moments if hasattr(self, "_posterior") else self._prior_moments
        mean, spread = moments(X, return_std, return_cov)
        if spread is None:
            return by_target(mean)
        if return_std and (spread < 0).any():
            warn("Predicted variances smaller than 0. Setting those variances to 0.")
        return by_target(mean), by_target(np.sqrt(spread.clip(0)) if return_std else spread)

    def _prior_moments(self, X: Array, variances: bool, full: bool) -> tuple[Array, Array | None]:
        """The mean, and the variances or the covariance. The last axis of each is the target."""
        kernel, targets = self._prior_kernel(), np.ones(self.n_targets or 1)
        covariance, spread = translate(kernel, X.shape[1]), None
        if variances or full:
            shared = covariance_matrix(covariance, kernel.theta, X) if full else kernel.diag(X)
            spread = np.multiply.outer(shared, targets)
        return np.zeros((len(X), len(targets))), spread

    def _posterior_moments(
        self, X: Array, variances: bool, full: bool
    ) -> tuple[Array, Array | None]:
        fitted, means, shared = self._posterior, [], []
        for band in gen_batches(len(X), len(X) if full else BAND_CELLS // len(fitted.X) + 1):
            cross = fitted.cross(X[band])
            means.append(cross @ fitted.coefficients.reshape(len(fitted.X), -1))
            if full:
                V = fitted.whiten(cross)
                shared.append(covariance_matrix(fitted.covariance, fitted.theta, X) - V.T @ V)
            elif variances:
                V = fitted.whiten(cross)
                shared.append(self.kernel_.diag(X[band]) - np.einsum("ij,ij->j", V, V))
        spread = np.multiply.outer(np.concatenate(shared), self._y_train_std**2) if shared else None
        return np.concatenate(means) * self._y_train_std + self._y_train_mean, spread

    def sample_y(self, X: Matrix, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Draws of the process at X, of shape (rows, n_samples) or (rows, targets, n_samples)."""
        draw = check_random_state(random_state).multivariate_normal
        mean, covariance = self.predict(X, return_cov=True)
        if mean.ndim == 1:
            return np.asarray(draw(mean, covariance, n_samples).T)
        targets = range(mean.shape[1])
        return np.stack([draw(mean[:, t], covariance[..., t], n_samples).T for t in targets], 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
