"""The compare command: its candidates, folds, scores and reports."""

import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

pytestmark = pytest.mark.numeric

RBF = ["--kernel", "rbf", "-C", 1]


def sample(rows=90, classes=0, seed=0):
    """Columns with skewed scales, gaps and a rare category, so that each fold learns its own."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    signal = np.sin(2 * a) + b / 2 + random.normal(scale=0.4, size=rows)
    ranks = signal.argsort().argsort() * classes // rows
    return {
        "a": np.where(np.arange(rows) % 11 == 0, "NA", (1000 * a).astype(str)),
        "b": np.exp(b),
        "kind": np.array(["rare", *random.choice(["p", "q"], rows - 1)]),
        "y": np.array(list("abcd"))[ranks] if classes else signal,
    }


def rows_of(columns, chosen):
    return {name: cells[chosen] for name, cells in columns.items()}


def scores(report):
    return [candidate["score"] for candidate in report["candidates"]]


def winner(report):
    return report["candidates"][report["best"]]


def score_separately(mercer, metric, held, weights):
    """The metric of `model` on held.csv, computed by scikit-learn from what predict writes."""
    if metric == "auc":
        table = mercer.csv("predict", "model", "held.csv", "--scores")
        pairs = [(name[6:] or "b", cells) for name, cells in table.items() if "score" in name]
        return np.mean(
            [
                metrics.roc_auc_score(held == label, np.array(cells, float), sample_weight=weights)
                for label, cells in pairs
            ]
        )
    if metric == "log-loss":
        table = mercer.csv("predict", "model", "held.csv", "--proba")
        chances = np.array([cells for name, cells in table.items() if name[:2] == "p_"], float)
        return metrics.log_loss(held, chances.T, sample_weight=weights)
    measure = {
        "accuracy": metrics.accuracy_score,
        "balanced-accuracy": metrics.balanced_accuracy_score,
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }[metric]
    predicted = np.array(mercer.predict("held.csv"), held.dtype)
    return measure(held, predicted, sample_weight=weights)


@pytest.mark.parametrize(
    ("classes", "metric", "strength", "flags"),
    [
        (2, "accuracy", "-C", []),
        (3, "balanced-accuracy", "--lambda", ["--class-weight", "balanced"]),
        (2, "auc", "-C", ["--loss", "squared-hinge", "--no-intercept"]),
        (3, "auc", "-C", ["--loss", "squared"]),
        (3, "log-loss", "-C", ["--probability"]),
        (2, "log-loss", "--lambda", ["--loss", "logistic"]),
        (0, "mse", "--lambda", []),
        (0, "mse", "-C", ["--centers", 9, "--center-choice", "pivoted"]),
        (0, "mae", "-C", ["--loss", "epsilon", "--scale", "minmax"]),
        (0, "r2", "-C", ["--loss", "huber"]),
    ],
)
def test_scores_equal_separate_fits_and_predictions(mercer, classes, metric, strength, flags):
    columns = sample(classes=classes) | {"w": 1 + np.arange(90) % 4 / 2}
    folds = np.arange(90) % 3
    flags = ["--target", "y", "--weights", "w", "--tol", 1e-8, *flags]
    lists = ["--kernel", "rbf", "--kernel", "poly(degree=2, gamma=0.1)", strength, "3,0.03"]
    data = mercer.table(**columns, fold=folds)
    report = mercer.json(
        "compare", data, "--fold-column", "fold", "--metric", metric, *lists, *flags
    )
    assert (report["metric"], report["folds"], len(report["candidates"])) == (metric, 3, 4)
    for candidate in report["candidates"]:
        own = ["--kernel", candidate["kernel"], strength, candidate[strength.lstrip("-")]]
        expected = []
        for fold in range(3):
            held = rows_of(columns, folds == fold)
            mercer.fit(mercer.table(**rows_of(columns, folds != fold)), *own, *flags)
            mercer.table("held.csv", **held)
            expected.append(score_separately(mercer, metric, held["y"], held["w"]))
        assert candidate["fold_scores"] == pytest.approx(expected, rel=1e-5)
        assert candidate["score"] == pytest.approx(np.mean(expected), rel=1e-5)
        assert candidate["stderr"] == pytest.approx(stats.sem(expected), rel=1e-3)
    assert winner(report)["score"] == (min if metric in "log-loss mse mae" else max)(scores(report))


@pytest.mark.parametrize(("classes", "metric"), [(3, "accuracy"), (0, "mse")])
def test_a_test_file_scores_as_predict_does(mercer, classes, metric):
    train = mercer.table(**sample(classes=classes))
    test = mercer.table("test.csv", **dict(reversed(sample(40, classes, seed=1).items())))
    report = mercer.json("compare", train, "--test", test, "-o", "model")
    assert mercer.json("predict", "model", test)[metric] == pytest.approx(winner(report)["score"])
    assert winner(report)["stderr"] > 0
    assert winner(report)["C"] in (None, report["model"]["C"])
    assert "overwrite" in mercer.error("compare", train, "--test", test, "-o", test, status=None)


def test_candidates_expand_in_the_order_written(mercer):
    data = mercer.table(**sample())
    lists = ["--loss", "epsilon", "--epsilon", "0.1,0.5", "-C", "10,1"]
    report = mercer.json(
        "compare", data, "--kernel", "rbf(gamma={2, 1})", "--kernel", "linear", *lists
    )
    assert [(c["kernel"], c["epsilon"], c["C"]) for c in report["candidates"]] == [
        (kernel, epsilon, C)
        for kernel in ("rbf(gamma=2)", "rbf(gamma=1)", "linear")
        for epsilon in (0.1, 0.5)
        for C in (10, 1)
    ]
    assert len(set(scores(report))) == 12
    assert report["candidates"][0]["lambda"] == pytest.approx(1 / 900)


def test_folds_follow_the_seed_and_not_the_threads(mercer):
    data = mercer.table(**sample(classes=3))
    one, two, other = (
        mercer.json("compare", data, *flags)["candidates"]
        for flags in (["--threads", 1], ["--threads", 3], ["--seed", 1])
    )
    assert one == two != other


def test_folds_ignore_the_names_of_classes(mercer):
    columns = sample(91, classes=3)
    before = mercer.json("compare", mercer.table(**columns), *RBF)
    columns["y"] = np.char.replace(columns["y"], "a", "z")
    assert (
        mercer.json("compare", mercer.table(**columns), *RBF)["candidates"] == before["candidates"]
    )


def test_folds_are_stratified(mercer):
    # A constant kernel predicts the commonest class, so it scores that class's share of the fold.
    data = mercer.table(x=range(40), y=["a"] * 32 + ["b"] * 8)
    report = mercer.json("compare", data, "--kernel", "constant", "-C", 1, "--folds", 4)
    assert winner(report)["fold_scores"] == [0.8] * 4


def test_groups_stay_in_one_fold(mercer):
    # Each group has one input and an arbitrary target, which only its own rows can reveal.
    groups = np.repeat(np.arange(30), 4)
    targets = np.random.default_rng(0).normal(size=30)[groups]
    data = mercer.table(x=groups, g=[f"g{g}" for g in groups], y=targets)
    flags = ["compare", data, "--kernel", "rbf(gamma=1e4)", "-C", 100]
    assert winner(mercer.json(*flags, "--ignore", "g"))["score"] < 0.3 * targets.var()
    assert winner(mercer.json(*flags, "--groups", "g"))["score"] > 0.9 * targets.var()
    each = mercer.json(*flags, "--groups", "g", "--folds", "loo")
    assert each["candidates"] == mercer.json(*flags, "--fold-column", "g")["candidates"]
    assert "only 30" in mercer.error(*flags, "--groups", "g", "--folds", 31)


@pytest.mark.parametrize("flags", [[], ["--class-weight", "c=2"], ["--metric", "log-loss"]])
def test_a_class_of_one_row_is_named(mercer, flags):
    data = mercer.table(x=range(7), y="abababc")
    result = mercer("compare", data, "--folds", 3, "-o", "model", *flags)
    assert re.search(r"warning: class 'c' \(1 row\)", result.stderr)
    assert "failed" not in result.stdout
    assert len(mercer.predict(data)) == 7


def is_near(own, best):
    lead = np.subtract(own["fold_scores"], best["fold_scores"])
    return stats.ttest_1samp(lead, 0).pvalue > 0.05 and own["score"] <= 2 * best["score"]


def test_wild_errors_are_not_near_the_best(mercer):
    x = np.random.default_rng(0).uniform(-1, 1, 25)
    data = mercer.table(x=x, y=x + np.sin(99 * x) / 9)
    flags = ["--kernel", "legendre(degree={1, 20})", "--lambda", 0, "--folds", "loo"]
    result = mercer("compare", data, *flags, "--json")
    wild = json.loads(result.stdout)["candidates"][1]
    assert wild["score"] < 2 * wild["stderr"] and not wild["near_best"]
    assert "truncated" not in result.stderr
    flags[1] = "rbf(gamma=0.1)"
    assert "truncated" in mercer("compare", data, *flags).stderr


def test_near_best_follows_paired_tests(mercer):
    report = mercer.json("compare", mercer.table(**sample()), "--folds", 6)
    best = winner(report)
    others = [c for c in report["candidates"] if c is not best]
    expected = [is_near(c, best) for c in others]
    assert [c["near_best"] for c in others] == expected
    assert best["near_best"] and set(expected) == {True, False}
    by_rank = sorted(report["candidates"], key=lambda c: c["rank"])
    assert [c["score"] for c in by_rank] == sorted(scores(report))


def test_the_search_extends_past_an_edge(mercer):
    x = np.linspace(0, 1, 200)
    noise = np.random.default_rng(0).normal(scale=0.1, size=200)
    data = mercer.table(x=x, y=np.sin(50 * x) + noise)
    result = mercer("compare", data)
    report = mercer.json("compare", data)
    gamma = float(re.fullmatch(r"rbf\(gamma=(.*)\)", winner(report)["kernel"])[1])
    assert gamma > 4 and winner(report)["score"] < 0.02
    assert "edge" not in result.stderr


def test_the_search_follows_the_scale_of_unscaled_data(mercer):
    x = np.random.default_rng(0).normal(size=(150, 2))
    y = (x**2).sum(axis=1) > 1.4
    for scale in (1e-4, 1e5):
        data = mercer.npy("data.npy", np.column_stack([scale * x, y]))
        report = mercer.json("compare", data)
        assert winner(report)["score"] > 0.95
        assert all(candidate["converged"] for candidate in report["candidates"])


def test_the_search_samples_a_large_table(mercer):
    x = np.random.default_rng(0).normal(size=12000)
    data = mercer.table(x=x + 9 * np.sign(x), y=np.where(x > 0, "up", "down"))
    assert "sample" in mercer("compare", data, "-C", 1).stderr
    report = mercer.json("compare", data, "-C", 1, "-o", "model")
    assert 3000 <= report["rows"] <= 3010 and report["model"]["rows"] == 12000
    assert mercer.json("compare", data, *RBF)["rows"] == 12000


@pytest.mark.parametrize("classes", [0, 2])
def test_finalists_of_a_screening_are_scored_on_every_row(mercer, classes):
    data = mercer.table(**sample(1600 if classes else 1100, classes))
    flags = ["compare", data, "--folds", 2, "--json"]
    result = mercer(*flags)
    report = json.loads(result.stdout)
    assert re.search(r"screened on a sample of (7|10)0\d rows", result.stderr)
    assert report["rows"] == (1600 if classes else 1100) and len(report["candidates"]) <= 11
    finalist = report["candidates"][0]
    alone = mercer(*flags, "--kernel", finalist["kernel"], "-C", finalist["C"])
    assert "screened" not in alone.stderr
    assert winner(json.loads(alone.stdout))["fold_scores"] == pytest.approx(
        finalist["fold_scores"], rel=1e-3
    )


def test_finalists_keep_each_loss_and_each_given_strength(mercer):
    data = mercer.table(**sample(1100, classes=2))
    flags = ["compare", data, "--folds", 2, "--loss", "hinge,squared", "-C", "1,3", "--threads"]
    report = mercer.json(*flags, 1)
    assert mercer.json(*flags, 3)["candidates"] == report["candidates"]
    kernels = {(c["kernel"], c["loss"]) for c in report["candidates"]}
    assert {loss for _, loss in kernels} == {"hinge", "squared"}
    assert sorted((c["kernel"], c["loss"], c["C"]) for c in report["candidates"]) == sorted(
        (*pair, C) for pair in kernels for C in (1, 3)
    )


def test_the_table_shows_the_best_ten(mercer):
    flags = ["compare", mercer.table(**sample()), "--kernel", "rbf({1..6})", "-C", "1,10"]
    few, every = (mercer(*flags, *more).stdout for more in ([], ["--all"]))
    ranks = [re.findall(r"^ +(\d+) ", table, re.MULTILINE) for table in (few, every)]
    assert ranks == [[str(rank + 1) for rank in range(count)] for count in (10, 12)]
    assert "2 more" in few and "more" not in every
    assert len(mercer.json(*flags)["candidates"]) == 12


@pytest.mark.parametrize(
    ("kernel", "strengths", "warning"),
    [
        ("rbf", ["-C", "1e-4,1e-3"], "best C, 0.001, .* larger"),
        ("rbf", ["--lambda", "1,10"], "best lambda, 1, .* smaller"),
        ("rbf(gamma={100, 1000})", ["-C", "1"], "best gamma, 100, .* smaller"),
        ("rbf(gamma={1e-5, 0.3, 100})", ["-C", "1e-5,3,1e6"], None),
    ],
)
def test_a_fixed_range_warns_at_its_edge(mercer, kernel, strengths, warning):
    result = mercer("compare", mercer.table(**sample()), "--kernel", kernel, *strengths)
    assert re.search(warning, result.stderr) if warning else "edge" not in result.stderr


def test_a_failed_candidate_is_marked_and_sinks_no_other(mercer):
    flags = ["compare", mercer.table(**sample()), "--kernel", "chi2", "-C", 1]
    report = mercer.json(*flags, "--kernel", "rbf")
    failed = report["candidates"][0]
    assert (failed["score"], failed["rank"], failed["converged"]) == (None, 2, False)
    assert "negative" in failed["failure"] and report["best"] == 1
    result = mercer(*flags, "--kernel", "rbf")
    assert "failed: chi2 needs" in result.stdout and "1 of the 2 candidates failed" in result.stderr
    assert "negative" in mercer.error(*flags, "-o", "model")


def test_an_unconverged_candidate_ranks_below_sound_ones(mercer):
    x = np.random.default_rng(0).normal(size=30)
    data = mercer.npy("data.npy", np.column_stack([x, x > 0]))
    flags = ["compare", data, "--tol", 1e-14, "--kernel", "rbf + constant(c=1000)", "-C", 1]
    report = mercer.json(*flags, "--kernel", "constant(c=0.001)")
    rough, sound = report["candidates"]
    assert not rough["converged"] and rough["score"] > sound["score"]
    assert report["best"] == 1 and not rough["near_best"]
    assert "not converged" in mercer(*flags, status=3).stdout


def test_a_precomputed_kernel_scores_as_its_kernel_does(mercer):
    x = np.random.default_rng(0).normal(size=(60, 3))
    y = x[:, 0] ** 2
    flags = ["-C", "1,10", "--kernel"]
    for split in (["--folds", 3], ["--folds", "loo"]):
        gram = mercer.npy("gram.npy", np.column_stack([x @ x.T, y]))
        plain = mercer.npy("plain.npy", np.column_stack([x, y]))
        assert scores(mercer.json("compare", gram, *flags, "precomputed", *split)) == pytest.approx(
            scores(mercer.json("compare", plain, *flags, "linear", *split))
        )


def test_a_metric_that_folds_leave_undefined(mercer):
    data = mercer.table(x=range(12), y="aaaaaaaaabbb")
    assert "only 3 of the 5 folds" in mercer("compare", data, *RBF, "--metric", "auc").stderr
    assert "two classes" in mercer.error("compare", data, *RBF, "--metric", "auc", "--folds", 12)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--kernel", "rbf", "--kernel", "rfb"], "rfb"),
        (["-C", "1,-2"], "-2"),
        (["-C", "1,,2"], "-C"),
        (["-C", "1", "--lambda", "1"], "not both"),
        (["--folds", "1"], "--folds"),
        (["--metric", "auc"], "not a metric of regression"),
        (["--fold-column", "kind", "--folds", "3"], "choose one"),
        (["--test", "data.csv", "--groups", "kind"], "choose one"),
        (["--loss", "one-class"], "one-class"),
        (["--kernel", "poly(degree={1..5001})", "-C", "1,2"], "limit on candidate count"),
        (["--plot", "scores.gif"], ".png"),
        (["--kernel", "auto", "--folds", "loo"], "learned from"),
        (["--kernel", "rbf", "-C", "learn", "--folds", "loo"], "learned from"),
        (["--metric", "evidence", "--folds", "3"], "all rows"),
        (["--metric", "evidence", "--loss", "huber"], "needs --loss squared"),
        (["--metric", "evidence", "--lambda", "0,1"], "above 0"),
        (["--metric", "evidence", "--centers", "9"], "no --centers"),
        (["--metric", "evidence", "--target", "kind"], "not a metric of classification"),
    ],
)
def test_wrong_requests_are_refused(mercer, flags, cause):
    data = mercer.table(**sample())
    assert cause in mercer.error("compare", data, "-o", "model", *flags, status=2)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], ["linear", "auto", "learned", "mse", "best"]),
        (["--kernel", "rbf(gamma={1, 2})", "--lambda", "0,0.1,1"], ["rbf(gamma=2)", "lambda"]),
        (["--kernel", "linear | first({1..4})", "-C", 1], ["linear | first(...)", "C = 1"]),
    ],
)
def test_plots_label_what_varies(mercer, flags, words):
    mercer("compare", mercer.table(**sample()), *flags, "--plot", "scores.svg")
    texts = {text.strip() for text in ET.parse(mercer.folder / "scores.svg").getroot().itertext()}
    assert texts >= set(words)
