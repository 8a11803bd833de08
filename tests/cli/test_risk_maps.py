"""`--map` against the equal built-in map, and what `risk` shows of its fits."""

import csv

import numpy as np
import pytest
from pytest import approx

M = "monomials(degree=2)"
UNIFORM = ("--test-dist", "uniform(-1,1)")


def risk(mercer, *flags):
    return mercer.json("risk", *flags)["candidates"]


@pytest.fixture
def pair(mercer):
    return mercer.table("pair.csv", x=[0, 1], y=[1.5, 2])


@pytest.mark.parametrize(
    "setting",
    [
        ("--truth", "1 + x", *UNIFORM),
        ("--beta", "beta.npy", *UNIFORM),
        ("--beta", "beta.npy", "--covariance", "moments.npy"),
    ],
)
def test_a_map_gives_the_known_fractions(mercer, pair, setting):
    mercer.npy("beta.npy", [1.0, 1, 0])
    mercer.npy("moments.npy", [[1, 0, 1 / 3], [0, 1 / 3, 0], [1 / 3, 0, 1 / 5]])
    flags = (pair, "--target", "y", "--noise", 0.5, "--map", "1, x, x^2", *setting)
    (alone,) = risk(mercer, *flags)
    built_in, beside = risk(mercer, *flags, "--kernel", M)
    for one in (alone, beside):
        assert [one["bias2"], one["variance"], one["realized"]] == approx([2 / 15, 7 / 30, 8 / 15])
        assert (one["kernel"], one["norm"]) == ("map(1, x, x^2)", approx(built_in["norm"]))
    assert beside["same_as"] == 0


def test_maps_with_commas_in_calls_match_numpy(mercer):
    random = np.random.default_rng(0)
    (a, b, y), new = random.normal(size=(3, 6)), random.normal(size=(2, 700))
    data, test = mercer.table(a=a, b=b, y=y), mercer.table("test.csv", b=new[1], a=new[0])
    text = "1, max(a, b, 0) , a < b ? min(a, 0) : x2"

    def design(a, b):
        return np.column_stack(
            [a**0, np.maximum(a, b).clip(0), np.where(a < b, a.clip(None, 0), b)]
        )

    z, other = design(a, b), design(*new)
    flags = ("--target", "y", "--map", text)
    assert mercer.matrix("gram", data, *flags) == approx(z @ z.T)
    assert mercer.matrix("gram", data, test, *flags) == approx(other @ z.T)
    assert mercer.matrix("gram", data, test, *flags, "--features") == approx(other)
    named = mercer.csv("gram", data, *flags, "--features", "--names")
    assert list(named) == ["1", "max(a, b, 0)", "a < b ? min(a, 0) : x2"]

    written = mercer.csv("risk", data, *flags, "--test", test, "--lambda", "0,0.5", "-o", "-")
    assert list(written) == [f"map({text}) lambda=0", f"map({text}) lambda=0.5"]
    for values, lam in zip(written.values(), (0, 0.5), strict=True):
        weights = np.linalg.solve(z.T @ z + 6 * lam * np.eye(3), z.T @ y)
        assert np.array(values, float) == approx(other @ weights)


def test_a_map_sees_gaps_filled_and_its_names_stay_text(mercer):
    data = mercer.write("data.csv", "x,y\n1,0\n,0\n3,0\n")
    found = mercer.csv("gram", data, "--ignore", "y", "--map=-x,+x", "--features", "--names")
    assert found == {"'-x": ["-1", "-2", "-3"], "'+x": ["1", "2", "3"]}


def test_predictions_need_no_noise(mercer, pair):
    test = mercer.table("test.csv", x=[2, 0])
    flags = (pair, "--test", test, "--kernel", M, "--kernel", f"{M} | scale(1,2,1)", "-o", "p.csv")
    for fitted, expected in [
        (("--target", "y"), [[3, 2.7], [1.5, 1.5]]),
        (("--ignore", "y", "--truth", "1 + x"), [[4, 3.4], [1, 1]]),
    ]:
        found = risk(mercer, *flags, *fitted)
        header, *rows = csv.reader((mercer.folder / "p.csv").read_text().splitlines())
        assert header == [one["kernel"] for one in found]
        assert np.array(rows, float) == approx(np.array(expected))
        assert (found[0]["variance"], found[0]["risk"]) == (None, None)
    assert [one["bias2"] for one in found] == approx([1 / 2, 0.16 / 2])


def test_the_unseen_part_of_beta(mercer):
    random = np.random.default_rng(0)
    z, beta, mixing = random.normal(size=(3, 5)), random.normal(size=5), random.normal(size=(6, 5))
    scales = np.arange(1, 7)
    mixed = f"linear | matrix({mixing.tolist()}) | scale(1,2,3,4,5,6) | first(4)"
    data, identity = mercer.npy("z.npy", z), mercer.npy("identity.npy", np.eye(5))
    rotated = "linear | rotate(seed=1) | first(4)"
    transforms = {
        "linear": np.eye(5),
        "linear | first(2)": np.eye(5)[:2],
        mixed: (scales[:, None] * mixing)[:4],
        rotated: mercer.matrix("gram", identity, "--kernel", rotated, "--features").T,
    }
    flags = (data, "--beta", mercer.npy("beta.npy", beta), "--noise", 1)
    kernels = [word for spec in transforms for word in ("--kernel", spec)]
    found = risk(mercer, *flags, *kernels, "--covariance", identity, "--map", "x1, x2, x3, x4, x5")
    for one, t in zip(found, [*transforms.values(), np.eye(5)], strict=True):
        unseen = beta - t.T @ np.linalg.pinv(z @ t.T) @ z @ beta
        assert one["unseen_beta"] == approx(unseen)
        assert one["bias2"] == approx(unseen @ unseen)


def test_the_unseen_part_under_a_wide_ridge_fit(mercer):
    """Such a fit decomposes K, and not the design matrix."""
    random = np.random.default_rng(0)
    z, beta = random.normal(size=(4, 900)), random.normal(size=900)
    data = mercer.table(**{f"c{j}": values for j, values in enumerate(z.T)}, w=[1, 2, 3, 4])
    flags = (data, "--weights", "w", "--kernel", "linear", "--lambda", 1, "--test", data)
    (one,) = risk(mercer, *flags, "--beta", mercer.npy("beta.npy", beta))
    assert one["unseen_beta"] == approx(beta - np.linalg.pinv(z) @ z @ beta)


def test_a_map_need_be_finite_only_where_it_is_tested(mercer, pair):
    flags = ("--map", "1, sqrt(1 - x)", "--map", "2, 2*sqrt(1 - x)", "--test", pair)
    assert [one["same_as"] for one in risk(mercer, pair, "--target", "y", *flags)] == [None, 0]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--map", "1, z"), 1, "--map: unknown variable or function 'z'"),
        (("--map", "1,,x"), 2, "--map '1,,x'"),
        (("--map", "x = 1"), 2, "--map takes a formula without '='"),
        (("--map", "1, 1/x"), 1, "map(1, 1/x) is not finite at row 1"),
        (("--map", "1/(x - 2)"), 1, "is not finite at test row 2"),
        (("--map", "1, x", "--beta", "beta.npy"), 1, "beta has 3 values, but map(1, x) has 2"),
        (("--map", "1, x, x", "--kernel", M, "--beta", "beta.npy"), 2, "share one map"),
        (("--map", "1, x, x", "--map", "1, x, 2*x", "--beta", "beta.npy"), 2, "share one map"),
        (("--map", "x", "-o", "test.csv"), 2, "would overwrite an input"),
        (("--map", "x", "-o", "-", "--json"), 2, "give -o a file"),
        (("--kernel", "rbf({1..9})", "--plot", "p.svg"), 2, "give --noise or a truth"),
        ((), 2, "--kernel or --map"),
    ],
)
def test_bad_maps_and_outputs(mercer, pair, flags, status, words):
    mercer.npy("beta.npy", [1.0, 1, 0])
    common = ("risk", pair, "--target", "y", "--test", mercer.table("test.csv", x=[3, 2]))
    assert words in mercer.error(*common, *flags, status=status)


def test_what_maps_and_predictions_cannot_do(mercer, pair):
    words = mercer.table(x=[0, 1], kind=["a", "b"])
    assert "plain numbers" in mercer.error(
        "risk", words, "--map", "x", "--noise", 1, "--test", words
    )
    assert "plain numbers" in mercer.error("gram", words, "--map", "x")
    assert "1/x is not finite at row 1 of pair.csv" in mercer.error("gram", pair, "--map", "1, 1/x")
    assert "not both" in mercer.error("gram", pair, "--map", "x", "--kernel", "rbf", status=2)
    flags = ("risk", pair, "--target", "y", "--noise", 1, *UNIFORM)
    assert "not finite everywhere" in mercer.error(*flags, "--map", "sqrt(x)")
    assert "needs --test rows" in mercer.error(*flags, "--map", "x", "-o", "p.csv", status=2)


def test_a_formula_reads_the_column_that_it_names(mercer):
    data = mercer.table(**{"x1": [1, 2], "x2": [10, 30], "net pay": [5, 7]})
    flags = "gram", data, "--features", "--map"
    assert mercer.matrix(*flags, "x2, net_pay", "--ignore", "x1").tolist() == [[10, 5], [30, 7]]
    for aside in "--ignore", "--target":
        assert "'x1' is not an input" in mercer.error(*flags, "x1", aside, "x1")
