"""The general estimators with a kernel or a C that is learned."""

import os
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mercer
from mercer._context import Listener


def sample(rows):
    """Only the second column matters."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return X.assign(kind=rng.choice(list("xyz"), rows)), np.sin(2 * X.b) + rng.normal(0, 0.1, rows)


def test_the_summary_holds_what_was_learned():
    X, y = sample(150)
    model = mercer.KernelRegressor("matern(scale=learn)", C="learn").fit(X, y)
    found = model.summary_
    assert "learn" not in found["kernel"]
    assert found["noise"] == pytest.approx(0.1, rel=0.3)
    again = mercer.KernelRegressor(found["kernel"], C=found["C"]).fit(X, y)
    assert_allclose(again.predict(X), model.predict(X), atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf(scale=learn)", "auto"])
def test_importances_survive_pickles_and_files(kernel, tmp_path):
    X, y = sample(150)
    model = mercer.KernelRegressor(kernel, C="learn").fit(X, y)
    shares = model.feature_importances_
    assert (shares.shape, shares.argmax(), shares.sum()) == ((4,), 1, pytest.approx(1))
    model.save(tmp_path / "model")
    for copy in pickle.loads(pickle.dumps(model)), mercer.load(tmp_path / "model"):
        assert_array_equal(copy.feature_importances_, shares)
        assert_array_equal(copy.predict(X), model.predict(X))


def test_importances_need_a_fit_with_scales():
    X, y = sample(30)
    model = mercer.KernelRegressor("rbf(scale=[1, 3, 0, 0])")
    assert not hasattr(model, "feature_importances_")
    assert_allclose(model.fit(X, y).feature_importances_, [0.25, 0.75, 0, 0])
    model.set_params(kernel="rbf(on=[a, b], matrix=[[0, 3], [1, 0]])")
    assert_allclose(model.fit(X, y).feature_importances_, [0.25, 0.75, 0, 0])
    assert not hasattr(mercer.KernelRegressor().fit(X, y), "feature_importances_")


@pytest.mark.parametrize("shift", [0, 5])
def test_a_shift_of_all_categories_is_no_importance_under_a_distance(shift):
    """The matrix puts the categories at shift + 1, 2 and 6, whose sample variance is 7."""
    X, y = sample(30)
    places = np.array([1, 2, 6]) + shift
    view = f"(on=[b, kind], matrix=[[1, 0, 0, 0], {[0, *places.tolist()]}])"
    for kernel, stretch in ("rbf", 7**0.5), ("linear", np.mean(places**2) ** 0.5):
        shares = mercer.KernelRegressor(kernel + view).fit(X, y).feature_importances_
        assert_allclose(shares, np.array([0, 1, 0, stretch]) / (1 + stretch))


def test_the_default_losses():
    X, y = sample(30)
    assert mercer.KernelRegressor().fit(X, y).summary_["loss"] == "squared"
    model = mercer.KernelClassifier().fit(X, y > 0)
    assert model.summary_["loss"] == "hinge"
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("given", [{}, {"loss": "hinge", "C": 2, "scale": "minmax"}])
def test_an_auto_classifier_has_probabilities_and_keeps_what_is_given(given, penguins, tmp_path):
    X, y = penguins
    model = mercer.KernelClassifier("auto", **given)
    assert hasattr(model, "predict_proba")
    probabilities = model.fit(X, y).predict_proba(X)
    assert given.items() <= model.summary_.items()
    assert np.mean(model.classes_[probabilities.argmax(axis=1)] == y) > 0.97
    model.save(tmp_path / "model")
    assert_array_equal(mercer.load(tmp_path / "model").predict_proba(X), probabilities)


def test_a_classifier_learns_c():
    X, y = sample(150)
    model = mercer.KernelClassifier("rbf(scale=learn)", C="learn").fit(X, y > 0)
    assert model.summary_["C"] != 1
    assert model.feature_importances_.argmax() == 1


def test_ctrl_c_stops_learning(monkeypatch):
    sent = []

    def interrupt(listener, stage, fraction):
        if not sent:
            sent.append(stage)
            os.kill(os.getpid(), signal.SIGINT)
        return not listener.cancelled

    monkeypatch.setattr(Listener, "progress", interrupt)
    model = mercer.KernelRegressor("matern(scale=learn)", C="learn")
    with pytest.raises(KeyboardInterrupt):
        model.fit(*sample(1000))
    assert not hasattr(model, "summary_")
