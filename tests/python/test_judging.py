"""evaluate, explain, intervals, thresholds and given splits, through Python."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics, model_selection
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline

import mercer


def test_evaluate_and_explain_agree_with_the_command(penguins, command):
    X, y = penguins
    model = mercer.KernelClassifier(probability=True).fit(X, y)
    model.save("model")
    X.assign(species=y).to_csv("data.csv", index=False)
    assert mercer.evaluate(model, X, y) == json.loads(
        command("evaluate", "model", "data.csv", "--json")
    )
    X[:9].to_csv("few.csv", index=False)
    command("explain", "model", "few.csv", "-o", "values.csv")
    explanation = mercer.explain(model, X[:9])
    pd.testing.assert_frame_equal(
        explanation.to_pandas(), pd.read_csv("values.csv"), check_dtype=False
    )
    assert explanation["method"] == "exact"


@pytest.mark.parametrize("labels", [["10", "9"], [False, True], ["10", "9", "x"], ["10", "9", "8"]])
def test_classes_come_in_the_estimators_order(real, labels):
    X, codes = real("wine")
    y = np.array(labels)[codes % len(labels)]
    model = mercer.SVC(C=0.05, break_ties=True).fit(X, y)
    report = mercer.evaluate(model, X, y)
    assert [each.label for each in report.classes] == model.classes_.tolist()
    assert report.confusion == metrics.confusion_matrix(y, model.predict(X)).tolist()
    scores = model.decision_function(X[:6])
    found = mercer.explain(model, X[:6], X[::30])
    assert found.values.sum(axis=1) + found.bases == approx(
        scores if scores.ndim == 1 else scores.max(1)
    )
    if scores.ndim == 1:
        assert report.positive == labels[1] and report.f1 == report.classes[1].f1
    else:
        other = mercer.explain(model, X[:6], X[::30], of=model.classes_[0])
        assert other.values.sum(axis=1) + other.bases == approx(scores[:, 0])


def test_intervals_and_thresholds_survive_saving(real, tmp_path):
    X, y = real("diabetes")
    regressor = mercer.KernelRegressor(intervals=True).fit(X[:300], y[:300])
    lower, upper = regressor.predict_interval(X[300:], 0.9)
    inside = (lower <= y[300:]) & (y[300:] <= upper)
    assert mercer.evaluate(regressor, X[300:], y[300:]).coverage == approx(inside.mean())
    regressor.save(tmp_path / "model")
    for copy in mercer.load(tmp_path / "model"), pickle.loads(pickle.dumps(regressor)):
        assert copy.intervals and np.array_equal(copy.predict_interval(X[300:]), (lower, upper))

    classifier = mercer.KernelClassifier(threshold="f1", positive=0).fit(X, (y > 1) * 1)
    flagged = -classifier.decision_function(X) >= classifier.summary_["threshold"]
    assert np.array_equal(classifier.predict(X) == 0, flagged)
    classifier.save(tmp_path / "model")
    loaded = mercer.load(tmp_path / "model")
    assert (loaded.positive, loaded.threshold) == (0, classifier.summary_["threshold"])
    with pytest.raises(ValueError, match="intervals=True"):
        mercer.KernelRegressor().fit(X, y).predict_interval(X)


def test_estimators_from_before_these_parameters_still_clone(real):
    for model in mercer.KernelClassifier(), mercer.KernelRegressor():
        for name in ("threshold", "positive", "intervals"):
            vars(model).pop(name, None)
        assert model.get_params() == type(model)().get_params()


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.TimeSeriesSplit(3, gap=5, max_train_size=100),
        model_selection.ShuffleSplit(1, random_state=0),
        model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.GroupShuffleSplit(3, random_state=0),
    ],
)
@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("f1", "f1"), ("average-precision", "average_precision"), ("brier", "neg_brier_score")],
)
def test_compare_takes_any_splitter(real, splitter, metric, scoring):
    X, y = real("diabetes")
    y, groups = (y > 0.5) * 1, np.arange(len(y)) % 20 if "Group" in repr(splitter) else None
    result = mercer.compare(
        X, y, "rbf", C=3, loss="logistic", metric=metric, cv=splitter, groups=groups
    )
    expected = model_selection.cross_val_score(
        result.estimator(), X, y, cv=splitter, groups=groups, scoring=scoring
    )
    assert result[0]["fold_scores"] == approx(abs(expected), rel=1e-6)
    assert result[0]["score"] == approx(abs(expected).mean(), rel=1e-6)


def test_compare_in_time_and_with_a_searched_epsilon(real):
    X, y = real("diabetes")
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(
        day=pd.date_range("2020", periods=len(y))
    )
    forward = mercer.compare(frame, y / 100, "rbf", loss="epsilon", time="day")
    given = mercer.compare(
        frame, y / 100, "rbf", loss="epsilon", cv=model_selection.TimeSeriesSplit()
    )
    assert list(forward) == list(given) and {row["epsilon"] for row in forward} == {0.002, 0.0002}
    assert forward.estimator().epsilon == forward[forward.best]["epsilon"]
    with pytest.raises(ValueError, match="occurs twice"):
        mercer.compare(X, y, "rbf", cv=[([0, 1, 2], [2, 3])])
    with pytest.raises(ValueError, match="split 1 has no rows to score"):
        mercer.compare(X, y, "rbf", cv=[(slice(9), slice(0))])


def test_an_unscaled_array_draws_a_warning_and_a_pipeline_is_refused():
    X, y = load_wine(return_X_y=True)
    with pytest.warns(UserWarning, match='swamp the distance.*scale="standard"'):
        pipeline = make_pipeline(mercer.KernelClassifier()).fit(X, y)
    with pytest.raises(TypeError, match="give its last step"):
        mercer.evaluate(pipeline, X, y)
