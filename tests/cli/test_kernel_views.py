"""on, scale and matrix: a term sees what the same kernel would see of transformed data."""

import io
import json

import numpy as np
import pytest
from safetensors import safe_open
from sklearn.metrics import pairwise

RANDOM = np.random.default_rng(0)
X = RANDOM.random((90, 5))
Y = np.sin(3 * X[:, 0]) + X[:, 3] + 0.1 * RANDOM.normal(size=90)
M = np.array([[1, 0.5, 0], [0.25, 2, 1]])
VIEWS = {
    "on=[4, 1]": X[:, [3, 0]],
    "scale=[2, 0, 0.5, 1, 0]": X[:, [0, 2, 3]] * [2, 0.5, 1],
    f"on=[d, a, 2], scale=[1, 3, 0], matrix={M.tolist()}": (X[:, [3, 0, 1]] * [1, 3, 0]) @ M.T,
}
KINDS = [
    *("rbf(", "matern(1.2, ", "exponential(", "rq(", "laplacian(", "chi2(", "periodic(2, "),
    *("linear(", "poly(2, ", "tanimoto(", "nngp(2, 1, ", "ntk(2, 1, ", "monomials(2, ", "rff(20, "),
]


def table(mercer, x, name="data.csv", y=Y):
    return mercer.table(name, **dict(zip("abcde", x.T, strict=False)), y=y)


def svm(mercer, name, rows, y=None):
    """Writes rows of {index: value}."""
    lines = [" ".join(f"{j}:{float(v)!r}" for j, v in sorted(row.items())) for row in rows]
    y = np.zeros(len(rows)) if y is None else np.double(y)
    return mercer.write(name, "".join(f"{t} {line}\n" for t, line in zip(y, lines, strict=True)))


def as_rows(x, columns):
    return [{j: v for j, v in zip(columns, row, strict=True) if v} for row in x]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_equals_one_on_transformed_data(mercer, kind, view):
    flags = ("--scale", "none", "--loss", "squared", "-C", 10)
    data, seen = table(mercer, X), table(mercer, VIEWS[view], "seen.csv")
    summary = mercer.fit(data, "--kernel", f"{kind}{view})", *flags)
    mercer.fit(seen, "--kernel", kind.rstrip(", ") + ")", *flags, model="plain")
    found = mercer.csv("predict", "model", data, "--std")
    expected = mercer.csv("predict", "plain", seen, "--std")
    for column in expected:
        assert np.double(found[column]) == pytest.approx(np.double(expected[column]), abs=1e-7)
    mercer.fit(data, "--kernel", summary["kernel"], *flags, model="again")
    assert mercer.csv("predict", "again", data, "--std") == found


@pytest.mark.parametrize(
    "flags", ["--loss epsilon", "--loss squared --centers 20", "--loss quantile --quantile 0.3"]
)
def test_other_solvers_see_the_same(mercer, flags):
    view = list(VIEWS)[2]
    data, seen = table(mercer, X), table(mercer, VIEWS[view], "seen.csv")
    common = ("--scale", "none", "--tol", 1e-7, *flags.split())
    mercer.fit(data, "--kernel", f"matern({view})", *common)
    mercer.fit(seen, "--kernel", "matern", *common, model="plain")
    assert mercer.values(data) == pytest.approx(mercer.values(seen, model="plain"), abs=1e-4)


def test_float32_predictions_under_several_terms(mercer):
    x = np.random.default_rng(1).normal(size=(1500, 5)) * [1, 1, 1e3, 1, 1] + [0, 0, 0, 1e4, 0]
    y = np.sin(x[:, 0]) + x[:, 2] / 1e3 + np.random.default_rng(2).normal(size=1500)
    data = table(mercer, x, y=y)
    spec = "rbf(0.5, on=[a, b]) + laplacian(0.001, on=[c]) * rq(2, on=[d, e])"
    mercer.fit(data, "--kernel", spec, "--scale", "none", "--loss", "epsilon")
    k = pairwise.rbf_kernel(x[:, :2], gamma=0.5) + pairwise.laplacian_kernel(
        x[:, 2:3], gamma=0.001
    ) / (1 + ((x[:, None, 3:] - x[None, :, 3:]) ** 2).sum(2) / 8)
    given = mercer.npy("k.npy", k)
    labels = ("--labels", mercer.npy("y.npy", y))
    mercer.fit(given, *labels, "--kernel", "precomputed", "--loss", "epsilon", model="plain")
    assert mercer.values(data) == pytest.approx(mercer.values(given, model="plain"), abs=0.02)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("step", [1, 40_000], ids=["narrow", "very-wide"])
def test_sparse_terms_and_columns_that_training_never_saw(mercer, step, binary):
    random = np.random.default_rng(step)
    x = random.random((150, 80)) * (random.random((150, 80)) < 0.15)
    x = np.ceil(x) if binary else x
    x[1] = x[0] * (1 + 1e-7 * (not binary))
    x[:100, [4, 50, 79]] = 0  # the first is in `on`, and the last is past every trained column
    x[0, 78] = 1
    train, columns = x[:100], step * np.arange(1, 81)
    left, right = np.arange(30)[::-1], np.arange(20, 48)
    scale = np.linspace(0, 2, len(right))
    spec = (
        f"exponential(2, on={columns[left].tolist()})"
        f" * laplacian(0.3, on={columns[right].tolist()}, scale={scale.tolist()})"
        f" + rbf(0.1) + poly(2, on={columns[[4, 7]].tolist()}, matrix=[[1, -2]])"
        f" + periodic(3, on={columns[right].tolist()})"
    )
    gaps = x[:, None] - train[None]
    expected = (
        np.exp(-np.linalg.norm(gaps[..., left], axis=2) / 2 - 0.3 * abs(gaps[..., right]) @ scale)
        + np.exp(-0.1 * (gaps**2).sum(2))
        + (np.outer(x[:, 4] - 2 * x[:, 7], train[:, 4] - 2 * train[:, 7]) + 1) ** 2
        + np.exp(-2 * (np.sin(np.pi * gaps[..., right] / 3) ** 2).sum(2))
    )
    y = random.normal(size=100)
    data = svm(mercer, "train.svm", as_rows(train, columns), y)
    other = svm(mercer, "other.svm", as_rows(x, columns))
    found = mercer.matrix("gram", data, other, "--kernel", spec)
    assert found == pytest.approx(expected, abs=1e-11)
    mercer.fit(data, "--kernel", spec, "--loss", "squared", "--no-intercept", "-C", 1)
    fitted = expected @ np.linalg.solve(expected[:100] + np.eye(100), y)
    assert mercer.values(other) == pytest.approx(fitted, abs=1e-7)


@pytest.mark.parametrize("kind", ["linear", "rbf"])
def test_wide_sparse_data_stays_sparse(mercer, kind):
    """Dense, these rows would take 600 MB."""
    random = np.random.default_rng(0)
    scale = random.integers(0, 3, 25_000)
    rows = [
        {1 + j: 1 + j % 3 for j in [*random.integers(0, 25_000, 9), 24_999]} for _ in range(3000)
    ]
    scaled = [{j: v * scale[j - 1] for j, v in row.items()} for row in rows]
    y = [int(sum(row.values()) > 18) for row in scaled]
    flags = ("--memory", "60M", "--tol", 1e-6)
    data, seen = svm(mercer, "data.svm", rows, y), svm(mercer, "seen.svm", scaled, y)
    mercer.fit(data, "--kernel", f"{kind}(scale={scale.tolist()})", *flags)
    mercer.fit(seen, "--kernel", kind, *flags, model="plain")
    expected = mercer.scores(seen, model="plain")
    assert mercer.scores(data, "--memory", "60M") == pytest.approx(expected, abs=1e-3)


def test_numbers_count_from_one_whatever_the_first_index(mercer):
    data = svm(mercer, "zero.svm", as_rows(X, range(5)))
    for column in ("1", "x0"):
        found = mercer.matrix("gram", data, "--kernel", f"linear(on=[{column}])")
        assert found == pytest.approx(np.outer(X[:, 0], X[:, 0]))


def coloured(mercer):
    """One row is green, so a fold lacks that category."""
    colour = np.where(X[:, 1] > 0.5, "red", "blue").astype(object)
    colour[7] = "green"
    hot = np.double(colour[:, None] == ["blue", "green", "red"])
    return mercer.table(colour=colour, size=X[:, 0], y=Y), hot


def test_a_category_shares_one_scale_and_has_a_matrix_column_each(mercer):
    data, hot = coloured(mercer)
    features = ("gram", data, "--ignore", "y", "--features", "--names", "--kernel")
    found = mercer.csv(*features, "linear(scale=[3, 1])")
    assert list(found) == ["3*colour=blue", "3*colour=green", "3*colour=red", "size"]
    assert np.transpose(np.double(list(found.values()))) == pytest.approx(np.c_[3 * hot, X[:, 0]])
    found = mercer.csv(*features, "linear(on=[size, colour], matrix=[[1, 2, 3, 4]])")
    assert np.double(found["matrix1"]) == pytest.approx(X[:, 0] + hot @ [2, 3, 4])
    found = mercer.csv(*features, "monomials(2, on=[size], scale=[2])")
    assert list(found) == ["1", "(2*size)", "(2*size)^2"]


def test_scale_follows_the_scaling(mercer):
    standard = (X - X.mean(0)) / X.std(0)
    data, seen = table(mercer, X), table(mercer, standard[:, :2] * [2, 0.5], "seen.csv")
    summary = mercer.fit(data, "--kernel", "rbf(on=[a, b], scale=[2, 0.5])", "--loss", "squared")
    assert float(summary["kernel"][len("rbf(gamma=") :].split(",")[0]) == pytest.approx(1 / 4.25)
    mercer.fit(seen, "--scale", "none", "--loss", "squared", model="plain")
    assert mercer.values(data) == pytest.approx(mercer.values(seen, model="plain"), abs=1e-9)


def test_compare_binds_each_fold(mercer):
    data, hot = coloured(mercer)
    seen = mercer.table("seen.csv", u=hot @ [1, 0, 3], size=X[:, 0], y=Y)
    flags = ("--scale", "none", "--loss", "epsilon", "-C", 1, "--tol", 1e-7)
    spec = "rbf({1, 2}, matrix=[[1, 0, 3, 0], [0, 0, 0, 1]])"
    found = mercer.json("compare", data, "--kernel", spec, *flags)["candidates"]
    expected = mercer.json("compare", seen, "--kernel", "rbf({1, 2})", *flags)["candidates"]
    assert len(found) == 2
    assert [c["score"] for c in found] == pytest.approx([c["score"] for c in expected], rel=1e-4)


def test_risk_sees_the_same(mercer):
    flags = ("--noise", 0.5, "--lambda", 0.01, "--test-dist", "uniform(0,1)", "--truth", "x1")
    data = mercer.npy("x.npy", X[:20, :1])
    scaled = mercer.json("risk", data, "--kernel", "rbf(1, scale=[2]) + ntk(on=[1])", *flags)
    plain = mercer.json("risk", data, "--kernel", "rbf(4) + ntk", *flags)
    assert scaled["candidates"][0]["risk"] == pytest.approx(plain["candidates"][0]["risk"])


@pytest.mark.parametrize("view", VIEWS)
def test_linear_weights_are_on_the_inputs(mercer, view):
    data = table(mercer, X)
    flags = ("--scale", "none", "--loss", "epsilon", "--no-intercept")
    mercer.fit(data, "--kernel", f"linear({view})", *flags)
    lines = mercer("inspect", "model", "--weights").stdout
    found = np.genfromtxt(io.StringIO(lines), delimiter=",", dtype=str, skip_header=1)
    weights = dict(zip(found[:, 0], np.double(found[:, -1]), strict=True))
    assert X @ [weights[name] for name in "abcde"] == pytest.approx(mercer.values(data))


@pytest.mark.parametrize(
    "name", ["net pay", "a,b", 'say "hi"', "it's", "{1,2}", "größe", "2020", "A)"]
)
def test_any_name_can_be_quoted(mercer, name):
    data = mercer.table(other=X[:, 1], **{name: X[:, 0]}, y=Y)
    single, double = (quote + name.replace(quote, 2 * quote) + quote for quote in "'\"")
    flags = ("--header", "--loss", "squared", "-C", 1)
    summary = mercer.fit(data, "--kernel", f"rbf(1, on=[{single}])", *flags)
    assert summary["kernel"] == f"rbf(gamma=1, on=[{double}])"
    mercer.fit(data, "--kernel", "rbf(1, on=[2])", *flags, model="plain")
    assert mercer.predict(data, "--header") == mercer.predict(data, "--header", model="plain")
    study = mercer.json("compare", data, "--kernel", f"rbf({{1, 2}}, on=[{double}])", *flags)
    assert len(study["candidates"]) == 2


def test_chi2_needs_only_its_own_columns_to_be_counts(mercer):
    data = table(mercer, X - [0, 1, 0, 0, 0])
    mercer.fit(data, "--kernel", "chi2(on=[a, c]) + rbf", "--loss", "squared")
    message = mercer.error("fit", data, "-o", "other", "--kernel", "chi2(on=[c, b])")
    assert "row 1 has" in message
    assert "feature 2 of those that it sees" in message


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [
        ("rbf(on=[y])", 1, "names 'y', which is not an input column; use 'a', 'b'"),
        ("rbf(on=[ab])", 1, "names 'ab'"),
        ("rbf(on=[6])", 1, "column 6, but the data has 5 input columns"),
        ("rbf(on=[b, 2])", 1, "lists column 2 twice"),
        ("rbf(scale=[1, 2])", 1, "has 2 numbers, but the data has 5 columns"),
        ("rbf(on=[a], scale=[1, 2])", 1, "has 2 numbers, but 'on' lists 1"),
        ("rbf(on=[a], scale=[0])", 1, "left with no feature"),
        ("rbf(matrix=[[1, 2]])", 1, "has 2 columns, but the data has 5 features"),
        ("rbf(1, on=[a], scale=[1e308], matrix=[[1e308]])", 1, "overflows under the scale"),
        ("legendre(3)", 1, "as in on=[1]"),
        ("rbf(on=[0])", 2, "counts from 1"),
        ("rbf(on=[])", 2, "character 9: expected a column's number or name"),
        ("rbf(on=a)", 2, "a list of columns"),
        ("rbf(on=[net pay])", 2, "a name needs quotes"),
        ("rbf(on=['a])", 2, "not closed"),
        ("rbf(on=[a], on=[b])", 2, "on is given twice"),
        ("rbf(scale=2)", 2, "a number for each column"),
        ("rbf(matrix=[[1], [1, 2]])", 2, "row 2 of the matrix"),
        ("precomputed(on=[1])", 2, "does not take 'on'"),
        ("linear | first(on=[1])", 2, "unknown parameter 'on'"),
    ],
)
def test_wrong_views_are_explained(mercer, spec, status, words):
    data = table(mercer, X)
    assert words in mercer.error("fit", data, "-o", "model", "--kernel", spec, status=status)


@pytest.mark.parametrize(
    ("spec", "version"),
    [("gaussian(length=2)", "1"), ("rbf + linear(on=[1])", "2"), ("rq", "2"), ("2*ntk", "2")],
)
def test_only_new_specs_need_the_second_format(mercer, spec, version):
    summary = mercer.fit(table(mercer, X), "--kernel", spec, "--loss", "squared")
    with safe_open(mercer.folder / "model", "numpy") as model:
        assert model.metadata()["format_version"] == version
    assert json.loads(mercer("inspect", "model", "--json").stdout)["kernel"] == summary["kernel"]


@pytest.mark.parametrize("spec", ["rbf(1, on=[1])", "linear(scale=[1, 2, 3, 4, 5])", "rq"])
def test_libsvm_cannot_hold_them(mercer, spec):
    mercer.fit(svm(mercer, "data.svm", as_rows(X, range(1, 6)), Y > 1), "--kernel", spec)
    assert "kernel" in mercer.error("convert", "model", "out.model")


def test_names_may_differ_in_letter_case_and_spaces(mercer):
    data = mercer.table(**{"Net Pay": [1, 5, 2, 7], "age": [4, 3, 9, 1]}, y=[0.5, 1, 4, 2])
    norms = [
        mercer.fit(data, "--kernel", f"rbf(on=[{name}])")["norm"] for name in ("net_pay", 1, 2)
    ]
    assert norms[0] == norms[1] != norms[2]
