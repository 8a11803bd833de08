"""rq, periodic, nngp, ntk and gaussian against published values, NumPy and scikit-learn."""

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.gaussian_process import kernels

A, B = (1.0, 2.0), (3.0, -1.0)


def gram(mercer, spec, x):
    return mercer.matrix("gram", mercer.npy("x.npy", np.array(x, dtype=float)), "--kernel", spec)


@pytest.mark.parametrize(
    ("spec", "x", "z", "value"),
    [
        ("rq(length=2, alpha=0.5)", A, B, 0.485071250),
        ("periodic(period=3, length=0.7)", [0.5], [1.5], 0.046830317),
        ("rbf(gamma=0.5, scale=[0.5, 0.1])", A, B, 0.579841783),
        ("gaussian(length=1, scale=[0.5, 0.1])", A, B, 0.579841783),
        ("nngp(bias=1)", A, B, 4.664727384),
        ("nngp(2, 1)", A, B, 6.636460251),
        ("nngp(3, 1)", A, B, 8.279819017),
        ("ntk(bias=1)", A, B, 5.823080218),
        ("ntk(2, 1)", A, B, 10.537756181),
        ("ntk(3, 1)", A, B, 15.925476980),
    ],
)
def test_known_values(mercer, spec, x, z, value):
    assert gram(mercer, spec, [x, z])[0, 1] == pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(("depth", "value"), [(1, 13), (2, 21), (3, 30)])
def test_equal_rows_have_no_angle(mercer, depth, value):
    assert (gram(mercer, f"ntk({depth}, 1)", [A, A]) == value).all()


def network(x, z, depth, bias):
    """Sigma and Theta in extended precision, with the first angle from unit vectors."""
    x, z = (np.c_[v, np.full(len(v), np.longdouble(bias) ** 0.5)] for v in (x, z))
    xx, zz = (x * x).sum(1)[:, None], (z * z).sum(1)[None]
    u, v = (x / xx**0.5)[:, None], (z / zz.T**0.5)[None]
    angle = 2 * np.arctan2(((u - v) ** 2).sum(2) ** 0.5, ((u + v) ** 2).sum(2) ** 0.5)
    pi = np.arccos(np.longdouble(-1))
    theta = x @ z.T
    for _ in range(depth):
        q = (xx * zz) ** 0.5
        sigma = q * (np.sin(angle) + (pi - angle) * np.cos(angle)) / pi + bias
        theta = sigma + theta * (pi - angle) / pi
        # q - sigma for the next layer, as a sum of parts that do not cancel.
        gap = q * (2 * np.sin(angle / 2) ** 2 - (np.sin(angle) - angle * np.cos(angle)) / pi)
        spread = bias * (xx**0.5 - zz**0.5) ** 2
        xx, zz = xx + bias, zz + bias
        gap += spread / ((xx * zz) ** 0.5 + q + bias)
        angle = 2 * np.arcsin((gap / (2 * (xx * zz) ** 0.5)) ** 0.5)
    return sigma.astype(float), theta.astype(float)


@pytest.mark.parametrize("rows", ["near", "parallel"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("depth", "bias"), [(1, 0), (3, 0), (2, 0.5)])
def test_networks_on_near_parallel_and_opposite_rows(mercer, depth, bias, sparse, rows):
    random = np.random.default_rng(depth)
    base = random.normal(size=(8, 60)) * (random.random((8, 60)) < 0.2)
    near = [base * (1 + step * random.normal(size=base.shape)) for step in (1e-4, 1e-8, 1e-12)]
    x = np.vstack([base, base, *(near if rows == "near" else [-base, 2 * base, -3 * base])])
    if sparse:
        dump_svmlight_file(x, np.zeros(len(x)), str(mercer.folder / "x.svm"), zero_based=False)
    else:
        x = x[:, np.argsort(-abs(base).sum(0))[:23]]  # too narrow to be made sparse
        x = x[abs(x).sum(1) > 0]
    data = "x.svm" if sparse else mercer.npy("x.npy", x)
    for name, expected in zip(("nngp", "ntk"), network(x, x, depth, bias), strict=True):
        found = mercer.matrix("gram", data, "--kernel", f"{name}({depth}, {bias})")
        assert abs(found - expected).max() < 1e-12 * expected.max()


def test_a_zero_row_has_no_direction(mercer):
    found = gram(mercer, "ntk(depth=2)", [(0, 0), A])
    assert found.tolist() == [[0, 0], [0, 15]]


@pytest.mark.parametrize("alpha", [0.01, 0.78, 1e6])
def test_rq_matches_scikit_learn(mercer, alpha):
    x = np.random.default_rng(0).normal(size=(70, 5)) * np.logspace(-3, 3, 70)[:, None]
    expected = kernels.RationalQuadratic(1.2, alpha)(x)
    assert gram(mercer, f"rq(1.2, {alpha})", x) == pytest.approx(expected, abs=1e-9)


def test_periodic_is_a_product_over_columns(mercer):
    x = np.random.default_rng(0).normal(size=(50, 3)) * [1, 10, 2000]
    factors = [kernels.ExpSineSquared(0.9, 2.5)(column[:, None]) for column in x.T]
    assert gram(mercer, "periodic(2.5, 0.9)", x) == pytest.approx(np.prod(factors, 0), abs=1e-11)


def test_periodic_keeps_the_unit_of_a_table(mercer):
    month = np.arange(48)
    data = mercer.table(month=month, y=np.sin(month * np.pi / 6))
    summary = mercer.fit(data, "--kernel", "periodic(12)", "--loss", "squared", "-C", 1e6)
    assert summary["scale"] == "none"
    later = mercer.table("later.csv", month=[603, 609])
    assert mercer.values(later) == pytest.approx([1, -1], abs=1e-4)


def test_mauna_loa_evidence(mercer, public_data):
    """Rasmussen and Williams's kernel has a log marginal likelihood of -117.023."""
    table = np.genfromtxt(public_data / "tables/co2.csv", delimiter=",", skip_header=1)
    spec = (
        f"{66**2}*gaussian(length=67) + {2.4**2}*rbf(length=90) * periodic(1, 1.3)"
        f" + {0.66**2}*rq(1.2, 0.78) + {0.18**2}*rbf(length=0.134)"
    )
    y = table[:, -1] - table[:, -1].mean()
    k = gram(mercer, spec, table[:, :1]) + 0.19**2 * np.eye(len(y))
    evidence = -(y @ np.linalg.solve(k, y) + np.linalg.slogdet(2 * np.pi * k)[1]) / 2
    assert evidence == pytest.approx(-117.023, abs=1e-3)


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("gaussian(length={0.001, 0.01, 0.3})", "length, 0.3"),
        ("rq(0.01, alpha={50, 5, 0.5})", "alpha, 0.5"),
        ("rbf(1, scale=[{0.001, 0.01, 1}])", "scale, 1"),
    ],
)
def test_compare_names_the_parameter_at_the_edge(mercer, spec, name):
    x = np.linspace(-3, 3, 40)
    data = mercer.table(x=x, y=np.sin(2 * x))
    result = mercer("compare", data, "--kernel", spec, "--loss", "squared", "-C", 100)
    direction = "smaller" if "alpha" in name else "larger"
    assert f"the best {name}, lies on the edge of the given range; try {direction}" in result.stderr


@pytest.mark.parametrize("last", [3, 3_000_000])
def test_periodic_refuses_an_index_that_it_cannot_measure(mercer, last):
    train = mercer.write("train.svm", f"1 1:1 {last}:1\n2 1:2 {last}:0.5\n3 1:0.3 {last}:2\n")
    test = mercer.write("test.svm", f"1 1:1 {last}:1\n1 1:1 {last}:1 {last + 1}:1.5\n")
    mercer.fit(train, "--loss", "squared", "--kernel", "periodic(3)")
    assert "row 2 has an index never seen" in mercer.error("predict", "model", test)
    mercer.fit(train, "--loss", "squared", "--kernel", f"periodic(3, on=[1, {last}])")
    first, second = mercer.predict(test)
    assert first == second
