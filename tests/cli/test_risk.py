"""`mercer risk` against closed forms, and against the same formulas in NumPy."""

import io

import numpy as np
import pytest
from pytest import approx

M = "monomials(degree=2)"
UNIFORM = ("--test-dist", "uniform(-1,1)")
FIGURES = ("bias2", "variance", "risk", "realized")

# On x = 0, 1 and y = 1.5, 2, with the truth 1 + x: f(2), norm², bias², variance, realized.
KNOWN = {
    M: (3, 19 / 8, 2 / 15, 7 / 30, 8 / 15),
    f"{M} | rotate(seed=0)": (3, 19 / 8, 2 / 15, 7 / 30, 8 / 15),
    f"{M} | rotate(seed=7)": (3, 19 / 8, 2 / 15, 7 / 30, 8 / 15),
    f"{M} | scale(3)": (3, 19 / 72, 2 / 15, 7 / 30, 8 / 15),
    f"{M} | scale(1,1,2)": (33 / 10, 23 / 10, 128 / 375, 281 / 1500, 257 / 375),
    f"{M} | scale(1,2,1)": (27 / 10, 23 / 10, 8 / 375, 491 / 1500, 152 / 375),
}
KNOWN_KERNELS = [word for spec in KNOWN for word in ("--kernel", spec)]
INTERPOLATE = ("--loss", "squared", "--lambda", 0, "--no-intercept", "--scale", "none")


def risk(mercer, data, *flags):
    return mercer.json("risk", data, *flags)["candidates"]


def save(mercer, name, array):
    np.savetxt(mercer.folder / name, array, delimiter=",", fmt="%.17g")
    return name


def rbf(gamma):
    return lambda a, b: np.exp(-gamma * ((a[:, None] - b[None]) ** 2).sum(axis=2))


def expected(kernel, x, y, truth, test, lam, noise, weights=None):
    """The four figures, from h(x) = (K + n lambda I)^-1 k(x) on weighted test points."""
    h = np.linalg.solve(kernel(x, x) + len(x) * lam * np.eye(len(x)), kernel(x, test)).T
    bias2, variance, realized = (
        np.average(values, weights=weights)
        for values in (
            (h @ truth(x) - truth(test)) ** 2,
            noise**2 * (h**2).sum(axis=1),
            (h @ y - truth(test)) ** 2,
        )
    )
    return [bias2, variance, bias2 + variance, realized]


def figures(candidate):
    return [candidate[name] for name in FIGURES]


@pytest.fixture
def pair(mercer):
    return mercer.table("pair.csv", x=[0, 1], y=[1.5, 2])


@pytest.mark.parametrize(
    ("setting", "method"),
    [
        (("--truth", "1 + x", *UNIFORM), "quadrature"),
        (("--beta", "beta.csv", *UNIFORM), "quadrature"),
        (("--beta", "beta.csv", "--covariance", "moments.csv"), "exact"),
    ],
)
def test_known_fractions(mercer, pair, setting, method):
    save(mercer, "beta.csv", [1, 1, 0])
    save(mercer, "moments.csv", [[1, 0, 1 / 3], [0, 1 / 3, 0], [1 / 3, 0, 1 / 5]])
    found = risk(mercer, pair, "--target", "y", "--noise", 0.5, *KNOWN_KERNELS, *setting)
    for one, (_, norm2, bias2, variance, realized) in zip(found, KNOWN.values(), strict=True):
        assert figures(one) == approx([bias2, variance, bias2 + variance, realized], abs=1e-10)
        assert one["norm"] ** 2 == approx(norm2, abs=1e-10)
        assert (one["rank"], one["truncated"], one["method"]) == (2, False, method)
        assert one["lambda"] == 0
        assert one["stderr"] is None
    assert [one["same_as"] for one in found] == [None, 0, 0, 0, None, None]


@pytest.mark.parametrize("spec", KNOWN)
def test_known_interpolants(mercer, pair, spec):
    summary = mercer.fit(pair, "--kernel", spec, *INTERPOLATE)
    assert summary["interpolates"]
    assert summary["norm"] ** 2 == approx(KNOWN[spec][1], abs=1e-10)
    values = mercer.values(mercer.table("new.csv", x=[0, 1, 2]))
    assert values == approx([1.5, 2, KNOWN[spec][0]], abs=1e-10)


@pytest.mark.parametrize("solver", ["direct", "gd"])
def test_minimum_norm_weights(mercer, pair, solver):
    mercer.fit(pair, "--kernel", M, *INTERPOLATE, "--solver", solver, "--tol", 1e-12)
    table = mercer.csv("inspect", "model", "--weights")
    assert table["feature"] == ["1", "x", "x^2"]
    assert np.array(table["weight"], dtype=float) == approx([3 / 2, 1 / 4, 1 / 4], abs=1e-10)


def test_the_table_names_twins_and_cautions_about_norms(mercer, pair):
    flags = ("--target", "y", "--noise", 0.5, "--truth", "1+x1", *UNIFORM)
    text = mercer("risk", pair, *KNOWN_KERNELS, *flags).stdout
    assert text.count("same predictor as 1") == 3
    assert "not comparable" in text
    assert "0.133333" in text
    assert "not comparable" not in mercer("risk", pair, "--kernel", M, *flags).stdout


def test_interpolants_that_agree_on_the_test_rows_are_not_twins(mercer):
    data = save(mercer, "x.csv", np.random.default_rng(0).normal(size=(4, 6)))
    kernels = ("--kernel", "linear | first({5, 6})", "--kernel", "rbf(gamma={1e9, 1e10})")
    found = risk(mercer, data, *kernels, "--noise", 1, "--test", data)
    assert [one["variance"] for one in found] == approx([1] * 4)
    assert [one["same_as"] for one in found] == [None] * 4


def test_given_covariance(mercer):
    (one,) = risk(
        mercer,
        save(mercer, "x.csv", [[1, 0, 1], [0, 1, 1]]),
        *("--kernel", "linear", "--noise", 0.5),
        *("--beta", save(mercer, "beta.csv", [[1, 2, -1]])),
        *("--covariance", save(mercer, "sigma.csv", np.diag([1, 2, 3]))),
    )
    assert [one["bias2"], one["variance"]] == approx([32 / 3, 7 / 12], abs=1e-10)
    assert (one["method"], one["realized"], one["norm"]) == ("exact", None, None)


def test_truncation_is_reported(mercer):
    data = mercer.table(x=np.linspace(-1, 1, 30))
    flags = ("risk", data, "--kernel", "rbf(gamma=1)", "--noise", 1, *UNIFORM)
    cut, ridge = mercer.json(*flags, "--lambda", "0,1e-3")["candidates"]
    assert cut["truncated"]
    assert cut["rank"] < 30
    assert 0 < cut["variance"] < 1
    assert (cut["bias2"], cut["risk"], cut["method"]) == (None, None, "quadrature")
    assert not ridge["truncated"]
    assert "truncated fit" in mercer(*flags, "--quiet").stderr
    assert mercer(*flags, "--lambda", 1e-3).stderr == ""


@pytest.mark.parametrize(
    ("spec", "lam"), [("legendre(degree=12)", 0), ("exponential(length=1)", 0), ("rbf(3)", 1e-3)]
)
def test_risk_is_the_mean_error_of_fits_to_noisy_labels(mercer, spec, lam):
    random = np.random.default_rng(1)
    x, test, noise, draws = np.linspace(-1, 1, 9), random.uniform(-1, 1, 60), 0.3, 1000
    labels = {f"y{k}": np.sin(3 * x) + noise * random.normal(size=9) for k in range(draws)}
    data, new = mercer.table(x=x, **labels), mercer.table("new.csv", x=test)
    flags = ("--kernel", spec, "--lambda", lam)
    mercer.fit(data, "--target", ",".join(labels), *flags, "--no-intercept", "--scale", "none")
    text = mercer("predict", "model", new).stdout
    fits = np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)
    errors = ((fits - np.sin(3 * test)[:, None]) ** 2).mean(axis=0)

    first = mercer.table("first.csv", x=x, y=labels["y0"])
    setting = ("--target", "y", "--noise", noise, "--truth", "sin(3*x)", "--test", new)
    (one,) = risk(mercer, first, *flags, *setting)
    assert one["realized"] == approx(errors[0], rel=1e-8)
    assert one["risk"] == approx(errors.mean(), abs=4 * errors.std() / np.sqrt(draws))


def truth(x):
    return np.sin(x[:, 0]) + x[:, -1] ** 2


def sample(mercer, rows, inputs):
    """Inputs, labels, and the flags that state them and their truth."""
    random = np.random.default_rng(2)
    x = random.uniform(-1, 1, (rows, inputs))
    y = truth(x) + 0.2 * random.normal(size=rows)
    data = save(mercer, "data.csv", np.c_[x, y])
    formula = f"sin(x1) + x{inputs}^2"
    return x, y, (data, "--target", inputs + 1, "--noise", 0.2, "--truth", formula)


@pytest.mark.parametrize("lambdas", [[0], [1e-4], [0, 1e-4, 1]])
@pytest.mark.parametrize(
    ("spec", "kernel"),
    [
        ("rbf(gamma=1)", rbf(1)),
        ("poly(degree=5)", lambda a, b: (a @ b.T + 1) ** 5),
        ("rbf(gamma=2) + (linear | scale(2))", lambda a, b: rbf(2)(a, b) + 4 * a @ b.T),
    ],
)
def test_many_test_rows(mercer, spec, kernel, lambdas):
    """Enough of them for several batches, and for the triangular form at a single lambda."""
    x, y, flags = sample(mercer, 270, 6)
    test = np.random.default_rng(3).uniform(-1, 1, (1900, 6))
    listed = ("--lambda", ",".join(map(str, lambdas)), "--test", mercer.npy("test.npy", test))
    for one, lam in zip(risk(mercer, *flags, "--kernel", spec, *listed), lambdas, strict=True):
        want = expected(kernel, x, y, truth, test, lam, 0.2)
        assert figures(one) == approx(want, rel=1e-7)


@pytest.mark.parametrize("inputs", [1, 2, 3])
@pytest.mark.parametrize("family", ["uniform", "normal"])
def test_quadrature(mercer, inputs, family):
    x, y, flags = sample(mercer, 10, inputs)
    if family == "uniform":
        text, (nodes, weights) = "uniform(-2, 1)", np.polynomial.legendre.leggauss(40)
        nodes = 1.5 * nodes - 0.5
    else:
        text, (nodes, weights) = "normal(0.3, 0.5)", np.polynomial.hermite_e.hermegauss(40)
        nodes = 0.5 * nodes + 0.3
    index = np.indices([40] * inputs).reshape(inputs, -1).T
    (one,) = risk(mercer, *flags, "--kernel", "rbf(0.5)", "--lambda", 0.01, "--test-dist", text)
    want = expected(rbf(0.5), x, y, truth, nodes[index], 0.01, 0.2, weights[index].prod(axis=1))
    assert one["method"] == "quadrature"
    assert figures(one) == approx(want, rel=1e-8)


def test_quadrature_finds_narrow_peaks_and_jumps(mercer):
    data = mercer.table(x=[-0.7, 0.1, 0.55])
    flags = ("--kernel", "rbf(gamma=1e6)", "--noise", 1, *UNIFORM)
    (one,) = risk(mercer, data, *flags)
    assert one["variance"] == approx(3 * np.sqrt(np.pi / 2e6) / 2, rel=1e-6)
    (one,) = risk(mercer, data, *flags, "--truth", "x > 0.77")
    assert one["bias2"] == approx(0.23 / 2, rel=1e-3)


def test_a_rough_integrand_is_sampled(mercer):
    data = save(mercer, "x.csv", np.eye(3))
    flags = ("risk", data, "--kernel", "linear", "--noise", 0, *UNIFORM)
    rough = ("--truth", "(x1 > 0.31) * (x1 < 0.47)")
    assert "did not converge" in mercer(*flags, *rough).stderr
    (one,) = mercer.json(*flags, *rough)["candidates"]
    assert one["method"] == "sampled"
    assert one["risk"] == approx(0.08, abs=4 * one["stderr"])


def test_the_standard_error_is_that_of_the_samples(mercer):
    """With the unit vectors as the sample, the risk at x is |x|², a chi-squared variable."""
    data = save(mercer, "x.csv", np.eye(8))
    flags = (data, "--kernel", "linear", "--noise", 1, "--test-dist", "normal(0,1)")
    first, again, other = (risk(mercer, *flags, "--seed", seed)[0] for seed in (1, 1, 2))
    assert first == again != other
    assert first["method"] == "sampled"
    assert first["stderr"] == approx(np.sqrt(16 / 10000), rel=0.05)
    assert first["variance"] == approx(8, abs=4 * first["stderr"])
    assert risk(mercer, *flags, "--samples", 400)[0]["stderr"] == approx(0.2, rel=0.2)


def test_truth_column_with_categories_and_precomputed_values(mercer):
    x, y, _ = sample(mercer, 12, 2)
    test = np.random.default_rng(4).uniform(-1, 1, (30, 2))
    x[:, 1], test[:, 1] = x[:, 1] > 0, test[:, 1] > 0
    kernel = lambda a, b: rbf(1)(a * [1, 2**0.5], b * [1, 2**0.5])  # noqa: E731
    want = approx(expected(kernel, x, y, truth, test, 0.01, 0.2), rel=1e-9)
    flags = ("--target", "y", "--truth-column", "f", "--noise", 0.2, "--lambda", 0.01)

    names = np.array(["no", "yes"])
    data = mercer.table(f=truth(x), a=x[:, 0], b=names[x[:, 1].astype(int)], y=y)
    new = mercer.table("new.csv", b=names[test[:, 1].astype(int)], a=test[:, 0], f=truth(test))
    assert figures(risk(mercer, data, *flags, "--kernel", "rbf(1)", "--test", new)[0]) == want

    def columns(points):
        return {f"k{j}": values for j, values in enumerate(kernel(x, points))}

    data = mercer.table(**columns(x), f=truth(x), y=y)
    new = mercer.table("new.csv", **columns(test), f=truth(test))
    assert figures(risk(mercer, data, *flags, "--kernel", "precomputed", "--test", new)[0]) == want


def test_weights_are_copies(mercer):
    flags = ("--target", "y", "--noise", 0.5, "--truth", "exp(x)", *UNIFORM, "--lambda", "0,0.1")
    flags += ("--kernel", "rbf", "--kernel", "legendre(degree={1,4})")
    weighted = mercer.table("w.csv", x=[0, 0.5, 1, 9], y=[1, 3, 2, 9], w=[1, 3, 1, 0])
    copied = mercer.table(x=[0, 0.5, 0.5, 0.5, 1], y=[1, 3, 3, 3, 2])
    pairs = zip(
        risk(mercer, weighted, *flags, "--weights", "w"), risk(mercer, copied, *flags), strict=True
    )
    for one, other in pairs:
        assert [*figures(one), one["norm"]] == approx([*figures(other), other["norm"]], rel=1e-8)


def test_sparse_rows_give_the_dense_answer(mercer):
    random = np.random.default_rng(5)
    x = random.normal(size=(20, 300)) * (random.uniform(size=(20, 300)) < 0.02)
    x[0, 0] = x[0, -1] = 1
    lines = ("1 " + " ".join(f"{j + 1}:{row[j]}" for j in row.nonzero()[0]) for row in x)
    data = mercer.write("x.svm", "\n".join(lines))
    flags = ("--kernel", "rbf(gamma=0.1)", "--lambda", 0.1, "--noise", 1, "--truth", "x1 + x300")
    (one,) = risk(mercer, data, *flags, "--test-dist", "uniform(0, 1e-12)", "--samples", 600)
    sum_of_ends = lambda points: points[:, 0] + points[:, -1]  # noqa: E731
    want = expected(rbf(0.1), x, np.ones(20), sum_of_ends, np.zeros((1, 300)), 0.1, 1)
    assert figures(one) == approx(want, rel=1e-7)


def test_candidates_expand_in_order_on_any_threads(mercer, pair):
    flags = ("--kernel", "legendre({1..3})", "--kernel", "rbf({1, 2})", "--lambda", "1,0")
    one, two = (
        risk(mercer, pair, "--target", "y", *flags, "--noise", 1, *UNIFORM, "--threads", threads)
        for threads in (1, 2)
    )
    kernels = [*(f"legendre(degree={d})" for d in (1, 2, 3)), "rbf(gamma=1)", "rbf(gamma=2)"]
    assert [(c["kernel"], c["lambda"]) for c in one] == [(k, s) for k in kernels for s in (1, 0)]
    assert [c["variance"] for c in one] == approx([c["variance"] for c in two], rel=1e-12)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--truth", "1 + z", *UNIFORM), 1, "unknown variable or function 'z'"),
        (("--truth", "x2", *UNIFORM), 1, "the inputs are x,"),
        (("--truth", "x**2", *UNIFORM), 2, "x1^2"),
        (("--truth", "0,5*x", *UNIFORM), 2, "decimal point"),
        (("--truth", "x = 1", *UNIFORM), 2, "without '='"),
        (("--truth", "", *UNIFORM), 2, "--truth"),
        (("--truth", "1/x", *UNIFORM), 1, "not finite at row 1"),
        (("--truth", "sqrt(x)", *UNIFORM), 1, "not finite everywhere"),
        (("--truth", "x", "--beta", "beta.csv", *UNIFORM), 2, "only one truth"),
        (("--beta", "short.csv", *UNIFORM), 1, "beta has 2 values"),
        (("--beta", "lopsided.csv", *UNIFORM), 1, "one row or one column"),
        (("--beta", "beta.csv", "--kernel", "legendre(2)", *UNIFORM), 2, "share one map"),
        (("--beta", "beta.csv", "--kernel", "rbf", *UNIFORM), 2, "no explicit features"),
        (("--beta", "beta.csv", "--covariance", "lopsided.csv"), 1, "row 2, column 1"),
        (("--beta", "beta.csv", "--covariance", "indefinite.csv"), 1, "positive semidefinite"),
        (("--beta", "beta.csv", "--covariance", "short.csv"), 1, "is 2 by 1"),
        (("--truth", "x", "--covariance", "indefinite.csv"), 2, "needs --beta"),
        ((), 2, "exactly one way"),
        (("--test", "pair.csv", *UNIFORM), 2, "exactly one way"),
        (("--test-dist", "uniform(1,1)"), 2, "a < b"),
        (("--test-dist", "normal(0,-1)"), 2, "sd > 0"),
        (("--test-dist", "cauchy(0,1)"), 2, "'uniform(a,b)' or 'normal(mean,sd)'"),
        (("--test-dist", "uniform(0,1e200)"), 1, "overflow"),
        (("--test", "pair.csv", "--samples", 9), 2, "--samples"),
        (("--lambda", "1,-1", *UNIFORM), 2, "lambda must be 0 or more"),
        (("--kernel", f"{M} | matrix([[1,2]])", *UNIFORM), 1, "matrix"),
        (("--kernel", "rbf({1..6000})", "--lambda", "0,1", *UNIFORM), 2, "candidate count"),
        (("--kernel", "poly(degree=9999, coef0=9)", *UNIFORM), 1, "overflow"),
        (("--memory", "100K", *UNIFORM), 1, "budget"),
    ],
)
def test_bad_input(mercer, pair, flags, status, words):
    save(mercer, "beta.csv", [1, 1, 0])
    save(mercer, "short.csv", [1, 1])
    save(mercer, "lopsided.csv", [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]])
    save(mercer, "indefinite.csv", np.diag([1e9, -1e-9, 1]))
    common = ("risk", pair, "--target", "y", "--kernel", M, "--noise", 1)
    assert words in mercer.error(*common, *flags, status=status)
