"""--lambda 0 implies the squared loss, and a note tells when the fit is not that of risk."""

import numpy as np
import pytest

X, Y = np.array([0, 1, 2]), np.array([1, 2, 5])
CUBIC = ("--kernel", "monomials(3)")
PLAIN = ("--no-intercept", "--scale", "none")


def test_a_few_integers_are_regressed_at_the_minimum_norm(mercer):
    summary = mercer.fit(mercer.table(x=X, y=Y), *CUBIC, "--lambda", 0, "--no-intercept")
    assert (summary["task"], summary["loss"]) == ("regress", "squared")
    queries = np.array([-1, 0.5, 3])
    expected = np.vander(queries, 4) @ np.linalg.pinv(np.vander(X, 4)) @ Y
    np.testing.assert_allclose(mercer.values(mercer.table("new.csv", x=queries)), expected)


@pytest.mark.parametrize(("labels", "flags"), [("aba", ()), (Y, ("--task", "classify"))])
def test_classes_are_interpolated_too(mercer, labels, flags):
    summary = mercer.fit(mercer.table(x=X, y=labels), *CUBIC, "--lambda", 0, *flags)
    assert (summary["task"], summary["loss"]) == ("classify", "squared")
    assert mercer.predict("data.csv") == [str(label) for label in labels]


def test_a_list_that_holds_zero_implies_the_loss_for_all_of_it(mercer):
    flags = ["compare", mercer.table(x=X, y=Y), *CUBIC, "--lambda", "0.1,0", "--folds", 3]
    implied, named = mercer.json(*flags), mercer.json(*flags, "--loss", "squared")
    assert implied["task"] == "regress"
    assert implied["candidates"] == named["candidates"]


@pytest.mark.parametrize("command", [("fit", "-o", "model"), ("compare", "--folds", "loo")])
@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ((*CUBIC, "--lambda", 0), "--no-intercept"),
        (("--kernel", "rbf", "--lambda", 0), "--no-intercept and --scale none"),
        (("--kernel", "rbf", "--lambda", 0, "--no-intercept"), "--scale none"),
        (("--kernel", "rbf", "--lambda", 0, *PLAIN), None),
        (("--kernel", "rbf", "--lambda", 0.1, "--loss", "squared"), None),
    ],
)
def test_a_note_names_what_sets_the_fit_apart_from_risk(mercer, command, flags, remedy):
    messages = mercer(*command, mercer.table(x=X, y=Y), *flags).stderr.splitlines()
    remedies = [line.split("give ")[1] for line in messages if "that risk describes" in line]
    assert remedies == ([remedy] if remedy else [])
