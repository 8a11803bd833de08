"""GaussianProcessRegressor against scikit-learn's."""

import inspect
import os
import pickle
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from sklearn import gaussian_process
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import (
    RBF,
    CompoundKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    PairwiseKernel,
    RationalQuadratic,
)
from sklearn.gaussian_process.kernels import ConstantKernel as Constant
from sklearn.gaussian_process.kernels import WhiteKernel as White

import mercer
from mercer._context import Listener

KINDS = mercer.GaussianProcessRegressor, gaussian_process.GaussianProcessRegressor
KERNELS = [
    Constant(2),
    White(0.3),
    RBF(0.7),
    RBF([0.7]),
    RBF([0.5, 1, 2]),
    RBF([0.5, 1, 2], "fixed") * Constant(2),
    *(Matern(0.8, nu=nu) for nu in (0.5, 1.5, 2.5, np.inf)),
    *(Matern([0.5, 1, 2], nu=nu) for nu in (0.5, 1.5)),
    RationalQuadratic(0.8, 1.7),
    RationalQuadratic(0.8, 1.7, alpha_bounds="fixed"),
    ExpSineSquared(0.9, 1.3),
    ExpSineSquared(0.9, 1.3, periodicity_bounds="fixed") * RBF(3),
    DotProduct(0.6),
    DotProduct(0, "fixed") + Constant(0, "fixed"),
    Constant(2) * Constant(0.7) + Constant(3, "fixed") * RBF(0.7) + White(0.1),
    RBF(2) * Constant(2) * (Matern(1.2) + Constant(0.5) * DotProduct(0.6)),
    Constant(2) * (RBF(0.7) + White(0.1)) + White(0.2, "fixed") + White(0.3),
    DotProduct(0.6) ** 2,
    (Constant(2) * RBF([0.5, 1, 2]) * RationalQuadratic(0.8, 1.7) * Matern(nu=0.5)) ** 0.7,
    ExpSineSquared(0.9, 1.3) ** 1.5,
    (Matern(0.8) + White(0.1) + Constant(0.5)) ** 2,
]
# scikit-learn's gradients of these are differences.
DIFFERENCED = [
    Matern(0.8, nu=1.1),
    *(PairwiseKernel(0.4, metric=name) for name in ("linear", "rbf", "laplacian", "chi2", "poly")),
    PairwiseKernel(0.4, metric="poly", pairwise_kernels_kwargs={"degree": 2, "coef0": 0.5}),
    PairwiseKernel(0.01, metric="sigmoid"),
]


def sample(rows=40, columns=3, targets=None, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (rows, columns))
    y = np.sin(X @ rng.uniform(0.5, 1.5, (columns, targets or 1)))
    y += 0.1 * rng.normal(size=y.shape)
    return X, y if targets else y[:, 0]


def fit_both(X, y, *arguments, **parameters):
    return [kind(*arguments, **parameters).fit(X, y) for kind in KINDS]


def assert_same_predictions(ours, theirs, X, tolerance=1e-8):
    assert_allclose(ours.predict(X), theirs.predict(X), atol=tolerance, strict=True)
    for extra in {"return_std": True}, {"return_cov": True}:
        for a, b in zip(ours.predict(X, **extra), theirs.predict(X, **extra), strict=True):
            assert_allclose(a, b, atol=tolerance, strict=True)


def test_parameters_and_defaults_are_scikit_learns():
    ours, theirs = (inspect.signature(kind).parameters.values() for kind in KINDS)
    for a, b in zip(ours, theirs, strict=True):
        assert (a.name, a.kind, a.default) == (b.name, b.kind, b.default)


@pytest.mark.parametrize("kernel", KERNELS + DIFFERENCED, ids=repr)
def test_evidence_gradient_and_posterior(kernel):
    X, y = sample(columns=1 if "ExpSine" in repr(kernel) else 3)
    ours, theirs = fit_both(X[:30], y[:30], kernel, alpha=0.05, optimizer=None)
    assert ours.kernel_ == kernel
    assert_allclose(ours.log_marginal_likelihood(), theirs.log_marginal_likelihood(), 1e-9)
    assert_allclose(ours.L_, theirs.L_, atol=1e-9)
    assert_allclose(ours.alpha_, theirs.alpha_, atol=1e-8)
    assert_same_predictions(ours, theirs, X[25:])
    theta = kernel.theta + np.linspace(0.1, 0.3, kernel.n_dims)
    value, gradient = ours.log_marginal_likelihood(theta, eval_gradient=True)
    expected, slopes = theirs.log_marginal_likelihood(theta, eval_gradient=True)
    assert_allclose([value, ours.log_marginal_likelihood(theta)], expected, 1e-9)
    tolerance = 1e-2 if any(kernel is each for each in DIFFERENCED) else 1e-6
    assert_allclose(gradient, slopes, tolerance, tolerance)


@pytest.mark.parametrize("targets", [None, 1, 2])
@pytest.mark.parametrize("normalize", [False, True])
def test_targets_and_noise_for_each_row(targets, normalize):
    X, y = sample(targets=targets)
    alpha, kernel = np.linspace(0.01, 0.2, 30), 2 * RBF() + White(0.1)
    given = {"alpha": alpha, "optimizer": None, "normalize_y": normalize}
    ours, theirs = fit_both(X[:30], 3 * y[:30] + 5, kernel, **given)
    for name in "X_train_", "y_train_", "alpha_", "log_marginal_likelihood_value_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, strict=True)
    assert_same_predictions(pickle.loads(pickle.dumps(ours)), theirs, X[30:])
    assert_allclose(ours.sample_y(X[30:], 3), theirs.sample_y(X[30:], 3), atol=1e-6, strict=True)


@pytest.mark.parametrize("n_targets", [None, 2])
@pytest.mark.parametrize("kernel", [None, 2 * Matern() + White(0.1)])
def test_the_prior(kernel, n_targets):
    X = sample(rows=6)[0]
    ours, theirs = (kind(kernel, n_targets=n_targets) for kind in KINDS)
    assert_same_predictions(ours, theirs, X)
    assert_allclose(ours.sample_y(X, 3), theirs.sample_y(X, 3), atol=1e-6, strict=True)
    assert not hasattr(ours, "L_")


def test_predicting_in_bands(monkeypatch):
    X, y = sample()
    monkeypatch.setattr("mercer._gaussian.BAND_CELLS", 100)
    assert_same_predictions(*fit_both(X[:20], y[:20], alpha=0.1, optimizer=None), X)


@pytest.mark.parametrize(
    ("kernel", "alpha"),
    [
        (None, 0.01),
        (1 * RBF([1, 1]) + White(), 1e-10),
        (1 * Matern([1, 1], nu=2.5) + White(), 1e-10),
        (1 * RationalQuadratic(alpha_bounds=(0.1, 10)) + White(0.01, "fixed"), 1e-10),
        (1 * Matern(nu=0.5) + DotProduct(), 0.01),
        (1 * RBF(length_scale_bounds=(0, np.inf)) + White(1, (0, np.inf)), 1e-10),
        (1 * (RBF() + White(0.1)), 1e-10),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:The optimal value", "ignore:divide by zero")
def test_the_fitted_evidence(kernel, alpha):
    X, y = sample(rows=60, columns=2)
    ours, theirs = fit_both(X, y, kernel, alpha=alpha)
    value = ours.log_marginal_likelihood_value_
    assert value > theirs.log_marginal_likelihood_value_ - 0.01
    assert_allclose(theirs.log_marginal_likelihood(ours.kernel_.theta), value, 1e-8)
    assert_same_predictions(ours, theirs, X[:10] + 0.1, 0.01)


@pytest.mark.parametrize(("spread", "size"), [(0.2, 0.01), (1, 0.01), (0.2, 30), (10, 30)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_distant_start_ends_at_a_maximum(spread, size):
    """It need not be the one that scikit-learn finds from the same start."""
    X, y = sample(rows=60, seed=2)
    ours = KINDS[0](1 * RBF([1, 1, 1]) + White()).fit(spread * X, size * y)
    resumed = KINDS[1](ours.kernel_).fit(spread * X, size * y)
    assert resumed.log_marginal_likelihood() == pytest.approx(
        ours.log_marginal_likelihood(), abs=0.01
    )


@pytest.mark.filterwarnings("ignore:The optimal value")
def test_restarts_escape_a_poor_start():
    X, y = sample(columns=1)
    kernel = 1 * RBF(1e-5, (1e-5, 10)) + White(1, (1e-3, 10))
    once, again, repeated = (
        KINDS[0](kernel, n_restarts_optimizer=count, random_state=0).fit(X, y)
        for count in (0, 5, 5)
    )
    assert again.log_marginal_likelihood_value_ > once.log_marginal_likelihood_value_ + 10
    assert_array_equal(again.kernel_.theta, repeated.kernel_.theta)


def test_a_callable_optimizer_gets_scikit_learns_starts():
    starts = []

    def optimizer(objective, theta, bounds):
        starts.append(theta)
        assert_allclose(objective(theta, eval_gradient=False), objective(theta)[0])
        result = optimize.minimize(objective, theta, jac=True, bounds=bounds)
        return result.x, result.fun

    given = {"optimizer": optimizer, "n_restarts_optimizer": 2, "random_state": 1}
    ours, theirs = fit_both(*sample(), RBF(1, (0.1, 10)) + White(0.1, (1e-4, 1)), **given)
    assert_allclose(starts[:3], starts[3:])
    assert_allclose(ours.kernel_.theta, theirs.kernel_.theta, atol=1e-3)


def test_an_optimum_at_a_bound_warns_in_scikit_learns_words():
    kernel = RBF([0.4, 8], [(0.3, 0.5), (5, 10)]) + White(1e-3, "fixed")
    X, y = sample(columns=2)
    messages = []
    for kind in KINDS:
        with pytest.warns(ConvergenceWarning) as caught:
            kind(kernel, alpha=0.1).fit(X, y)
        messages.append([str(warning.message) for warning in caught])
    assert len(messages[0]) == 2
    assert messages[0] == messages[1]


@pytest.mark.filterwarnings("ignore:The optimal value", "ignore:Predicted variances")
def test_noiseless_data_at_the_defaults():
    X = np.linspace(0, 5, 50)[:, None]
    for y in np.sin(X[:, 0]), X[:, 0] ** 2:
        mean, deviation = KINDS[0]().fit(X, y).predict(X, return_std=True)
        assert_allclose([mean - y, deviation], 0, atol=0.01)


class Custom(RBF):
    pass


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"kernel": 2 * ExpSineSquared()}, "ExpSineSquared is a covariance on one column"),
        ({"kernel": RBF() + Custom()}, "Custom is not a kernel"),
        ({"kernel": CompoundKernel([RBF()])}, "CompoundKernel is not a kernel"),
        ({"kernel": Matern() ** 0.5}, "Matern.*only whole exponents"),
        ({"kernel": RBF() ** -1}, "must be positive"),
        ({"kernel": DotProduct() * White()}, "not stationary"),
        ({"kernel": PairwiseKernel(metric="cosine")}, "cosine.*the metric must be"),
        ({"kernel": RBF([1, 2])}, "2 length scales, for 3 columns"),
        ({"alpha": [1, 2]}, "alpha needs one value for each of 40 rows"),
        ({"alpha": -1}, "at least 0"),
        ({"optimizer": "adam"}, "optimizer must be"),
        ({"n_targets": 2}, "n_targets"),
        ({"kernel": RBF(1, (1, np.inf)), "n_restarts_optimizer": 1}, "bounds are finite"),
    ],
)
def test_what_is_refused(parameters, words):
    model = KINDS[0](**parameters)
    with pytest.raises(ValueError, match=words):
        model.fit(*sample())
    assert not hasattr(model, "kernel_")


@pytest.mark.parametrize("optimizer", [None, "fmin_l_bfgs_b"])
def test_a_singular_covariance(optimizer):
    with pytest.raises(np.linalg.LinAlgError, match="increasing alpha"):
        KINDS[0](RBF(), alpha=0, optimizer=optimizer).fit([[0], [0], [1]], [0, 1, 2])
    model = KINDS[0](RBF(), alpha=0, optimizer=None).fit([[0], [1]], [0, 1])
    assert model.log_marginal_likelihood([50], eval_gradient=True) == (-np.inf, 0)


def test_ctrl_c_leaves_the_estimator_as_it_was(monkeypatch):
    X, y = sample(rows=600)
    model = KINDS[0](1 * RBF() + White()).fit(X[:40], y[:40])
    before, sent = model.predict(X[:5]), []

    def interrupt(listener, stage, fraction):
        if not sent:
            sent.append(stage)
            os.kill(os.getpid(), signal.SIGINT)
        return not listener.cancelled

    monkeypatch.setattr(Listener, "progress", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert_array_equal(model.predict(X[:5]), before)


@pytest.mark.filterwarnings("ignore:The optimal value")
def test_mauna_loa(public_table):
    table = public_table("co2.csv")
    X, y = table[["year"]], table.co2 - table.co2.mean()
    kernel = (
        66**2 * RBF(67)
        + 2.4**2 * RBF(90) * ExpSineSquared(1.3, 1, periodicity_bounds="fixed")
        + 0.66**2 * RationalQuadratic(1.2, 0.78)
        + 0.18**2 * RBF(0.134)
        + White(0.19**2)
    )
    model = KINDS[0](kernel, alpha=0).fit(X, y)
    assert model.log_marginal_likelihood(kernel.theta) == pytest.approx(-117.023, abs=1e-3)
    assert model.log_marginal_likelihood_value_ == pytest.approx(-115.050, abs=0.5)
    theirs = KINDS[1](model.kernel_, alpha=0, optimizer=None).fit(X, y)
    assert_same_predictions(model, theirs, X[-24:] + 2, 1e-5)
