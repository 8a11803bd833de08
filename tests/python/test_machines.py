"""The general estimators, DataFrames, and model files shared with the command."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mercer


@pytest.fixture
def table(penguins):
    """Text, numbers, missing cells, dates and truth values, with the species last."""
    X, y = penguins
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(y)) * 37 % 101, unit="h")
    return X.assign(seen=seen, heavy=X.body_mass_g > 4000, species=y)


def output(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize(
    ("target", "parameters"),
    [
        ("species", {"loss": "hinge", "nu": 0.2}),
        ("species", {"loss": "squared-hinge", "scale": "minmax"}),
        ("species", {"loss": "logistic", "solver": "cg", "C": 3}),
        ("species", {"loss": "squared", "centers": 30}),
        ("year", {"loss": "squared", "solver": "direct", "lam": 0.01}),
        ("year", {"loss": "epsilon", "epsilon": 0.3}),
        ("year", {"loss": "huber", "delta": 0.5}),
        ("year", {"loss": "quantile", "quantile": 0.8}),
        ("year", {"loss": "poisson"}),
        ("year", {"loss": "squared", "scale": "rank"}),
    ],
)
def test_python_and_the_command_fit_and_read_the_same_models(command, table, target, parameters):
    table.to_csv("data.csv", index=False)
    X, y = table.drop(columns=target), table[target]
    kind = mercer.KernelClassifier if target == "species" else mercer.KernelRegressor
    ours = kind(**parameters, tol=1e-8).fit(X, y)
    ours.save("python")
    spelled = {"C": "-C", "lam": "--lambda"}
    flags = [w for k, v in parameters.items() for w in (spelled.get(k, f"--{k}"), str(v))]
    command("fit", "data.csv", "--target", target, "-o", "command", "--tol", "1e-8", *flags)
    theirs = mercer.load("command")
    assert theirs.summary_["objective"] == pytest.approx(ours.summary_["objective"], rel=1e-7)
    same = assert_array_equal if target == "species" else assert_allclose
    as_text = pd.read_csv("data.csv").iloc[:, ::-1]
    for predictions in (
        theirs.predict(X),
        theirs.predict(as_text),
        theirs.fit(X, y).predict(X),
        output(command("predict", "python", "data.csv")).prediction,
    ):
        same(predictions, ours.predict(X))


def test_the_command_finds_a_replacements_columns_and_target_by_name(command, table):
    table = table.dropna()
    table.to_csv("data.csv", index=False)
    X = table[["bill_depth_mm", "bill_length_mm"]]
    model = mercer.SVC().fit(X, table.species)
    model.save("model")
    report = json.loads(command("predict", "model", "data.csv", "--json", "-o", "out.csv"))
    assert report["accuracy"] == pytest.approx(model.score(X, table.species))


def test_a_one_class_file_loads(command, penguins):
    X = penguins[0]
    X.to_csv("data.csv", index=False)
    command("fit", "data.csv", "--loss", "one-class", "-o", "model")
    expected = output(command("predict", "model", "data.csv")).prediction
    assert_array_equal(mercer.load("model").predict(X), expected)


def test_a_model_of_a_file_without_a_header_has_no_names(command):
    frame = pd.DataFrame({"y": [0.5, 1.5, 4, 2], "x": [1, 2, 4, 3], "colour": list("abab")})
    frame.to_csv("data.csv", index=False, header=False)
    command("fit", "data.csv", "--target", "1", "-o", "model")
    expected = output(command("predict", "model", "data.csv")).prediction
    model = mercer.load("model")
    assert not hasattr(model, "feature_names_in_")
    inputs = frame.drop(columns="y")
    assert_allclose(model.predict(inputs), expected)
    assert_allclose(model.predict(inputs.set_axis([0, 1], axis=1)), expected)
    assert_allclose(model.predict(frame.set_axis(["1 of 3", "2 of 3", "3 of 3"], axis=1)), expected)


def test_pandas_types_do_not_change_the_model(table):
    X, y = table.drop(columns="species"), table.species
    expected = mercer.KernelClassifier(loss="squared").fit(X, y).decision_function(X)
    zoned = X.assign(seen=X.seen.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for given in X.convert_dtypes(), X.astype(object), zoned.astype({"sex": "category"}):
        model = mercer.KernelClassifier(loss="squared").fit(given, y.astype("category"))
        assert_allclose(model.decision_function(X), expected)


def test_columns_that_changed_are_named(table):
    X = table.drop(columns="species")
    model = mercer.KernelClassifier().fit(X, table.species)
    with pytest.warns(UserWarning, match="unseen in training, such as 'Ross'"):
        model.predict(X.assign(island="Ross"))
    with pytest.raises(ValueError, match="no column 'sex'"):
        model.predict(X.drop(columns="sex"))
    with pytest.raises(ValueError, match="column 'year'"):
        model.predict(X.assign(year="last"))
    with pytest.raises(TypeError, match="column 'seen'"):
        model.predict(X.assign(seen=3))


@pytest.mark.parametrize("solver", ["direct", "gd"])
def test_the_minimum_norm_interpolant(solver):
    model = mercer.KernelRegressor("monomials(degree=2)", lam=0, fit_intercept=False, solver=solver)
    model.fit([[0], [1]], [1.5, 2])
    assert_allclose(model.coef_, [[1.5, 0.25, 0.25]], atol=1e-6)
    assert model.summary_["interpolates"]


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_coefficients_rebuild_the_scores(real, loss):
    X, y = real("wine")
    model = mercer.KernelClassifier(loss=loss).fit(X, np.where(y, "9", "10"))
    K = mercer.gram(X[model.support_], X, kernel=model.summary_["kernel"])
    assert_allclose(
        K @ model.dual_coef_[0] + model.intercept_, model.decision_function(X), atol=1e-4
    )
    assert model.score(X, np.where(y, "9", "10")) > 0.95
    assert not hasattr(model, "coef_")


def test_given_centres_and_deviations():
    x = np.linspace(0, 6, 50).reshape(-1, 1)
    y = np.sin(x[:, 0])
    nystrom = mercer.KernelRegressor("rbf(gamma=0.5)", C=1e6, centers=x[::5]).fit(x, y)
    assert len(nystrom.support_) == 10
    assert nystrom.score(x, y) > 0.999
    values, deviations = mercer.KernelRegressor(C=1e4).fit(x, y).predict([[3], [30]], True)
    assert values[0] == pytest.approx(np.sin(3), abs=1e-2)
    assert 0 < 10 * deviations[0] < deviations[1]
