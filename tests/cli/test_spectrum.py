"""`spectrum` against known values, and against NumPy's eigenvalues of the kernel matrix."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(500, 4))
Y = np.sin(X[:, 0]) + X[:, 1] + 2
SQUARES = cdist(X, X, "sqeuclidean")
MATRICES = {
    "rbf(0.2)": np.exp(-0.2 * SQUARES),
    "rbf(30)": np.exp(-30 * SQUARES),  # whose eigenvectors each lie on a few rows
    "exponential(2)": np.exp(-np.sqrt(SQUARES) / 2),
    "ntk": None,
    "linear": X @ X.T,
    "linear + constant(100)": X @ X.T + 1e4,
    "poly(2)": (X @ X.T + 1) ** 2,
    "sigmoid(1)": np.tanh(X @ X.T),
}


def expected(K, y, centred):
    if centred:
        K, y = K - K.mean(0) - K.mean(1)[:, None] + K.mean(), y - y.mean()
    values, vectors = (each[..., ::-1] for each in np.linalg.eigh(K / len(K)))
    sums, squares = (np.cumsum(values[::-1] ** power)[::-1] for power in (1, 2))
    return {
        "eigenvalues": values,
        "trace": np.trace(K) / len(K),
        "r": sums / values,
        "R": sums**2 / squares,
        "alignment": y @ K @ y / (np.linalg.norm(K) * (y @ y)),
        "target_power": np.cumsum((y @ vectors) ** 2) / (y @ y),
    }


def test_known_values(mercer):
    data = mercer.table(x=[0, 1, 2, 4], y=[-1, -1, 1, 1])
    found = mercer.json("spectrum", data, "--target", "y", "--kernel", "rbf(gamma=0.5)")
    assert found["eigenvalues"] == approx([0.483669397, 0.261737498, 0.203823613, 0.050769492])
    assert [found["r"][0], found["R"][0]] == approx([2.067527955, 2.885468177])
    assert (found["alignment"], found["trace"]) == approx((0.422236607, 1))
    assert found["target_power"][-1] == approx(1)
    text = mercer("spectrum", data, "--target", "y", "--kernel", "rbf(gamma=0.5)").stdout
    assert "alignment 0.422237" in text and "0.0507695" in text


@pytest.mark.parametrize("kernel", MATRICES)
@pytest.mark.parametrize("top", [[], ["--top", 6]])
@pytest.mark.parametrize("centre", [[], ["--center"]])
def test_against_numpy(mercer, kernel, top, centre):
    K = MATRICES[kernel]
    K = mercer.matrix("gram", mercer.npy("x.npy", X), "--kernel", kernel) if K is None else K
    data = mercer.npy("data.npy", np.column_stack([X, Y]))
    found = mercer.json("spectrum", data, "--target", 5, "--kernel", kernel, *top, *centre)
    truth = expected(K, Y, centre)
    count = 6 if top else len(X)
    assert found["eigenvalues"] == approx(truth["eigenvalues"][:count], rel=1e-7, abs=1e-9)
    assert [found["trace"], found["alignment"]] == approx([truth["trace"], truth["alignment"]])
    for key, error in ("r", 1e-5), ("R", 1e-4), ("target_power", 1e-3):
        assert len(found[key]) == count
        known = [k for k in range(4) if found[key][k] is not None]
        assert len(known) == 4 or "constant" in kernel or "sigmoid" in kernel
        assert [found[key][k] for k in known] == approx(truth[key][known], rel=error, abs=1e-6)
    assert top or found["target_power"][-1] == approx(1)


def test_past_the_rank(mercer):
    found = mercer.json("spectrum", mercer.npy("x.npy", X[:9]), "--kernel", "linear", "--top", 20)
    assert found["eigenvalues"][4:] == [0] * 5 and found["r"][3:] == [1] + [None] * 5
    assert "alignment" not in found


def test_an_indefinite_kernel_draws_a_warning(mercer):
    data = mercer.npy("x.npy", X[:50])
    assert "negative eigenvalues" in mercer("spectrum", data, "--kernel", "sigmoid(1)").stderr
    assert mercer("spectrum", data, "--kernel", "rbf(0.001)").stderr == ""


@pytest.mark.parametrize("top", [3, 40])
def test_weights_are_copies(mercer, top):
    weights = RANDOM.integers(3, size=len(X))
    table = np.column_stack([X, Y, weights])
    flags = "--target", 5, "--center", "--top", top
    weighted = mercer.json("spectrum", mercer.npy("w.npy", table), "--weights", 6, *flags)
    copies = mercer.json("spectrum", mercer.npy("c.npy", table.repeat(weights, 0)[:, :5]), *flags)
    for key in "eigenvalues", "R", "alignment", "target_power":
        assert weighted[key] == approx(copies[key], rel=1e-4)


@pytest.mark.parametrize("top", [[], ["--top", 3]])
def test_components_are_pca_under_the_linear_kernel(mercer, top):
    rows = X * [4, 3, 2, 1] + 10
    left, values, _ = np.linalg.svd(rows - rows.mean(0), full_matrices=False)
    for kernel in "linear", "1*linear":
        flags = "--kernel", kernel, "--center", "--components", 3, *top
        found = mercer.csv("spectrum", mercer.npy("x.npy", rows), *flags)
        assert list(found) == ["pc1", "pc2", "pc3"]
        sizes = abs(np.float64(list(found.values()))).T
        assert sizes == approx(abs(left * values)[:, :3], abs=1e-6)


def test_a_table_with_classes_and_gaps(mercer, penguins):
    flags = "--target", "sex", "--components", 2, "-o", "pca.csv", "--center"
    found = mercer.json("spectrum", penguins, *flags)
    assert found["rows"] == 333 and 0 < found["alignment"] < 1
    assert "island (3 categories)" in mercer("spectrum", penguins).stdout
    assert len((mercer.folder / "pca.csv").read_text().splitlines()) == 345
    labelled = mercer.table(x=[0, 1, 2, 4], y=["a", "a", "b", "b"])
    flags = "--target", "y", "--kernel", "rbf(0.5)"
    assert mercer.json("spectrum", labelled, *flags)["alignment"] == approx(0.422236607)


def test_a_precomputed_kernel(mercer):
    K = MATRICES["rbf(0.2)"]
    flags = "--kernel", "precomputed", "--top", 3, "--center", "--components", 1, "-o", "p.csv"
    found = mercer.json("spectrum", mercer.npy("k.npy", K), *flags)
    assert found["eigenvalues"] == approx(expected(K, Y, True)["eigenvalues"][:3])
    coordinates = np.loadtxt(mercer.folder / "p.csv", skiprows=1)
    assert (coordinates**2).mean() == approx(found["eigenvalues"][0])


def test_the_top_needs_no_whole_matrix(mercer):
    data = mercer.npy("x.npy", RANDOM.normal(size=(4000, 2)))
    assert "--top" in mercer.error("spectrum", data, "--memory", "60M")
    runs = [
        mercer.json("spectrum", data, "--memory", "60M", "--top", 3, "--threads", threads)
        for threads in (1, 2)
    ]
    assert runs[0] == runs[1] and runs[0]["converged"]


def test_pictures(mercer):
    name = "a`b'\"<x>"
    data = mercer.table(**{name: X[:40, 0], "y": Y[:40]})
    mercer("spectrum", data, "--target", "y", "--plot", "one.svg")
    picture = (mercer.folder / "one.svg").read_text()
    assert all(title in picture for title in ("Decay", "Power of the target", "Eigenfunctions"))
    assert "a`b'\"&lt;x>" in picture
    several = "--kernel", "linear", "--kernel", "matern", "--plot", "two.svg"
    assert len(mercer.json("spectrum", data, *several)["spectra"]) == 2
    picture = (mercer.folder / "two.svg").read_text()
    assert "matern" in picture and "Power" not in picture
    mercer("spectrum", mercer.table(x=[1]), "--center", "--plot", "empty.svg")


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        ("--top 0", "--top", 2),
        ("--top 1 --components 2", "raise --top", 2),
        ("-o p.csv", "--components", 2),
        ("--components 1 --json", "-o", 2),
        ("--components 1 --kernel rbf --kernel linear", "one --kernel", 2),
        ("--components 1 -o p.png", "another ending", 2),
        ("--components 4 -o p.csv", "lower --components", 1),
        ("--kernel rbf(learn)", "only in fit and compare", 2),
        ("--target y --center", "the same in every row", 1),
        ("--kernel poly(400)", "overflow", 1),
    ],
)
def test_refusals(mercer, flags, words, status):
    data = mercer.table(x=[1, 2, 30], y=[0.1, 0.1, 0.1])
    assert words in mercer.error("spectrum", data, *flags.split(), status=status)
