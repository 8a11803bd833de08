"""What a fit or a search says when its time runs out."""

import re

import numpy as np
import pytest


def test_an_overrun_time_limit_is_reported(mercer):
    data = mercer.table(x=[0, 1, 2], y=[0.5, 0.1, 0.9])
    result = mercer("fit", data, "-o", "model", "--lambda", "0", "--time-limit", "1e-9")
    assert "overran its time limit" in result.stderr


@pytest.mark.parametrize("flags", ["--kernel sigmoid", "--lambda 0", "--solver direct"])
def test_a_factorisation_stops_at_the_time_limit(mercer, flags):
    data = mercer.npy("rows.npy", np.random.default_rng(0).normal(size=(400, 5)))
    fit = ("fit", data, "-o", "model", "--loss", "squared", *flags.split())
    assert "the model is a constant" in mercer(*fit, "--time-limit", 1e-9, status=3).stderr
    assert not mercer.json("inspect", "model")["converged"]
    assert np.ptp(mercer.values(data)) == 0


def test_a_long_overrun_names_its_step(mercer, monkeypatch):
    """Every row has a coefficient from the start, and plain C takes seconds over them."""
    monkeypatch.setenv("MERCER_ISA", "plain")
    data = mercer.npy("rows.npy", np.random.default_rng(0).normal(size=(16_000, 19)))
    flags = ("--loss", "one-class", "--nu", 0.9, "--time-limit", 0.01, "--threads", 1)
    warnings = mercer("fit", data, "-o", "model", *flags, status=3).stderr
    assert "since computing the first gradient cannot stop" in warnings


def test_a_calibration_that_is_cut_short_is_named(mercer):
    """At this tolerance the fit itself needs no step."""
    data = mercer.table(x=range(4), y="aabb")
    flags = ("--probability", "--tol", 10, "--time-limit", 1e-9)
    warnings = mercer("fit", data, "-o", "model", *flags, status=3).stderr
    assert "before its probabilities were calibrated" in warnings and "lower C" not in warnings


def test_a_search_that_is_cut_short_says_so(mercer):
    """The first candidate takes a few steps, and each of the others about a second."""
    x = np.random.default_rng(0).normal(size=(600, 9))
    data = mercer.npy("rows.npy", np.column_stack([x[:, :8], x[:, 8] > 0]))
    kernels = ("--kernel", "rbf(gamma=100)", "--kernel", "poly(degree=2, gamma={1..99}, coef0=1)")
    flags = ("-C", 1e6, "--time-limit", 1, "--threads", 1)
    warnings = mercer("compare", data, *kernels, *flags).stderr
    assert re.search(r"cut the search short, .* the [1-9]\d? of 100 candidates", warnings)
