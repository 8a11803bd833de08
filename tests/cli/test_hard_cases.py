"""Small inputs with known answers, on which kernel machines often go wrong."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

RAW = ("--scale", "none")


@pytest.mark.parametrize("layout", ["table", "sparse"])
@pytest.mark.parametrize("loss", ["hinge", "squared"])
def test_a_huge_offset_changes_nothing(mercer, loss, layout):
    scores = []
    for x in (np.arange(4.0), np.arange(4.0) + 1.7e9):
        data = mercer.table(x=x, y=[0, 1, 0, 1])
        if layout == "sparse":
            data = mercer.write("data.svm", "".join(f"{i % 2} 900:{x[i]}\n" for i in range(4)))
        mercer.fit(data, *RAW, "--loss", loss, "--kernel", "rbf(gamma=1)", "-C", 100)
        scores.append(mercer.scores(data))
    assert_allclose(scores[1], scores[0], atol=1e-9)
    expected = [-1, 1, -1, 1] if loss == "hinge" else [0, 1, 0, 1]
    assert_allclose(scores[1], expected, atol=2e-3 if loss == "hinge" else 2e-2)


def fit_or_advise(mercer, data, *flags):
    """The summary of a fit that converged, or None after one that advised scaling."""
    result = mercer("fit", data, "-o", "model", "--json", *RAW, *flags, status=None)
    summary = json.loads(result.stdout)
    assert result.returncode == (0 if summary["converged"] else 3)
    assert summary["converged"] or "--scale" in result.stderr
    assert summary["iterations"] < 1e7
    return summary if summary["converged"] else None


@pytest.mark.parametrize("step", [1e3, 1e4])
def test_unscaled_alternating_classes_end(mercer, step):
    data = mercer.table(x=step * np.arange(1, 7), y=[0, 1] * 3)
    summary = fit_or_advise(mercer, data, "--kernel", "linear")
    # The best line runs from -1 at the first row to 1 at the last, and loses 4.8 on the others.
    assert summary is None or summary["objective"] == pytest.approx(0.8, abs=1e-3)


def test_huge_kernel_values_are_not_called_converged(mercer):
    data = mercer.table(x=range(40001, 40005), y=[0, 0, 1, 1])
    if fit_or_advise(mercer, data, "--kernel", "poly(degree=3,coef0=0)"):
        assert_allclose(mercer.scores(data), [-3, -1, 1, 3], atol=0.01)


@pytest.mark.parametrize("flags", [[], ["--no-intercept"]])
@pytest.mark.repetitive
def test_conflicting_duplicates_are_averaged_at_every_width(mercer, flags):
    data = mercer.table(x=[0, 0.3, 0.7, 0.7], y=[0, 0, 1, 3])
    flags = [*flags, *RAW, "--loss", "squared", "--lambda", 0]
    for gamma in np.linspace(0.5, 3, 51):
        summary = mercer.fit(data, *flags, "--kernel", f"rbf(gamma={gamma})")
        assert (summary["rank"], summary["interpolates"]) == (3, False), gamma
        assert_allclose(mercer.values(data), [0, 0, 2, 2], atol=1e-9, err_msg=str(gamma))


@pytest.mark.parametrize("loss", ["squared", "epsilon", "huber", "quantile"])
def test_a_constant_target_is_predicted_everywhere(mercer, loss):
    mercer.fit(mercer.table(x=[0, 1, 2], y=[500] * 3), *RAW, "--loss", loss)
    assert_allclose(mercer.values(mercer.table("new.csv", x=[0, 1.5, 99])), 500, rtol=1e-12)


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_row_of_no_weight_keeps_its_number(mercer, kernel):
    x = np.array([9, 0, 1, 3, 4])
    inputs = {"x": x} if kernel == "linear" else {f"k{j}": x * x[j] for j in range(5)}
    data = mercer.table(**inputs, w=[0, 1, 1, 1, 1], y=[1, 0, 0, 1, 1])
    mercer.fit(data, *RAW, "--kernel", kernel, "-C", 10, "--weights", "w")
    assert_allclose(mercer.scores(data, "--weights", "w"), [7, -2, -1, 1, 2], atol=1e-6)
    assert mercer.csv("inspect", "model", "--coefficients")["row"] == ["3", "4"]


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge", "logistic", "squared"])
def test_a_class_of_no_weight_keeps_its_column(mercer, loss):
    data = mercer.table(x=[0, 1, 5, 6, 10, 11], w=[0, 0, 1, 1, 1, 1], y="aabbcc")
    flags = [*RAW, "--kernel", "linear", "--weights", "w", "--loss", loss]
    mercer.fit(data, *flags)
    assert mercer.predict(data) == list("bbbbcc")
    mercer.fit(data, *flags, "--probability")
    assert mercer.predict(data) == list("bbbbcc")
    assert not mercer.values(data, "--proba", column="p_a").any()


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_default_width_counts_a_weight_as_copies(mercer, scale):
    weighted = mercer.table(x=[0, 1, 2, 10], w=[1, 1, 1, 5], y=[0, 0, 1, 1])
    copies = mercer.table("copies.csv", x=[0, 1, 2] + [10] * 5, y=[0, 0] + [1] * 6)
    first = mercer.fit(weighted, "--scale", scale, "--tol", 1e-9, "--weights", "w")
    second = mercer.fit(copies, "--scale", scale, "--tol", 1e-9, model="other")
    assert first["objective"] == pytest.approx(second["objective"])
    assert_allclose(mercer.scores(copies), mercer.scores(copies, model="other"), atol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_probability_rises_with_the_score_of_a_tiny_class(mercer, seed):
    data = mercer.table(x=[0, 1, 2, 3, 9], y=[0, 0, 0, 0, 1])
    result = mercer("fit", data, "-o", "model", *RAW, "--probability", "--seed", seed)
    assert "class '1' is tiny" in result.stderr
    probabilities = mercer.values(data, "--proba", column="p_1")
    assert np.all(np.diff(probabilities[mercer.scores(data).argsort()]) >= 0)
    assert probabilities[4] > probabilities[:4].max()


@pytest.mark.parametrize("names", [("1.2", "1.7"), ("3000000001", "3000000002")])
def test_close_classes_stay_apart(mercer, names):
    labels = [names[0]] * 2 + [names[1]] * 2
    table = mercer.table(x=[0, 1, 5, 6], y=labels)
    text = "".join(f"{y} 1:{x}\n" for x, y in zip([0, 1, 5, 6], labels, strict=True))
    for data in (table, mercer.write("data.svm", text)):
        mercer.fit(data, *RAW, "--loss", "hinge")
        assert mercer.predict(data) == labels


def test_one_class_at_the_ends_of_nu(mercer):
    data = mercer.table(x=range(5))
    flags = [*RAW, "--loss", "one-class", "--kernel", "rbf(gamma=0.1)"]
    mercer.fit(data, *flags, "--nu", 1e-5)
    assert mercer.predict(data) == ["1"] * 5
    assert mercer.predict(mercer.table("new.csv", x=[20])) == ["-1"]
    mercer.fit(data, *flags, "--nu", 1)
    assert np.isfinite(mercer.scores(data)).all()


def test_an_infeasible_nu_is_refused_with_its_limit(mercer):
    data = mercer.table(x=range(10), y=["many"] * 9 + ["few"])
    message = mercer.error("fit", data, "-o", "model", "--nu", 0.5)
    assert all(words in message for words in ("'many'", "'few'", "limits nu to 0.2"))
    assert mercer.fit(data, "--nu", 0.2)["converged"]


def test_a_tube_that_covers_the_targets_gives_a_constant(mercer):
    data = mercer.table(x=range(4), y=[0.01, 0.02, 0.03, 0.04])
    result = mercer("fit", data, "-o", "model", *RAW, "--loss", "epsilon")
    assert "epsilon covers" in result.stderr
    assert_allclose(mercer.values(data), 0.025)


@pytest.mark.parametrize("loss", ["hinge", "squared"])
def test_a_precomputed_matrix_is_checked(mercer, loss):
    command = ["fit", "data.csv", "-o", "model", "--kernel", "precomputed", "--loss", loss]
    mercer.table(a=[1, 0.1], b=[0.9, 1], y=[0, 1])
    assert "row 1, column 2 holds 0.9" in mercer.error(*command)
    mercer.table(a=[1, 2], b=[2, 1], y=[0, 1])
    assert "indefinite" in mercer(*command, status=None).stderr


@pytest.mark.parametrize("scale", ["standard", "minmax", "rank"])
@pytest.mark.parametrize("constant", [0, 0.1, 1e9 + 0.1])
def test_a_constant_column_leaves_scaling_alone(mercer, constant, scale):
    a, b, y = np.random.default_rng(0).normal(size=(3, 30)) * [[1000], [0.001], [1]]
    predictions = []
    for extra in ({}, {"c": [constant] * 30}):
        data = mercer.table(a=a, **extra, b=b, y=y)
        mercer.fit(data, "--scale", scale)
        predictions.append(mercer.values(data))
    assert_allclose(*predictions, atol=1e-10)


def test_a_tiny_target_is_still_fitted(mercer):
    x = np.linspace(0, 6, 50)
    y = 1e-4 * np.sin(x)
    data = mercer.table(x=x, y=y)
    mercer.fit(data, *RAW, "--loss", "epsilon", "--epsilon", 0)
    assert np.mean((mercer.values(data) - y) ** 2) < 0.01 * y.var()


def test_ridge_keeps_a_small_column_beside_a_huge_one(mercer):
    random = np.random.default_rng(0)
    milliseconds, z = 1.7e12 + random.uniform(0, 3e11, 20000), random.normal(0, 0.1, 20000)
    data = mercer.npy("data.npy", np.c_[milliseconds, z, 10 * z])
    if fit_or_advise(mercer, data, "--kernel", "linear"):
        assert mercer.json("predict", "model", data)["mse"] < 1e-3


def test_deviations_of_a_line_ignore_an_offset(mercer):
    found = []
    for offset in (0, 1e8):
        mercer.fit(
            mercer.table(x=offset + np.arange(6), y=np.sin(range(6))), *RAW, "--kernel", "linear"
        )
        new = mercer.table("new.csv", x=offset + np.array([0, 2.5, 50]))
        found.append(mercer.values(new, "--std", column="std"))
    assert_allclose(*found, rtol=1e-5)


@pytest.mark.parametrize("flags", [["--loss", "hinge"], ["--loss", "one-class", "--ignore", "y"]])
def test_nu_formulations_ignore_the_kernels_scale(mercer, flags):
    data = mercer.table(x=[0, 1, 2, 3, 5, 9], y=[0, 0, 0, 1, 1, 1])
    found = []
    for factor in (1, 1e-12):
        mercer.fit(data, *RAW, *flags, "--nu", 0.6, "--kernel", f"{factor}*rbf(gamma=0.05)")
        found.append(mercer.predict(data))
    assert found[0] == found[1]
    assert len(set(found[0])) == 2


def test_a_quantity_taken_for_classes_is_warned_of(mercer):
    data = mercer.table(x=range(40), y=np.arange(40) / 7)
    assert "40 classes in 40 rows" in mercer("fit", data, "-o", "model", "--loss", "hinge").stderr


def test_an_unconverged_model_warns_when_it_predicts(mercer):
    data = mercer.table(x=np.sin(range(200)), y=np.arange(200) % 2)
    mercer.fit(data, "--time-limit", "1e-9", status=3)
    assert "did not converge" in mercer("predict", "model", data).stderr


def test_a_stall_is_reported_long_before_the_iteration_limit(mercer):
    """On these unscaled inputs the gap never falls. The limit is five million iterations."""
    x = np.random.default_rng(0).normal(size=(400, 9))
    data = mercer.npy("data.npy", np.column_stack([30 * x[:, :8] + 30, x[:, 0] + x[:, 8]]))
    flags = ("--loss", "quantile", "--kernel", "poly(degree=3)", "-C", 1000, "--json")
    result = mercer("fit", data, "-o", "model", *flags, status=3)
    assert json.loads(result.stdout)["iterations"] < 2_500_000
    assert "the solver stalled; scale the data" in result.stderr


@pytest.mark.parametrize("rows", [300, 1500])
@pytest.mark.parametrize(("loss", "status"), [("logistic", 3), ("squared-hinge", 1)])
def test_an_indefinite_kernel_is_named_as_the_cause(mercer, loss, status, rows):
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, rows))
    data = mercer.table(a=a, b=b, c=c, y=a + noise > 0)
    flags = ("--loss", loss, "--kernel", "sigmoid(gamma=2, coef0=-1)", "-C", 100)
    message = mercer("fit", data, "-o", "model", *flags, status=status).stderr
    assert "the kernel is indefinite" in message
    assert "lower C" not in message
