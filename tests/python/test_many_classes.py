"""More than a thousand classes of a few rows each."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.linear_model import Ridge

import mercer

pytestmark = pytest.mark.filterwarnings("ignore:the target has .* classes")


def clusters(classes, rows=3):
    generator, y = np.random.default_rng(0), np.repeat(np.arange(classes), rows)
    return generator.normal(size=(classes, 8))[y] + 0.05 * generator.normal(size=(len(y), 8)), y


def test_each_of_1700_classes_pairs_as_it_would_alone():
    X, y = clusters(1700)
    model = mercer.SVC(kernel="linear", tol=1e-6).fit(X, y)
    assert_array_equal(model.predict(X[::700]), y[::700])
    weights = model.coef_
    for pair, chosen in (0, y < 2), (-1, y >= 1698):
        peer = svm.SVC(kernel="linear", tol=1e-6).fit(X[chosen], y[chosen])
        assert_allclose(weights[pair], -peer.coef_[0], atol=1e-4)


def test_the_command_fits_converts_and_predicts_them(command, tmp_path):
    X, y = clusters(1100, 1)
    lines = [f"{c} " + " ".join(f"{j + 1}:{v}" for j, v in enumerate(X[c])) + "\n" for c in y]
    (tmp_path / "all").write_text("".join(lines))
    (tmp_path / "last").write_text("".join(lines[-3:]))
    summary = json.loads(command("fit", "all", "-o", "m", "--task", "classify", "--json"))
    assert len(summary["classes"]) == 1100
    assert command("predict", "m", "last").split()[-3:] == ["1097", "1098", "1099"]
    command("convert", "m", "m.model")
    assert "(3/3)" in command("svm-predict", "last", "m.model", "out")


def test_the_limit_is_reached_with_a_function_for_each_class(tmp_path):
    y = np.arange(10_000)
    X = np.c_[np.cos(y), np.sin(y)]
    weights = y < 20  # the other classes keep their functions, and cost little
    model = mercer.KernelClassifier("linear", loss="squared").fit(X, y, weights)
    model.save(tmp_path / "m")
    scores = mercer.load(tmp_path / "m").decision_function(X[:2])
    assert scores.shape == (2, 10_000)
    assert_allclose(scores[:, :20], Ridge().fit(X[:20], 2 * np.eye(20) - 1).predict(X[:2]))
    with pytest.raises(ValueError, match="limit of 10000 classes"):
        model.fit(np.r_[X, X[:1]], np.arange(10_001))


def test_many_classes_on_centres_that_span_the_features_give_the_exact_fit():
    X, y = clusters(150)
    model = mercer.KernelClassifier("linear", loss="squared", centers=30).fit(X, y)
    expected = Ridge().fit(X, 2 * np.eye(150)[y] - 1).predict(X)
    assert_allclose(model.decision_function(X), expected, atol=1e-5)


@pytest.mark.parametrize(("classes", "rows", "memory"), [(10_000, 1, 2e9), (200, 20, 1.6e7)])
def test_pairs_past_the_budget_are_refused_with_a_way_out(classes, rows, memory):
    """In the second case they pass it only once their support vectors are known."""
    with pytest.raises(MemoryError, match='each pair .* needs about.*loss="squared"'):
        mercer.KernelClassifier(memory=memory, C=0.01).fit(*clusters(classes, rows))


def test_calibration_keeps_to_the_budget_and_warns_briefly():
    X, y = clusters(200)
    with pytest.warns(UserWarning) as caught:
        model = mercer.KernelClassifier(probability=True, memory=1.6e7).fit(X, y)
    assert len(caught) < 10 and "200 classes have fewer than 5 rows" in str(caught[-1].message)
    assert_array_equal(model.predict_proba(X[::100]).argmax(axis=1), y[::100])
