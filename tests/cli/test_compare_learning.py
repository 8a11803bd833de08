"""The compare command with kernels that learn, and with the evidence as its metric."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics.pairwise import rbf_kernel

pytestmark = pytest.mark.numeric

SCALED = "rbf(scale=learn)"


def sample(rows=90, classes=False):
    """Only the first of three columns matters."""
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, rows))
    y = np.sin(3 * a) + random.normal(scale=0.2, size=rows)
    return {"a": a, "b": b, "c": c, "y": np.where(y > 0, "up", "down") if classes else y}


def winner(report):
    return report["candidates"][report["best"]]


@pytest.mark.parametrize(
    ("kernel", "listed", "strengths"),
    [
        ("auto", [], [None]),
        ("auto", ["-C", "30,3"], [30, 3]),
        (SCALED, [], [None]),
        (SCALED, ["-C", "30,3"], [30, 3]),
        ("rbf", ["-C", "learn"], [None]),
        ("rbf", ["--lambda", "learn(0.01)"], [None]),
    ],
)
def test_each_fold_learns_as_a_separate_fit_does(mercer, kernel, listed, strengths):
    columns, folds = sample(), np.arange(90) % 2
    data = mercer.table("all.csv", fold=folds, **columns)
    report = mercer.json("compare", data, "--fold-column", "fold", "--kernel", kernel, *listed)
    assert [candidate["C"] for candidate in report["candidates"]] == strengths
    for fold in range(2):
        train, held = (
            mercer.table(name, **{key: cells[chosen] for key, cells in columns.items()})
            for name, chosen in (("train.csv", folds != fold), ("held.csv", folds == fold))
        )
        for candidate in report["candidates"]:
            strength = ["-C", candidate["C"]] if candidate["C"] else listed or ["-C", "learn"]
            mercer.fit(train, "--kernel", kernel, *strength)
            expected = mercer.json("predict", "model", held)["mse"]
            assert candidate["fold_scores"][fold] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("kernel", ["auto", SCALED])
def test_noise_in_many_columns_does_not_score(mercer, kernel):
    data = mercer.npy("noise.npy", np.random.default_rng(0).normal(size=(60, 81)))
    report = mercer.json("compare", data, "--kernel", kernel, "--metric", "r2", "--folds", 3)
    assert winner(report)["score"] < 0.05


@pytest.mark.parametrize(("classes", "loss"), [(False, "squared"), (True, "logistic")])
def test_the_default_search_tries_auto_and_refits_it(mercer, classes, loss):
    data = mercer.table(**sample(classes=classes))
    report = mercer.json("compare", data, "--folds", 3, "-o", "best")
    assert [c["kernel"] for c in report["candidates"]].count("auto") == 1
    best = winner(report)
    assert (best["kernel"], best["loss"], best["C"], best["lambda"]) == ("auto", loss, None, None)
    mercer.fit(data, "--kernel", "auto")
    assert (mercer.folder / "best").read_bytes() == (mercer.folder / "model").read_bytes()


@pytest.mark.parametrize(
    ("flags", "losses"),
    [
        (["--loss", "squared-hinge"], ["squared-hinge"]),
        (["-C", "1,10"], []),
        (["--folds", "loo", "--loss", "squared"], []),
        (["--solver", "smo"], []),
    ],
)
def test_auto_joins_only_a_search_that_suits_it(mercer, flags, losses):
    report = mercer.json("compare", mercer.table(**sample(30, classes=True)), *flags)
    assert [c["loss"] for c in report["candidates"] if c["kernel"] == "auto"] == losses


def test_auto_alone_takes_the_options_of_its_own_loss(mercer):
    data = mercer.table(**sample(classes=True))
    report = mercer.json("compare", data, "--kernel", "auto", "--centers", 20, "--folds", 2)
    assert (winner(report)["loss"], winner(report)["centers"]) == ("logistic", 20)


def log_evidence(gram, C, y):
    """At the most likely amplitude, with no intercept."""
    covariance = gram + np.eye(len(y)) / C
    amplitude = y @ np.linalg.solve(covariance, y) / len(y)
    return stats.multivariate_normal.logpdf(y, cov=amplitude * covariance)


def test_the_evidence_is_that_of_a_fit_on_all_rows(mercer):
    columns = sample()
    x, y = np.column_stack([columns[name] for name in "abc"]), columns["y"]
    flags = ["compare", mercer.table(**columns), "--metric", "evidence", "-C", "1,20,30"]
    flags += ["--scale", "none", "--no-intercept"]
    flags += ["--kernel", "rbf(gamma=1)", "--kernel", "linear", "--kernel", SCALED]
    report = mercer.json(*flags)
    best = winner(report)
    assert (report["folds"], report["rows"], best["kernel"]) == (0, 90, SCALED)
    grams = rbf_kernel(x, gamma=1), x @ x.T
    assert [candidate["score"] for candidate in report["candidates"][:6]] == pytest.approx(
        [log_evidence(gram, C, y) for gram in grams for C in (1, 20, 30)]
    )
    for candidate in report["candidates"]:
        assert candidate["score"] <= best["score"]
        assert candidate["near_best"] == (candidate["score"] >= best["score"] - 3)
        assert candidate["stderr"] is None and candidate["fold_scores"] is None
    assert "of the fit to 90 rows" in mercer(*flags).stdout


def test_a_search_by_evidence_extends_past_an_edge(mercer):
    x = np.linspace(0, 1, 100)
    y = np.sin(40 * x) + np.random.default_rng(0).normal(scale=0.1, size=100)
    report = mercer.json("compare", mercer.table(x=x, y=y), "--metric", "evidence")
    assert float(winner(report)["kernel"].removeprefix("rbf(gamma=")[:-1]) > 4
    assert "auto" not in [candidate["kernel"] for candidate in report["candidates"]]
