"""`--kernel auto`, and C from held-out rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.svm import SVC

AUTO = ("--kernel", "auto")


def write(mercer, X, y, name="data.csv", **more):
    return mercer.table(name, **{f"x{j}": column for j, column in enumerate(X.T)}, **more, y=y)


def wave(rows, columns=4, seed=0):
    """Only the first column matters, and the noise has deviation 0.1."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, np.sin(2 * X[:, 0]) + random.normal(0, 0.1, rows)


def signs(y):
    return np.where(y > 0, "up", "down")


def relevance(summary):
    return np.array([entry["scale"] for entry in summary["relevance"]])


@pytest.mark.numeric
@pytest.mark.parametrize(
    ("rows", "columns", "most"), [(50, 1, 0.2), (150, 4, 0.16), (200, 40, 0.2)]
)
def test_a_regression_comes_near_the_noise(mercer, rows, columns, most):
    summary = mercer.fit(write(mercer, *wave(rows, columns)), *AUTO)
    X, y = wave(300, columns, seed=1)
    inside = np.abs(X[:, 0]) < 1.5
    errors = mercer.values(write(mercer, X, y, "test.csv")) - y
    assert np.sqrt(np.mean(errors[inside] ** 2)) < most
    assert summary["loss"] == "squared"
    assert np.all(relevance(summary)[0] > 5 * relevance(summary)[1:])


def test_a_classifier_comes_near_the_true_probabilities(mercer):
    random = np.random.default_rng(0)
    X = random.normal(size=(700, 3))
    chance = expit(3 * np.sin(2 * X[:, 0]))
    labels = signs(chance - random.random(700))
    summary = mercer.fit(write(mercer, X[:300], labels[:300]), *AUTO)
    test = write(mercer, X[300:], labels[300:], "test.csv")
    found = mercer.values(test, "--proba", column="p_up")
    assert summary["loss"] == "logistic"
    assert np.mean(np.abs(found - chance[300:])) < 0.08


@pytest.mark.parametrize("labels", [lambda y: y, signs], ids=["values", "classes"])
def test_the_summary_refits_the_same_model_on_any_threads(mercer, labels):
    X, y = wave(100)
    data = write(mercer, X, labels(y))
    learned = mercer.fit(data, *AUTO, "--threads", 1)
    again = mercer.fit(data, *AUTO, "--threads", 3, model="again")
    assert (again["kernel"], again["C"]) == (learned["kernel"], learned["C"])
    flags = [word for key in ("kernel", "scale", "loss") for word in (f"--{key}", learned[key])]
    mercer.fit(data, *flags, "-C", learned["C"], model="again")
    read = mercer.scores if labels is signs else mercer.values
    assert_array_equal(read(data, model="again"), read(data))


def test_the_evidence_chooses_the_scaling(mercer):
    random = np.random.default_rng(0)
    Z = random.normal(size=(150, 2))
    noise = random.normal(0, 0.02, 150)
    skewed = write(mercer, np.exp(3 * Z), np.sin(Z[:, 0] + Z[:, 1]) + noise)
    assert mercer.fit(skewed, *AUTO)["scale"] == "rank"
    X = np.exp(Z)
    assert mercer.fit(write(mercer, X, X[:, 0] - X[:, 1] + noise), *AUTO)["scale"] == "standard"


def test_options_override_its_choices(mercer):
    X, y = wave(60)
    flags = ("--loss", "hinge", "--scale", "minmax", "-C", 7)
    summary = mercer.fit(write(mercer, X, signs(y)), *AUTO, *flags)
    assert (summary["loss"], summary["scale"], summary["C"]) == ("hinge", "minmax", 7)
    assert summary["probability"]


def test_a_constant_column_has_no_say(mercer):
    X, y = wave(60, 2)
    summary = mercer.fit(write(mercer, X, y, same=[3] * 60), *AUTO)
    assert relevance(summary)[2] == 0
    moved = write(mercer, X, y, "moved.csv", same=[300] * 60)
    assert_array_equal(mercer.values(moved), mercer.values("data.csv"))


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [([1], [2.5], 2.5), ([1, 1], [2.5, 3.5], 3), ([1, 2, 3], [0.5] * 3, 0.5)],
)
def test_with_nothing_to_learn_it_predicts_the_mean(mercer, x, y, expected):
    data = mercer.table(x=x, y=y)
    mercer.fit(data, *AUTO)
    assert_allclose(mercer.values(data), expected)


def test_much_noise_is_reported_as_noise(mercer):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    summary = mercer.fit(write(mercer, X, X[:, 0] + random.normal(size=200)), *AUTO)
    assert summary["noise"] == pytest.approx(1, rel=0.2)


def test_copies_of_rows_change_no_new_prediction(mercer):
    random = np.random.default_rng(0)
    X = random.normal(size=(220, 3))
    y = X[:, 0] + random.normal(size=220)
    test = write(mercer, X[120:], y[120:], "test.csv")
    mercer.fit(write(mercer, X[:120], y[:120]), *AUTO, "--scale", "standard", model="once")
    thrice = write(mercer, np.tile(X[:120], (3, 1)), np.tile(y[:120], 3))
    result = mercer("fit", thrice, *AUTO, "--scale", "standard", "-o", "model")
    assert "240 rows are copies" in result.stderr
    assert_allclose(mercer.values(test), mercer.values(test, model="once"), atol=0.1)
    assert_allclose(mercer.values(thrice)[:120], y[:120], atol=0.2)


def test_copies_do_not_raise_a_learned_C(mercer):
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 3))
    y = signs(X[:, 0] + random.normal(size=120))
    flags = ("--kernel", "laplacian(1)", "--loss", "logistic", "-C", "learn")
    once = mercer.fit(write(mercer, X, y), *flags)
    twice = mercer.fit(write(mercer, np.tile(X, (2, 1)), np.tile(y, 2)), *flags)
    assert twice["C"] == pytest.approx(once["C"], rel=0.1)


def test_repeats_of_a_few_inputs_all_count(mercer):
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
    y = signs(X[:, 0] ^ X[:, 1])
    data = write(mercer, X, y)
    mercer.fit(data, *AUTO)
    assert_allclose(mercer.values(data, "--proba", column="p_up"), y == "up", atol=0.05)


@pytest.mark.parametrize(("loss", "wild", "most"), [("squared", 15, 0.5), ("huber", 1000, 0.3)])
def test_one_wild_target_does_not_hide_the_signal(mercer, loss, wild, most):
    X, y = wave(200)
    y[3] = wild
    result = mercer("fit", write(mercer, X, y), *AUTO, "--loss", loss, "-o", "model")
    assert ("1 target lies far beyond" in result.stderr) == (loss == "squared")
    found = relevance(mercer.json("inspect", "model"))
    assert np.all(found[0] > 3 * found[1:])
    X, y = wave(300, seed=1)
    assert np.std(mercer.values(write(mercer, X, y, "test.csv")) - y) < most


def test_a_class_of_no_weight_does_not_stop_learning(mercer):
    X, y = wave(120)
    labels = np.where(np.arange(120) % 6 == 0, "odd", signs(y))
    found = relevance(mercer.fit(write(mercer, X, labels), *AUTO, "--class-weight", "odd=0"))
    assert np.all(found[0] > 3 * found[1:])


def test_a_class_of_one_row(mercer):
    data = mercer.table(x=[1, 2, 3, 11, 12, 13, 30], y=list("aaabbbc"))
    mercer.fit(data, *AUTO)
    assert mercer.predict(data)[:6] == list("aaabbb")


def test_wide_sparse_data_keeps_its_zeros_and_learns_no_scales(mercer):
    random = np.random.default_rng(0)
    lines = [
        f"{row % 2} {1 + row % 2}:1 {random.integers(3, 9000)}:1 9000:0.5\n" for row in range(80)
    ]
    summary = mercer.fit(mercer.write("data.svm", "".join(lines)), *AUTO)
    assert (summary["scale"], summary["relevance"]) == ("none", None)
    assert mercer.predict(mercer.write("new.svm", "0 1:1\n1 2:1\n")) == ["0", "1"]


@pytest.mark.repetitive
def test_many_rows_get_centres_within_the_memory(mercer):
    X, y = wave(31000, 2)
    data = mercer.npy("data.npy", np.column_stack([X, y]))
    result = mercer("fit", data, *AUTO, "--memory", "16M", "-o", "model")
    centres = mercer.json("inspect", "model")["centers"]
    assert 100 <= centres <= 500
    assert f"31000 rows would be slow, so this one uses {centres} centres" in result.stderr
    assert np.std(mercer.values(data) - y) < 0.11


def test_a_time_limit_cuts_each_search_short(mercer):
    X, y = wave(200)
    data = write(mercer, X, signs(y))
    result = mercer("fit", data, *AUTO, "--time-limit", 1e-9, "-o", "model", status=3)
    assert "cut learning short" in result.stderr
    assert "cut the search for C short" in result.stderr


def hinge(C, X, y, X_new, y_new):
    scores = SVC(kernel="linear", C=C).fit(X, y).decision_function(X_new)
    return np.maximum(1 - np.where(y_new == "up", scores, -scores), 0).mean()


def logistic(C, X, y, X_new, y_new):
    return log_loss(y_new, LogisticRegression(C=C, max_iter=999).fit(X, y).predict_proba(X_new))


def poisson(C, X, y, X_new, y_new):
    mean = PoissonRegressor(alpha=1 / (len(y) * C), max_iter=999).fit(X, y).predict(X_new)
    return np.mean(y_new * np.log(y_new / mean) - y_new + mean)


TARGETS = {
    "hinge": (hinge, lambda f, random: signs(f + random.logistic(size=len(f)))),
    "logistic": (
        logistic,
        lambda f, random: np.array(list("abc"))[
            np.argmax(np.outer(f, [-1, 0, 1]) + random.gumbel(size=(len(f), 3)), axis=1)
        ],
    ),
    "poisson": (poisson, lambda f, random: random.poisson(np.exp(4 + f / 30)).astype(float)),
}


@pytest.mark.numeric
@pytest.mark.parametrize("start", ["learn", "learn(1e-5)", "learn(3)"])
@pytest.mark.parametrize("loss", TARGETS)
def test_the_learned_C_is_nearly_the_best_on_new_rows(mercer, loss, start):
    """With many weak columns, too low a C and too high a one both cost much."""
    random = np.random.default_rng(0)
    X = random.normal(size=(3200, 50))
    peer, draw = TARGETS[loss]
    y = draw(X @ random.normal(0, 0.25, 50), random)
    flags = ("--kernel", "linear", "--scale", "none", "--loss", loss, "-C", start)
    C = mercer.fit(write(mercer, X[:200], y[:200]), *flags)["C"]
    parts = X[:200], y[:200], X[200:], y[200:]
    grid = [peer(other, *parts) for other in np.logspace(-5, 0.5, 12)]
    assert peer(C, *parts) < min(grid) + 0.3 * (min(grid[0], grid[-1]) - min(grid))


def test_C_follows_the_units_of_the_target(mercer):
    X, y = wave(100, 1)
    flags = ("--loss", "quantile", "-C", "learn")
    small, large = (mercer.fit(write(mercer, X, unit * y), *flags)["C"] for unit in (1, 1e6))
    assert large / small == pytest.approx(1e6, rel=0.3)


# Tuned LightGBM's test errors, from the accuracy suite of `make bench`.
@pytest.mark.parametrize(("name", "trees"), [("airfoil", 1.804), ("attrition", 0.1979)])
def test_it_beats_boosted_trees(mercer, public_data, name, trees):
    train, test = (public_data / f"accuracy/{name}.{part}.csv.xz" for part in ("train", "test"))
    summary = mercer.fit(train, *AUTO)
    actual = np.loadtxt(test, dtype=str, delimiter=",", skiprows=1, usecols=-1)
    if summary["task"] == "regress":
        error = np.sqrt(np.mean((mercer.values(test) - actual.astype(float)) ** 2))
    else:
        error = 1 - roc_auc_score(actual == summary["classes"][1], mercer.scores(test))
    assert error < 0.92 * trees
