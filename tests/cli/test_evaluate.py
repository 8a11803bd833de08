"""`evaluate` and thresholds, against scikit-learn's metrics on the model's own predictions."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def labelled(mercer, name, shares, rows=300, seed=0, labels="abcd"):
    """Coarse inputs, so that many scores tie, and some weights of zero."""
    random = np.random.default_rng(seed)
    codes = random.choice(len(shares), rows, p=shares)
    x = np.round(random.normal(size=(2, rows)) + [codes, codes % 2])
    y, w = np.array(list(labels))[codes], random.integers(0, 4, rows) / 2
    return mercer.table(name, u=x[0], v=x[1], w=w, y=y), y, w


def numbers(output, stem):
    return np.array([cells for name, cells in output.items() if name.startswith(stem)], float).T


def class_scores(y, w, classes, positive, predicted, ranks, chances):
    """`ranks` has a column for each class."""
    ranked = [positive] if positive else [c for c in classes if c in y[w > 0]]
    pairs = [(y == c, ranks[:, classes.index(c)]) for c in ranked]
    y, predicted, kept = y[w > 0], predicted[w > 0], w[w > 0]
    average = {"average": "macro", "labels": [positive] if positive else None}
    scores = {
        "accuracy": metrics.accuracy_score(y, predicted, sample_weight=kept),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, sample_weight=kept),
        "f1": metrics.f1_score(y, predicted, sample_weight=kept, **average),
        "auc": np.mean([metrics.roc_auc_score(*pair, sample_weight=w) for pair in pairs]),
        "average_precision": np.mean(
            [metrics.average_precision_score(*pair, sample_weight=w) for pair in pairs]
        ),
    }
    if chances is not None:
        given = {"labels": classes, "sample_weight": kept}
        scores["log_loss"] = metrics.log_loss(y, chances[w > 0], **given)
        scores["brier"] = metrics.brier_score_loss(y, chances[w > 0], **given)
    return {name: None if np.isnan(value) else value for name, value in scores.items()}


@pytest.mark.parametrize("probable", [False, True])
@pytest.mark.parametrize(
    ("trained", "tested", "positive"),
    [
        ([0.8, 0.2], [0.8, 0.2], "b"),
        ([0.3, 0.7], [0.9, 0.1], "a"),
        ([0.8, 0.2], [1, 0], "b"),
        ([0.5, 0.3, 0.2], [0.2, 0.3, 0.5], None),
        ([0.5, 0.3, 0.2], [0.6, 0, 0.4], None),
    ],
)
def test_a_classifiers_scores(mercer, trained, tested, positive, probable):
    flags = ["--probability"] * probable
    classes = mercer.fit(labelled(mercer, "a.csv", trained)[0], "--weights", "w", *flags)["classes"]
    test, y, w = labelled(mercer, "b.csv", tested, seed=1)
    output = mercer.csv("predict", "model", test, "--scores", *["--proba"] * probable)
    predicted, scores = np.array(output["prediction"]), numbers(output, "score")
    chances = numbers(output, "p_") if probable else None
    ranks = scores * [-1, 1] if positive else chances if probable else scores
    report = mercer.json("evaluate", "model", test, "--weights", "w")
    expected = class_scores(y, w, classes, positive, predicted, ranks, chances)
    assert {name: report[name] for name in expected} == approx(expected)
    assert (report["rows"], report["positive"]) == ((w > 0).sum(), positive)
    assert ("brier" in report) == probable
    given = {"labels": classes, "sample_weight": w}
    assert report["confusion"] == metrics.confusion_matrix(y, predicted, **given).tolist()
    table = [[c[key] for c in report["classes"]] for key in ("precision", "recall", "f1", "rows")]
    assert table == approx(np.array(metrics.precision_recall_fscore_support(y, predicted, **given)))

    shares = np.tile([w[y == c].sum() / w.sum() for c in classes], (len(y), 1))
    constants = [
        class_scores(y, w, classes, positive, np.full(len(y), c), shares, shares) for c in classes
    ]
    best = {name: max(each[name] or 0 for each in constants) for name in expected}
    assert {name: value or 0 for name, value in report["baseline"].items()} == approx(best)


def test_classes_that_the_model_lacks_have_their_own_rows(mercer):
    mercer.fit(labelled(mercer, "a.csv", [0.6, 0.4])[0], "--ignore", "w")
    test, y, _ = labelled(mercer, "b.csv", [0.25] * 4, seed=1)
    predicted = mercer.predict(test)
    assert "a class that the model does not have" in mercer("evaluate", "model", test).stderr
    report = mercer.json("evaluate", "model", test)
    assert [c["label"] for c in report["classes"]] == list("abcd")
    assert report["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    assert report["balanced_accuracy"] == approx(metrics.balanced_accuracy_score(y, predicted))


@pytest.mark.parametrize("targets", ["y", "y,z"])
@pytest.mark.parametrize("loss", ["squared", "quantile"])
def test_a_regressions_scores(mercer, targets, loss):
    random = np.random.default_rng(0)
    x, w = random.normal(size=200), random.integers(0, 4, 200)
    y = np.column_stack([x + random.exponential(size=200), x**2])[:, : len(targets.split(","))]
    data = mercer.table(x=x, w=w, **dict(zip(targets.split(","), y.T, strict=True)))
    flags = ["--quantile", 0.8] if loss == "quantile" else []
    mercer.fit(data, "--target", targets, "--ignore", "w", "--loss", loss, *flags)
    predicted = numbers(mercer.csv("predict", "model", data), "prediction")
    report = mercer.json("evaluate", "model", data, "--weights", "w")
    copies = np.repeat(y, w, axis=0)
    scorers = {
        "mse": (metrics.mean_squared_error, copies.mean(axis=0), {}),
        "rmse": (metrics.root_mean_squared_error, copies.mean(axis=0), {}),
        "r2": (metrics.r2_score, copies.mean(axis=0), {}),
        "mae": (metrics.mean_absolute_error, np.median(copies, axis=0), {}),
    }
    if flags:
        level = np.quantile(copies, 0.8, axis=0, method="inverted_cdf")
        scorers["pinball"] = (metrics.mean_pinball_loss, level, {"alpha": 0.8})
    assert set(report["baseline"]) == set(scorers)
    for name, (scorer, constant, given) in scorers.items():
        assert report[name] == approx(scorer(y, predicted, sample_weight=w, **given))
        baseline = scorer(y, 0 * y + constant, sample_weight=w, **given)
        assert report["baseline"][name] == approx(baseline, abs=1e-12)


def test_a_constant_target_has_no_r2(mercer):
    x, w = np.random.default_rng(0).random((2, 300))
    mercer.fit(mercer.table(x=x, y=x))
    data = mercer.table(x=x, w=w, y=0 * x + 0.1)
    assert mercer.json("evaluate", "model", data, "--weights", "w").get("r2") is None


def test_the_positive_class(mercer):
    data = labelled(mercer, "a.csv", [0.2, 0.8])[0]
    assert mercer.fit(data, "--class-weight", "balanced")["positive"] == "a"
    assert mercer.json("evaluate", "model", data)["positive"] == "a"
    other = mercer.json("evaluate", "model", data, "--positive", "b")
    assert other["f1"] == other["classes"][1]["f1"]
    mercer.fit(data, "--positive", "b")
    assert mercer.json("inspect", "model")["positive"] == "b"
    assert "'a' or 'b', not 'c'" in mercer.error("evaluate", "model", data, "--positive", "c")


@pytest.mark.parametrize("positive", ["a", "b"])
@pytest.mark.parametrize("flags", [(), ("--probability",), ("--loss", "logistic")])
def test_a_given_threshold(mercer, positive, flags):
    data = labelled(mercer, "a.csv", [0.7, 0.3])[0]
    assert mercer.fit(data, "--threshold", 0.2, "--positive", positive, *flags)["threshold"] == 0.2
    output = mercer.csv("predict", "model", data, "--scores", *["--proba"] * bool(flags))
    towards = numbers(output, "score") * (1 if positive == "b" else -1)
    levels = numbers(output, f"p_{positive}") if flags else towards
    assert np.array_equal(np.array(output["prediction"]) == positive, levels[:, 0] >= 0.2)


@pytest.mark.numeric
@pytest.mark.parametrize(("rule", "score"), [("f1", "f1"), ("balanced", "balanced_accuracy")])
@pytest.mark.parametrize(
    "flags", [("--probability",), ("--loss", "squared"), ("--loss", "logistic")]
)
def test_a_chosen_threshold_is_near_the_best_on_new_rows(mercer, rule, score, flags):
    data = labelled(mercer, "a.csv", [0.1, 0.9], rows=2000)[0]
    test, y, _ = labelled(mercer, "b.csv", [0.1, 0.9], rows=6000, seed=1)
    mercer.fit(data, "--ignore", "w", "--threshold", rule, *flags)
    false, true, _ = metrics.roc_curve(y == "a", -mercer.scores(test))
    odds = (y != "a").sum() / (y == "a").sum()
    best = 2 * true / (1 + true + odds * false) if rule == "f1" else (1 + true - false) / 2
    assert mercer.json("evaluate", "model", test)[score] >= best.max() - 0.03


@pytest.mark.parametrize(
    ("shares", "flags", "status", "words"),
    [
        ([0.5, 0.5], ("--threshold", "best"), 2, "a number, or f1 or balanced, not 'best'"),
        ([0.5, 0.5], ("--threshold", 2, "--probability"), 2, "from 0 to 1"),
        ([0.4, 0.3, 0.3], ("--threshold", "f1"), 1, "for two classes, and the target has 3"),
        ([0.5, 0.5], ("--threshold", 0, "--ignore", "y", "--task", "regress"), 2, "two classes"),
        ([0.5, 0.5], ("--positive", "yes"), 1, "must be 'a' or 'b', not 'yes'"),
    ],
)
def test_thresholds_that_cannot_be(mercer, shares, flags, status, words):
    data = labelled(mercer, "a.csv", shares)[0]
    assert words in mercer.error("fit", data, "-o", "model", *flags, status=status)


def test_what_cannot_be_evaluated(mercer):
    data = labelled(mercer, "a.csv", [0.5, 0.5])[0]
    mercer.fit(data, "--ignore", "w")
    unlabelled = mercer.table("b.csv", u=[1], v=[2])
    assert "no column 'y'" in mercer.error("evaluate", "model", unlabelled)
    mercer.fit(data, "--loss", "one-class", "--ignore", "y")
    assert "no target to score" in mercer.error("evaluate", "model", data, status=2)


def test_ids_come_first_as_text(mercer):
    x = np.arange(40.0)
    ids = ["007", "1e5", "a,b", "", "=1+1"] * 8
    data = mercer.table(key=ids, x=x, y=x / 2 + 0.1)
    mercer.fit(data, "--ignore", "key")
    output = mercer.csv("predict", "model", data, "--id", "key,x")
    assert list(output) == ["key", "x", "prediction"]
    assert output["key"] == [f"'{each}" if "=" in each else each for each in ids]
    assert output["x"] == list(map(str, x)) and output["prediction"] == mercer.predict(data)
    bare = ["predict", "model", mercer.write("bare.csv", "5,0\n6,1\n"), "--id", 1]
    assert "column 1 of --id may be an input, with the target last" in mercer.error(*bare)
    for flags, rows in ((["--ignore", 1], slice(2)), (["--target", 2], slice(5, 7))):
        expected = {"id_1": ["5", "6"], "prediction": output["prediction"][rows]}
        assert mercer.csv(*bare, *flags) == expected
    bare[2] = mercer.write("bare.csv", "5,0,9\n6,1,9\n")
    assert mercer.csv(*bare)["prediction"] == output["prediction"][:2]
    assert "no column 'name'" in mercer.error("predict", "model", data, "--id", "name")


def test_ids_follow_their_rows_across_batches(mercer):
    mercer.fit(mercer.table(x=[0.5, 1], y=[0.5, 1.5]), "--kernel", "linear")
    keys = [f"row {i}" for i in range(60_000)]
    data = mercer.table("long.csv", x=np.arange(len(keys)), key=keys)
    assert mercer.csv("predict", "model", data, "--id", "key", "--memory", "20M")["key"] == keys
