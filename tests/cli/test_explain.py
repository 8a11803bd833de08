"""Shapley values, against a count over all orders of the columns, on the model's own scores."""

from itertools import permutations, product

import numpy as np
import pytest
from pytest import approx

NAMES = ["a", "colour", "b", "c"]


def table(mercer, name, rows, seed, target="value"):
    random = np.random.default_rng(seed)
    a, b, c = np.round(random.uniform(0, 2, (3, rows)), 1)
    colour = random.choice(["red", "green", "blue"], rows)
    y = a * b + (colour == "red") * c + 0.1
    y = {"value": y, "two": y > 1, "three": np.array(list("pqr"))[np.digitize(y, [0.7, 1.5])]}
    cells = np.column_stack([a, colour, b, c])
    cells[0, 2] = "NA"
    return mercer.table(name, **dict(zip(NAMES, cells.T, strict=True)), y=y[target]), cells


def scores_of(mercer, data, regress):
    output = mercer.csv("predict", "model", data, "--scores")
    stem = "prediction" if regress else "score"
    return np.array([cells for name, cells in output.items() if name.startswith(stem)], float).T


def count_all_orders(mercer, rows, background, regress):
    """The base and the values of each row."""
    masks = np.array(list(product([False, True], repeat=len(NAMES))))
    hybrids = np.where(masks[:, None, None], rows[:, None], background).reshape(-1, len(NAMES))
    data = mercer.table("hybrids.csv", **dict(zip(NAMES, hybrids.T, strict=True)))
    scores = scores_of(mercer, data, regress).reshape(len(masks), len(rows), len(background), -1)
    worths = scores.mean(axis=2)[:, np.arange(len(rows)), scores[-1, :, 0].argmax(axis=1)]
    orders = list(permutations(range(len(NAMES))))
    values = np.zeros((len(NAMES), len(rows)))
    for order in orders:
        sets = np.cumsum([0, *(2 ** (len(NAMES) - 1 - j) for j in order)])
        values[list(order)] += np.diff(worths[sets], axis=0) / len(orders)
    return np.column_stack([worths[0], values.T])


def explain(mercer, data, *flags):
    report = mercer.json("explain", "model", data, "-o", "values.csv", *flags)
    return report, np.loadtxt(mercer.folder / "values.csv", delimiter=",", skiprows=1, ndmin=2)


def fit_and_explain(mercer, target, flags):
    summary = mercer.fit(table(mercer, "train.csv", 70, 0, target)[0], *flags)
    (data, rows), (other, background) = table(mercer, "a.csv", 5, 1), table(mercer, "b.csv", 9, 2)
    expected = count_all_orders(mercer, rows, background, summary["task"] == "regress")
    return *explain(mercer, data, "--background", other, "--ignore", "y"), expected


def test_a_small_case(mercer):
    data = mercer.write("a.csv", "a,b,c,y\n0,0,0,0\n1,0,1,1\n0,1,1,2\n1,1,0,5\n")
    flags = ["--kernel", "rbf(gamma=0.5)", "-C", 10, "--scale", "none", "--no-intercept"]
    mercer.fit(data, *flags, "--task", "regress")
    report, values = explain(mercer, data, "--row", 4)
    assert values[0] == approx([1.909241005, 0.863410474, 1.167718630, 0.559102318], abs=1e-9)
    assert [entry["column"] for entry in report["values"]] == ["b", "a", "c"]
    assert report["score"] == approx(mercer.values(data)[3])


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("value", ()),
        ("value", ("--kernel", "linear")),
        ("value", ("--kernel", "linear(scale=[1,2,0,3])", "--loss", "huber")),
        ("value", ("--kernel", "2*laplacian + 0.5*linear + constant(2)", "--scale", "rank")),
        (
            "value",
            ("--kernel", "(rbf(on=[4,'colour'], scale=[2,1]) + constant) * (periodic(3) + 2*chi2)"),
        ),
        ("value", ("--centers", 20)),
        ("value", ("--loss", "poisson")),
        ("value", ("--loss", "one-class", "--ignore", "y")),
        ("two", ("--probability",)),
        ("three", ("--loss", "logistic")),
        ("three", ()),
    ],
)
def test_exact_values(mercer, target, flags):
    report, values, expected = fit_and_explain(mercer, target, flags)
    assert (report["method"], report["stderr"]) == ("exact", 0)
    assert values == approx(expected, abs=1e-9)
    assert report["base"] == approx(expected[:, 0].mean())
    importance = dict(zip(NAMES, abs(expected[:, 1:]).mean(axis=0), strict=True))
    assert {entry["column"]: entry["value"] for entry in report["importance"]} == approx(importance)
    listed = [entry["value"] for entry in report["importance"]]
    assert listed == sorted(listed, reverse=True)


@pytest.mark.parametrize(
    ("target", "kernel"),
    [
        ("value", "matern"),
        ("value", "rbf * linear"),
        ("value", "rbf(matrix=[[1,1,0,0,1,0], [0,1,2,0,1,1]])"),
        ("two", "poly(degree=3)"),
        ("three", "rq"),
    ],
)
def test_sampled_values_lie_within_their_stated_errors(mercer, target, kernel):
    report, values, expected = fit_and_explain(mercer, target, ["--kernel", kernel])
    assert report["method"] == "sampled"
    assert values.sum(axis=1) == approx(expected.sum(axis=1), abs=1e-9)
    assert values[:, 0] == approx(expected[:, 0], abs=1e-9)
    stated = np.array([entry["stderr"] for entry in report["importance"]])
    ratio = np.sqrt(np.mean((values - expected)[:, 1:] ** 2) / np.mean(stated**2))
    assert 0.3 < ratio < 2.5


@pytest.mark.parametrize("kernel", ["rbf", "linear", "matern"])
def test_wide_sparse_rows_sum_to_their_scores(mercer, kernel):
    def write(name, rows, width):
        x = random.normal(size=(rows, width)) * (random.random((rows, width)) < 0.08)
        lines = (
            " ".join([f"{row[:9].sum() + 0.1}", *(f"{j + 1}:{v}" for j, v in enumerate(row) if v)])
            for row in x
        )
        return mercer.write(name, "\n".join(lines) + "\n")

    random = np.random.default_rng(0)
    mercer.fit(write("train.svm", 100, 200), "--kernel", kernel, "--task", "regress")
    data, background = write("a.svm", 70, 205), write("b.svm", 5, 200)
    _, values = explain(mercer, data, "--background", background)
    assert values.sum(axis=1) == approx(mercer.values(data), abs=1e-9)
    # Only a row with a column that training never saw has a base of its own.
    assert np.median(values[:, 0]) == approx(mercer.values(background).mean(), abs=0.02)


def test_many_columns_need_no_change_of_base(mercer):
    x = np.random.default_rng(0).normal(size=(40, 90))
    data = mercer.npy("a.npy", np.column_stack([x, x[:, 0] * x[:, 1]]).astype("f4"))
    mercer.fit(data, "--kernel", "rbf(gamma=0.03)", "-C", 100)
    _, values = explain(mercer, data)
    scores = mercer.values(data)
    assert values[:, 1:].sum(axis=1) == approx(scores - scores.mean(), abs=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "matern"])
def test_a_row_depends_on_neither_the_others_nor_the_threads(mercer, penguins, kernel):
    mercer.fit(penguins, "--target", "body_mass_g", "--kernel", kernel)
    values = explain(mercer, penguins, "--threads", 3)[1]
    assert np.array_equal(explain(mercer, penguins, "--row", 70, "--threads", 1)[1], values[69:70])
    assert values.sum(axis=1) == approx(mercer.values(penguins))


def test_another_class_or_target(mercer):
    data = table(mercer, "a.csv", 40, 0, "three")[0]
    mercer.fit(data, "--loss", "logistic")
    expected = mercer.values(data, "--scores", column="score_q")
    assert explain(mercer, data, "--of", "q")[1].sum(axis=1) == approx(expected)
    for row, label in enumerate(mercer.predict(data)[:4], 1):
        assert f"the score of {label} is" in mercer("explain", "model", data, "--row", row).stdout
    assert "as background" in mercer("explain", "model", table(mercer, "b.csv", 1, 0)[0]).stderr
    assert "one of p, q, r" in mercer.error("explain", "model", data, "--of", "z", status=2)
    mercer.fit(data, "--target", "a,c")
    expected = mercer.values(data, column="prediction_c")
    assert explain(mercer, data, "--of", "c")[1].sum(axis=1) == approx(expected)


def test_what_cannot_be_explained(mercer):
    data = mercer.npy("a.npy", np.column_stack([np.eye(3), [0.5, 1, 2]]))
    mercer.fit(data)
    assert "past the 3 rows" in mercer.error("explain", "model", data, "--row", 4)
    assert "would overwrite an input" in mercer.error(
        "explain", "model", data, "-o", data, status=2
    )
    mercer.fit(data, "--kernel", "precomputed")
    assert "no input columns" in mercer.error("explain", "model", data, status=2)
    wide = mercer.write("wide.svm", "1 1:1\n2 2001:1\n")
    mercer.fit(wide)
    assert "past the limit of 2000" in mercer.error("explain", "model", wide)
