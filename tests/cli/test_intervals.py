"""Conformal intervals: their residuals against refits, and their coverage on new rows."""

import numpy as np
import pytest
from pytest import approx
from safetensors.numpy import load_file


def sample(mercer, name, rows, seed, counts=False):
    """The noise follows z, which has no bearing on the mean."""
    random = np.random.default_rng(seed)
    x, z = random.uniform(-1, 1, (2, rows))
    y = np.sin(3 * x) + np.exp(1.2 * z - 1.5) * random.normal(size=rows)
    y = random.poisson(np.exp(1 + 2 * x)) if counts else y
    return mercer.table(name, x=x, z=z, y=y), x, z, y


def interval(mercer, data, level=0.9):
    output = mercer.csv("predict", "model", data, "--interval", level)
    assert list(output) == ["prediction", "lower", "upper"]
    return np.array(list(output.values()), float)


@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_stores_its_leave_one_out_residuals(mercer, intercept):
    random = np.random.default_rng(1)
    x = random.normal(size=40)
    y = 3 + x + random.normal(size=40)
    flags = ["--kernel", "rbf(gamma=0.5)", "--scale", "none", "-C", 5, "--intervals"]
    mercer.fit(mercer.table(x=x, y=y), *flags, *["--no-intercept"] * (not intercept))
    system = np.ones((41, 41))
    system[:40, :40], system[40, 40] = np.exp(-0.5 * (x - x[:, None]) ** 2) + np.eye(40) / 5, 0
    misses = []
    for i in range(40):
        kept = np.delete(np.arange(40 + intercept), i)
        solution = np.linalg.solve(system[np.ix_(kept, kept)], np.append(y, 0)[kept])
        misses.append(abs(y[i] - system[i, kept] @ solution))
    stored = load_file(mercer.folder / "model")
    assert len(stored["intervals.ramps"]) == 0, "the spread must be 1 for this comparison"
    assert stored["intervals.residuals"][0] == approx(np.sort(misses), rel=1e-3)
    value, lower, upper = interval(mercer, mercer.table("new.csv", x=[0]))[:, 0]
    assert [value - lower, upper - value] == approx([np.sort(misses)[36]] * 2, rel=1e-3)


@pytest.mark.numeric
@pytest.mark.parametrize(
    "flags",
    [
        ("--kernel", "auto"),
        ("--intervals",),
        ("--intervals", "--loss", "epsilon"),
        ("--intervals", "--loss", "huber"),
        ("--intervals", "--centers", 50),
        ("--intervals", "--kernel", "poly(degree=5)"),
    ],
)
def test_intervals_cover_and_follow_the_noise(mercer, flags):
    assert mercer.fit(sample(mercer, "a.csv", 1500, 0)[0], *flags)["intervals"]
    test, _, z, y = sample(mercer, "b.csv", 4000, 1)
    for level in (0.5, 0.9):
        _, lower, upper = interval(mercer, test, level)
        inside = (lower <= y) & (y <= upper)
        assert inside.mean() == approx(level, abs=3 * np.sqrt(level * (1 - level) / 1090))
    width = upper - lower
    assert width[z > 0.5].mean() > 2.5 * width[z < -0.5].mean()
    report = mercer.json("evaluate", "model", test)
    assert [report["coverage"], report["width"]] == approx([inside.mean(), width.mean()])


@pytest.mark.parametrize(
    "flags", [("-C", 1e-5), ("--kernel", "rbf(gamma=1e12)"), ("--ignore", "x")]
)
def test_inputs_that_explain_nothing_still_cover(mercer, flags):
    """A row's leave-one-out prediction is then a function of its own target."""
    random = np.random.default_rng(0)
    for name in ("a.csv", "b.csv"):
        x, y = random.normal(size=(2, 1000))
        mercer.table(name, x=x, flag=(np.arange(1000) < 30) * 1, y=y)
    mercer.fit("a.csv", "--intervals", *flags)
    assert mercer.json("evaluate", "model", "b.csv")["coverage"] == approx(0.9, abs=0.04)


@pytest.mark.parametrize("kernel", ["auto", "rbf(gamma=300)"])
def test_copies_are_held_out_together(mercer, kernel):
    _, x, z, y = sample(mercer, "a.csv", 400, 0)
    data = mercer.table(x=np.tile(x, 3), z=np.tile(z, 3), y=np.tile(y, 3))
    mercer.fit(data, "--kernel", kernel, "--intervals")
    coverage = mercer.json("evaluate", "model", sample(mercer, "b.csv", 4000, 1)[0])["coverage"]
    assert coverage == approx(0.9, abs=0.047)


def test_rare_claims_on_few_inputs_stay_narrow(mercer):
    """The zeros look like copies. Held out alone, they would leave the claims to the fit."""
    random = np.random.default_rng(0)
    y = 10 * (np.arange(2000) > 1900)
    data = mercer.table(x=random.integers(0, 300, 2000), y=y)
    mercer.fit(data, "--task", "regress", "--kernel", "rbf(gamma=1e6)", "--intervals")
    report = mercer.json("evaluate", "model", data)
    assert report["width"] < 2


def test_libsvm_files_hold_no_intervals_or_thresholds(mercer):
    data, x, _, y = sample(mercer, "a.csv", 60, 0)
    mercer.fit(data, "--loss", "epsilon", "--scale", "none", "--intervals")
    assert "intervals are lost" in mercer("convert", "model", "out").stderr
    mercer.fit(mercer.table(x=x, y=(y > 0) * 1), "--scale", "none", "--threshold", "f1")
    assert "it has a threshold" in mercer.error("convert", "model", "other")


def test_many_rows_take_one_refit(mercer):
    flags = ["--intervals", "--kernel", "poly(degree=5)"]
    mercer.fit(sample(mercer, "a.csv", 21_000, 0)[0], *flags)
    assert "from 4000 held-out residuals" in mercer("inspect", "model").stdout
    coverage = mercer.json("evaluate", "model", sample(mercer, "b.csv", 4000, 1)[0])["coverage"]
    assert coverage == approx(0.9, abs=0.022)


def test_intervals_of_counts_grow_with_the_mean_and_stop_at_zero(mercer):
    mercer.fit(sample(mercer, "a.csv", 800, 0, True)[0], "--loss", "poisson", "--intervals")
    test, x, _, y = sample(mercer, "b.csv", 2000, 1, True)
    _, lower, upper = interval(mercer, test)
    assert ((lower <= y) & (y <= upper)).mean() == approx(0.9, abs=0.04)
    assert lower.min() == 0 and (upper - lower)[x > 0.8].min() > 2 * (upper - lower)[x < -0.8].max()


@pytest.mark.parametrize("loss", ["squared", "epsilon"])
def test_intervals_widen_away_from_the_data(mercer, loss):
    random = np.random.default_rng(0)
    x = random.choice([-3, 3], 300) + random.uniform(-1, 1, 300)
    data = mercer.table(x=x, y=np.sin(x) + 0.1 * random.normal(size=300))
    mercer.fit(data, "--kernel", "rbf(gamma=1)", "--scale", "none", "--loss", loss, "--intervals")
    _, lower, upper = interval(mercer, mercer.table("new.csv", x=[3, 0, 9]))
    among, between, beyond = upper - lower
    assert 3 * among < min(between, beyond) and beyond < 6


def test_weights_count_in_the_coverage(mercer):
    random = np.random.default_rng(0)
    noisy = np.arange(600) < 100
    y = random.normal(size=600) * np.where(noisy, 10, 1)
    data = mercer.table(x=random.normal(size=600), w=np.where(noisy, 10, 1), y=y)
    mercer.fit(data, "--weights", "w", "--kernel", "linear", "--intervals")
    coverage = mercer.json("evaluate", "model", data, "--weights", "w")["coverage"]
    assert coverage == approx(0.9, abs=0.03)


def test_several_targets_and_any_batch(mercer):
    data, x, z, _ = sample(mercer, "a.csv", 300, 0)
    mercer.fit(data, "--target", "y,z", "--intervals")
    whole = mercer.csv("predict", "model", data, "--interval", 0.8, "--std")
    stems = ["prediction", "std", "lower", "upper"]
    assert list(whole) == [f"{stem}_{name}" for stem in stems for name in "yz"]
    assert (np.array(whole["lower_z"], float) <= z).mean() == approx(0.9, abs=0.04)
    one = mercer.csv("predict", "model", mercer.table(x=x[7:8]), "--interval", 0.8, "--threads", 1)
    assert one == {name: whole[name][7:8] for name in one}


def test_too_few_rows_for_the_level(mercer):
    data = sample(mercer, "a.csv", 9, 0)[0]
    mercer.fit(data, "--intervals")
    interval(mercer, data)
    message = mercer.error("predict", "model", data, "--interval", 0.95)
    assert "too few rows for an interval at 0.95: it needs 19" in message and "has 9" in message
    mercer.fit(sample(mercer, "b.csv", 8, 0)[0], "--intervals")
    assert "too few rows" in mercer("evaluate", "model", data).stderr
    assert "coverage" not in mercer.json("evaluate", "model", data)


def test_intervals_that_cannot_be(mercer, penguins):
    data = sample(mercer, "a.csv", 30, 0)[0]
    assert not mercer.fit(data)["intervals"]
    assert "--intervals" in mercer.error("predict", "model", data, "--interval", 0.9, status=2)
    assert "such as 0.9, not 90" in mercer.error(
        "predict", "model", data, "--interval", 90, status=2
    )
    flags = ["--target", "species", "--intervals", "-o", "other"]
    assert "intervals are for regression" in mercer.error("fit", penguins, *flags, status=2)
