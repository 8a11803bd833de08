"""`risk --rows` against closed forms, and `risk --splits` against NumPy."""

import itertools

import numpy as np
import pytest
from pytest import approx

NORMAL = ("--test-dist", "normal(0,1)")
UNIFORM = ("--test-dist", "uniform(-1,1)")


def risk(mercer, *flags):
    return mercer.json("risk", *flags)["candidates"]


def column(candidates, name):
    return np.array([one[name] for one in candidates])


@pytest.mark.repetitive
def test_double_descent_averages_to_its_closed_form(mercer):
    """Belkin, Hsu and Xu, "Two models of double descent for weak features", theorem 1. Their risk
    includes the noise of the test label."""
    n, d, noise = 20, 50, 0.5
    widths = [2, 8, 13, 27, 35, 50]
    beta = 1 / np.arange(1, d + 1)
    found = risk(
        mercer,
        *("--rows", n, "--features", d, "--repeats", 600, "--samples", 100, *NORMAL),
        *("--kernel", f"linear | first({{{','.join(map(str, widths))}}})", "--noise", noise),
        *("--beta", mercer.npy("beta.npy", beta)),
    )
    for p, one in zip(widths, found, strict=True):
        t, u = beta[:p] @ beta[:p], beta[p:] @ beta[p:] + noise**2
        gain = p / (n - p - 1) if p < n else n / (p - n - 1)
        exact = t * max(0, 1 - n / p) + u * (1 + gain)
        assert one["risk"] + noise**2 == approx(exact, abs=3 * one["stderr"])
        assert one["stderr"] < 0.04 * exact
        assert one["variance"] == approx(noise**2 * gain, rel=0.1)
        assert one["risk"] == approx(one["bias2"] + one["variance"])
        assert (one["rows"], one["features"], one["rank"]) == (n, p, min(n, p))


@pytest.mark.repetitive
def test_variance_levels_off_under_exponential_and_explodes_under_rbf(mercer):
    """Mallinar et al., "Benign, tempered, or catastrophic"."""
    flags = ("--rows", "20,80,320", "--features", 3, "--repeats", 5, "--samples", 500, *UNIFORM)
    found = risk(mercer, *flags, "--noise", 1, "--kernel", "exponential(1)", "--kernel", "rbf(1)")
    tempered, catastrophic = column(found, "variance").reshape(2, 3)
    assert 0.2 < tempered[2] < 0.5
    assert tempered[2] == approx(tempered[1], rel=0.1)
    assert (catastrophic[1:] > 5 * catastrophic[:-1]).all()
    assert catastrophic[2] > 500
    assert not column(found, "truncated").any()


def test_the_standard_error_is_over_the_repeats(mercer):
    """More repeats extend the same run, so running means give each repeat's own risk."""
    flags = ("--rows", 8, "--kernel", "legendre(3)", "--noise", 1, "--truth", "sin(3*x)", *UNIFORM)
    runs = [risk(mercer, *flags, "--repeats", count)[0] for count in range(1, 5)]
    each = np.diff(column(runs, "risk") * np.arange(1, 5), prepend=0)
    assert runs[0]["stderr"] is None
    assert runs[-1]["stderr"] == approx(each.std(ddof=1) / 2)
    assert each.min() > 0
    assert risk(mercer, *flags, "--repeats", 4, "--seed", 1)[0]["risk"] != runs[-1]["risk"]


def test_candidates_share_their_samples_on_any_threads(mercer):
    sweep = "rff(features=12, gamma=0.3) | first({3..12})"
    common = ("--features", 2, "--repeats", 3, "--noise", 0.3, "--truth", "x1*x2", *NORMAL)
    flags = (*common, "--kernel", sweep, "--kernel", "rbf", "--rows", "9,5", "--lambda", "0,0.1")
    one, many = (risk(mercer, *flags, "--threads", threads) for threads in (1, 3))
    assert one == many
    assert [(c["rows"], c["lambda"]) for c in one[:4]] == [(9, 0), (9, 0.1), (5, 0), (5, 0.1)]

    # In a sum, the same map runs on every test input, where the sweep's share a reduced set.
    for index in (2, 19, 39, 43):
        wanted = one[index]
        flags = ("--kernel", f"({wanted['kernel']}) + 1e-99*linear", "--lambda", wanted["lambda"])
        (alone,) = risk(mercer, *common, *flags, "--rows", wanted["rows"])
        for name in ("bias2", "variance", "stderr"):
            assert alone[name] == approx(wanted[name], rel=1e-7)


def test_averaged_twins_are_marked_at_each_size(mercer):
    flags = ("--rows", "2,3", "--kernel", "monomials(3)", "--map", "1, x, x^2, x^3", "--map", "1")
    found = risk(mercer, *flags, "--noise", 2, "--repeats", 2, *UNIFORM)
    assert [one["same_as"] for one in found] == [None, None, 0, 1, None, None]
    assert column(found[4:], "variance") == approx([4 / 2, 4 / 3])  # of a sample's mean
    text = mercer("risk", *flags, "--noise", 2, *UNIFORM).stdout
    assert text.startswith("means over 20 drawn samples; inputs: x1")
    assert text.splitlines()[2].split()[:3] == ["#", "kernel", "rows"]


def test_a_mean_that_one_repeat_carries_draws_a_note(mercer):
    flags = ("risk", "--features", 4, "--kernel", "linear", "--noise", 1, "--samples", 50, *NORMAL)
    assert "carry most of the mean" in mercer(*flags, "--rows", 4).stderr
    assert mercer(*flags, "--rows", 40).stderr == ""


def partitions(rows, parts, size):
    """Each way to deal equal parts out of the rows."""
    if parts == 0:
        yield []
        return
    for part in itertools.combinations(rows, size):
        rest = [row for row in rows if row > part[0] and row not in part]
        yield from ([list(part), *others] for others in partitions(rest, parts - 1, size))


def test_splits_of_a_table_with_categories_and_gaps(mercer):
    random = np.random.default_rng(0)
    x, y, weights = random.normal(size=12), random.normal(size=12), random.uniform(1, 3, 12)
    kinds = np.array(list("abcabcabcabc"))
    cells = {"x": x.tolist(), "kind": kinds, "w": weights, "y": y.tolist()}
    cells["x"][2] = cells["x"][9] = cells["y"][7] = cells["y"][11] = ""
    train, test = (
        mercer.table(name, **{key: values[rows] for key, values in cells.items()})
        for name, rows in (("train.csv", slice(8)), ("test.csv", slice(8, 12)))
    )
    flags = (train, "--target", "y", "--weights", "w", "--test", test, "--splits", 3)
    flags += ("--kernel", "rbf(gamma=0.3)", "--lambda", "0,0.1")
    found = risk(mercer, *flags, "-o", "p.csv")

    known = [0, 1, 3, 4, 5, 6]
    x[[2, 9]] = np.average(x[known], weights=weights[known])
    points = np.column_stack([x, kinds[:, None] == ["a", "b", "c"]])
    kernel = np.exp(-0.3 * ((points[:, None] - points) ** 2).sum(axis=2))

    def fits(parts, lam):
        for rows in parts:
            ridge = np.diag(lam * weights[rows].sum() / weights[rows])
            yield kernel[8:, rows] @ np.linalg.solve(kernel[np.ix_(rows, rows)] + ridge, y[rows])

    written = np.loadtxt(mercer.folder / "p.csv", delimiter=",", skiprows=1)
    (dealt,) = (
        parts
        for parts in partitions(range(7), 3, 2)
        if np.allclose(np.mean(list(fits(parts, 0)), axis=0), written[:, 0])
    )
    for one, mean in zip(found, written.T, strict=True):
        values = np.array(list(fits(dealt, one["lambda"])))
        variance = values[:, :3].var(axis=0, ddof=1).mean()
        mse = ((values[:, :3] - y[8:11]) ** 2).mean()
        assert [one["variance"], one["mse"], one["bias2_plus_noise"]] == approx(
            [variance, mse, mse - variance]
        )
        assert mean == approx(values.mean(axis=0))
        assert (one["rows"], one["method"], one["risk"]) == (2, "splits", None)
    result = mercer("risk", *flags)
    assert "8 rows in 3 parts" in result.stdout
    assert "bias2+noise" in result.stdout
    assert "left out 1 test row with no target" in result.stderr
    assert "left out 1 row, so that the parts are equal" in result.stderr


def test_splits_of_sorted_rows_find_the_variance_and_the_noise(mercer):
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(-1, 1, 8000))
    train = mercer.table(x=x, y=1 + 2 * x + 0.5 * random.normal(size=8000))
    test = mercer.table("test.csv", x=x[::4], y=1 + 2 * x[::4] + 0.5 * random.normal(size=2000))
    flags = (train, "--target", "y", "--test", test, "--splits", 160)
    one, twin = risk(mercer, *flags, "--kernel", "monomials(1)", "--map", "1, x")
    assert one["variance"] == approx(0.25 * 2 / 50, rel=0.25)
    assert one["bias2_plus_noise"] == approx(0.25, rel=0.1)
    assert (twin["variance"], twin["same_as"]) == (approx(one["variance"]), 0)


DRAWN = ("--rows", 5, "--noise", 1, *UNIFORM)
SPLIT = ("data.csv", "--target", "y", "--test", "data.csv", "--splits")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("data.csv", *DRAWN), 2, "either DATA, or --rows"),
        (("--noise", 1, *UNIFORM), 2, "either DATA, or --rows"),
        (("--rows", "5,0", "--noise", 1, *UNIFORM), 2, "--rows takes a whole number"),
        (("--rows", 5, "--noise", 1), 2, "--rows draws its samples from --test-dist"),
        (("--rows", 5, *UNIFORM), 2, "give --noise"),
        ((*DRAWN, "--target", "y"), 2, "no flag that names a column"),
        ((*DRAWN, "--splits", 2), 2, "takes no --splits"),
        ((*DRAWN, "--truth", "sqrt(x)"), 1, "not finite everywhere under the test distribution"),
        ((*DRAWN, "--repeats", 10**9), 2, "--repeats must be from 1 to 100000"),
        ((*DRAWN, "--features", 10**9), 1, "use fewer --rows or --features"),
        (("--rows", 10**9, "--noise", 1, *UNIFORM), 1, "use fewer rows"),
        (
            ("--rows", "5,6", "--kernel", "rbf({1..6000})", *UNIFORM, "--noise", 1),
            2,
            "sample sizes",
        ),
        (("data.csv", "--repeats", 3, "--noise", 1, *UNIFORM), 2, "they need --rows"),
        ((*SPLIT, 1), 2, "--splits takes a whole number from 2"),
        ((*SPLIT, 4), 1, "--splits is 4, but the data has only 3 rows"),
        ((*SPLIT, 2, "--noise", 1), 2, "no truth and no --noise"),
        (("data.csv", "--test", "data.csv", "--splits", 2), 2, "--splits needs a target"),
        (("data.csv", "--target", "y", "--test", "x.csv", "--splits", 2), 2, "rows that have it"),
    ],
)
def test_bad_input(mercer, flags, status, words):
    mercer.table(x=[0, 1, 2], y=[1.5, 2, 4])
    mercer.table("x.csv", x=[0, 1, 2])
    assert words in mercer.error("risk", "--kernel", "rbf", *flags, status=status)
