"""`learn` in a spec, and `-C learn`, under the squared loss."""

import os
import pty
import re
import select
import signal
import subprocess
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.spatial.distance import cdist

LEARN = ("--kernel", "rbf(gamma=1, scale=learn)", "-C", "learn")


def sample(rows):
    """Of three columns only the second matters, and the noise has deviation 0.1."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 3))
    return X, np.sin(2 * X[:, 1]) + random.normal(0, 0.1, rows)


def write(mercer, X, y, name="data.csv", **more):
    return mercer.table(name, **dict(zip("abc", X.T, strict=True)), **more, y=y)


def numbers(spec):
    return np.array(re.findall(r"-?\d[\d.]*(?:e[-+]?\d+)?", spec), dtype=float)


def scales(summary):
    return np.array([entry["scale"] for entry in summary["relevance"]])


def rbf(X, gamma=1):
    return np.exp(-gamma * cdist(X, X, "sqeuclidean"))


def likelihood(K, y, C, weights=1, intercept=True):
    """The evidence and the noise. An intercept leaves the n - 1 contrasts of y, whose orthonormal
    density differs by the factor sqrt(n) from the integral over a flat prior."""
    n = len(y)
    basis = null_space(np.ones((1, n))) if intercept else np.eye(n)
    covariance = basis.T @ (K + np.eye(n) / (C * weights)) @ basis
    seen = basis.T @ y
    amplitude = seen @ np.linalg.solve(covariance, seen) / len(seen)
    spread = np.linalg.slogdet(2 * np.pi * amplitude * covariance)[1]
    return -(len(seen) + spread + intercept * np.log(n)) / 2, np.sqrt(amplitude / C)


def test_the_evidence_of_four_rows(mercer):
    data = mercer.table(x=[0, 1, 2, 4], y=[-1, -1, 1, 1])
    flags = ("--kernel", "rbf(0.5)", "--scale", "none", "-C", 10, "--task", "regress")
    flags += ("--no-intercept",)
    for summary in mercer.fit(data, *flags), mercer.json("inspect", "model"):
        assert summary["evidence"] == pytest.approx(-5.728319043, abs=1e-9)
        assert summary["noise"] == pytest.approx(0.338308378, abs=1e-9)
        assert summary["relevance"] is None
    text = mercer("fit", data, "-o", "model", *flags).stdout
    assert "evidence   -5.72831904\nnoise      0.338308\n" in text


@pytest.mark.parametrize("solver", ["direct", "cg"])
@pytest.mark.parametrize("kernel", ["linear", "rbf(1)"])
def test_the_evidence_sums_over_targets(mercer, kernel, solver):
    X, y = sample(40)
    z = 5 + 3 * X[:, 0] * y
    flags = ("--kernel", kernel, "--solver", solver, "--target", "y,z", "--scale", "none")
    summary = mercer.fit(write(mercer, X, y, z=z), *flags, "-C", 3)
    K = X @ X.T if kernel == "linear" else rbf(X)
    evidences, noises = np.transpose([likelihood(K, y, 3), likelihood(K, z, 3)])
    assert summary["evidence"] == pytest.approx(evidences.sum())
    assert summary["noise"] == pytest.approx(np.sqrt(np.mean(noises**2)))


@pytest.mark.parametrize(
    "flags", ["--loss huber", "--lambda 0", "--centers 5", "--time-limit 1e-9"]
)
def test_fits_without_an_evidence(mercer, flags):
    summary = mercer.fit(write(mercer, *sample(400)), *flags.split(), status=None)
    assert (summary["evidence"], summary["noise"]) == (None, None)


def test_a_plain_fit_of_many_rows_leaves_the_evidence_to_inspect(mercer):
    X, y = sample(1001)
    data = write(mercer, X, y)
    evidence, noise = likelihood(X @ X.T, y, 1)
    summary = mercer.fit(data, "--kernel", "linear", "--scale", "none")
    assert (summary["evidence"], summary["noise"]) == (None, pytest.approx(noise))
    assert mercer.json("inspect", "model")["evidence"] == pytest.approx(evidence)
    assert mercer.fit(data, "--kernel", "linear", "-C", "learn")["evidence"] is not None
    mercer.fit(write(mercer, *sample(3001)), "--kernel", "linear")
    assert mercer.json("inspect", "model")["evidence"] is None


@pytest.mark.parametrize(
    "flags",
    ["--kernel linear --memory 1M", "--kernel sigmoid(1,-1) -C 100"],
    ids=["memory", "sign"],
)
def test_an_evidence_that_cannot_be_found_is_left_out(mercer, flags):
    summary = mercer.fit(write(mercer, *sample(400)), *flags.split())
    assert summary["converged"] and summary["evidence"] is None


# The spec, and its kernel matrix from the numbers in the resolved spec. Those at `learned` move.
MAXIMA = {
    "scales": ("rbf(gamma=1, scale=learn)", [1, 2, 3], lambda X, p: rbf(X * p[1:], p[0])),
    "sum": (
        "rbf(length=learn(2)) + learn*linear",
        [0, 1],
        lambda X, p: rbf(X, p[0]) + p[1] * X @ X.T,
    ),
    "shape": (
        "rq(length=learn, alpha=learn)",
        [0, 1],
        lambda X, p: (1 + cdist(X, X, "sqeuclidean") / (2 * p[1] * p[0] ** 2)) ** -p[1],
    ),
    "some scales": (
        "exponential(length=3, scale=[0.5, learn, learn(2)])",
        [2, 3],
        lambda X, p: np.exp(-cdist(X * p[1:], X * p[1:]) / p[0]),
    ),
    "C alone": ("rbf(0.3)", [], lambda X, p: rbf(X, p[0])),
}


@pytest.mark.numeric
@pytest.mark.parametrize("extras", ["plain", "weights", "no intercept", "C given"])
@pytest.mark.parametrize("case", MAXIMA)
def test_the_learned_numbers_are_a_maximum(mercer, case, extras):
    spec, learned, gram = MAXIMA[case]
    X, y = sample(70)
    y += X[:, 0] + np.abs(X[:, 2])
    weights = np.random.default_rng(1).uniform(0.2, 5, 70) if extras == "weights" else np.ones(70)
    intercept = extras != "no intercept"
    flags = ["--weights", "w", "--scale", "none", "-C", 20 if extras == "C given" else "learn"]
    flags += [] if intercept else ["--no-intercept"]
    summary = mercer.fit(write(mercer, X, y, w=weights), "--kernel", spec, *flags)
    found = np.append(numbers(summary["kernel"]), summary["C"])

    def score(p):
        return likelihood(gram(X, p[:-1]), y, p[-1], weights, intercept)

    assert (summary["evidence"], summary["noise"]) == pytest.approx(score(found))
    assert (summary["C"] == 20) == (extras == "C given")
    for place in learned + ([] if extras == "C given" else [-1]):
        for factor in 0.5, 0.95, 1.05, 2:
            moved = found.copy()
            moved[place] *= factor
            assert score(moved)[0] < summary["evidence"] + 1e-3


def test_the_resolved_spec_gives_the_same_model(mercer):
    data = write(mercer, *sample(80), kind=list("xyzx") * 20)
    spec = "matern(scale=learn) + learn*rbf(length=learn, on=[b])"
    learned = mercer.fit(data, "--kernel", spec, "-C", "learn")
    again = mercer.fit(data, "--kernel", learned["kernel"], "-C", learned["C"], model="again")
    assert "learn" not in learned["kernel"]
    assert learned | {"seconds": 0} == again | {"seconds": 0}
    assert_array_equal(mercer.values(data), mercer.values(data, model="again"))


def check_learned(summary):
    """What any fit to `sample` should find."""
    a, b, c = scales(summary)
    assert max(a, c) < b / 10
    assert summary["noise"] == pytest.approx(0.1, rel=0.25)


def test_columns_of_noise_get_small_scales(mercer):
    data = write(mercer, *sample(150))
    summary = mercer.fit(data, *LEARN)
    check_learned(summary)
    assert [entry["column"] for entry in summary["relevance"]] == ["a", "b", "c"]
    assert_array_equal(scales(summary), numbers(summary["kernel"])[1:])


def test_a_matrix_finds_a_mixed_direction(mercer):
    X, y = sample(120)
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    flags = ("--kernel", "rbf(gamma=1, matrix=learn)", "-C", "learn", "--scale", "none")
    summary = mercer.fit(write(mercer, X @ rotation, y), *flags)
    _, stretches, directions = np.linalg.svd(numbers(summary["kernel"])[1:].reshape(3, 3))
    assert abs(directions[0] @ rotation[1]) > 0.999
    assert stretches[1] < stretches[0] / 10


def test_rows_of_no_weight_teach_nothing(mercer):
    X, y = sample(100)
    kept = mercer.fit(write(mercer, X[:70], y[:70]), *LEARN)
    y[70:] = 50 * X[70:, 0]
    weighted = mercer.fit(write(mercer, X, y, w=[1] * 70 + [0] * 30), *LEARN, "--weights", "w")
    assert_allclose(scales(weighted), scales(kept), atol=1e-3)
    assert weighted["evidence"] == pytest.approx(kept["evidence"], abs=1e-3)


def test_sparse_rows_learn_as_dense_ones(mercer):
    X, y = sample(100)
    X[::2, 0] = X[::3, 2] = 0
    lines = (
        f"{target} " + " ".join(f"{j + 1}:{x}" for j, x in enumerate(row) if x)
        for row, target in zip(X, y, strict=True)
    )
    sparse = mercer.fit(mercer.write("data.svm", "\n".join(lines)), *LEARN)
    dense = mercer.fit(write(mercer, X, y), *LEARN, "--scale", "none")
    assert [entry["column"] for entry in sparse["relevance"]] == ["x1", "x2", "x3"]
    assert_allclose(scales(sparse), scales(dense), atol=0.01)
    assert sparse["evidence"] == pytest.approx(dense["evidence"], abs=0.01)


def learned_on(mercer, data, *flags):
    summary = mercer.fit(data, *LEARN, *flags)
    return summary["kernel"], summary["C"]


def test_threads_do_not_change_the_maximum(mercer):
    data = write(mercer, *sample(300))
    assert learned_on(mercer, data, "--threads", 1) == learned_on(mercer, data, "--threads", 3)


def test_a_small_budget_learns_from_batches_that_follow_the_seed(mercer):
    data = write(mercer, *sample(300))
    check_learned(mercer.fit(data, *LEARN, "--memory", "2M"))
    first, same, other = (
        learned_on(mercer, data, "--memory", "2M", "--threads", threads, "--seed", seed)
        for threads, seed in [(1, 5), (3, 5), (1, 6)]
    )
    assert first == same != other


@pytest.mark.repetitive
def test_many_rows_learn_from_batches(mercer):
    check_learned(mercer.fit(write(mercer, *sample(2600)), *LEARN))


@pytest.mark.parametrize("rows", [400, 2600])
def test_a_time_limit_cuts_learning_short(mercer, rows):
    data = write(mercer, *sample(rows))
    result = mercer("fit", data, "-o", "model", *LEARN, "--time-limit", 1e-9, status=3)
    assert re.search("cut learning short.*--time-limit", result.stderr)
    assert np.all(scales(mercer.json("inspect", "model")) > 0)
    assert np.all(np.isfinite(mercer.values(data)))


def test_ctrl_c_during_learning(mercer):
    """The progress bar shows that learning has begun, and these rows take it many seconds."""
    data = mercer.npy("rows.npy", np.random.default_rng(0).normal(size=(2500, 30)))
    mercer.write("model", "earlier")
    command = [mercer.binary, "fit", data, "-o", "model", *LEARN, "--threads", "1"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, cwd=mercer.folder, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"% learning" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"% learning" in shown and process.returncode == 130
    assert mercer.files() == ["model", data]
    assert (mercer.folder / "model").read_text() == "earlier"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("gram --kernel rbf(learn)", "works only in fit and compare"),
        ("gram --kernel linear(scale=learn) --features", "works only in fit and compare"),
        ("risk --kernel rbf(learn) --noise 1 --test data.csv", "works only in fit and compare"),
        ("fit -o model --kernel rbf(learn) --loss one-class", "learning needs a target"),
        ("fit -o model --kernel poly(degree=learn)", "degree is a whole number"),
        ("fit -o model --kernel rff(features=learn(9))", "features is a whole number"),
        ("fit -o model --kernel periodic(learn)", "period needs a starting value"),
        ("fit -o model --kernel rbf(learn(-1))", "gamma must be positive"),
        ("fit -o model --kernel rbf(scale=learn(0))", "scale must start above 0"),
        ("fit -o model -C learn(0)", "C must be above 0"),
        ("fit -o model -C learn(inf)", "C must be finite to be learned"),
        ("fit -o model --loss one-class -C learn", "C cannot be learned"),
    ],
)
def test_where_learning_cannot_work(mercer, line, words):
    command, *flags = line.split()
    assert words in mercer.error(command, write(mercer, *sample(10)), *flags, status=2)


@pytest.mark.parametrize("part", [b"0.015625", b"0.765625", b"[1, 0.765625, 1]"])
def test_a_model_file_that_says_learn_is_refused(mercer, part):
    data = write(mercer, *sample(10))
    mercer.fit(data, "--kernel", "rbf(gamma=0.015625, scale=[1, 0.765625, 1])")
    file = (mercer.folder / "model").read_bytes().replace(part, b"learn(2)".ljust(len(part)))
    head, tail = re.split(b'(?<="checksum":").{8}', file)
    mercer.write("model", head + b"%08x" % zlib.crc32(head + tail) + tail)
    assert "damaged model: the saved kernel has learn" in mercer.error("predict", "model", data)


def test_the_text_summary_of_many_columns_is_short(mercer):
    data = mercer.npy("wide.npy", np.random.default_rng(0).normal(size=(5, 2001)))
    spec = f"rbf(gamma=1, scale={list(range(2000))}) + linear"
    text = mercer("fit", data, "-o", "model", "--kernel", spec).stdout
    assert "rbf(gamma=1, scale=[0, 1, 2, ...]) + linear\n" in text and "--json" in text
    assert re.search(r"relevance +x2000 2e\+03, x1999 .* x1989 1.99e\+03 and 1988 more\n", text)
    assert len(text) < 1000
    summary = mercer.json("inspect", "model")
    assert summary["kernel"] == spec
    assert_array_equal(scales(summary), range(2000))


def test_names_stay_text_in_a_shortened_summary(mercer):
    names = ["007", 'a"],[\x1b[2J', "é" * 300]
    X, y = sample(10)
    data = mercer.table(**dict(zip(names, X.T, strict=True)), y=y)
    spec = f"rbf(on=['{names[0]}', '{names[1]}', '{names[2]}'], scale=[2, 3, 1])"
    summary = mercer.fit(data, "--kernel", spec)
    assert [entry["column"] for entry in summary["relevance"]] == names
    text = mercer("inspect", "model").stdout
    assert r'relevance  a"],[\u001b[2J 3, 007 2, éé' in text and "é... 1\n" in text
    assert "é...\n           (shortened" in text and "\x1b" not in text


def test_billions_of_columns_are_not_listed(mercer):
    data = mercer.write("data.svm", "0.5 1:1\n2 2147483646:1\n")
    assert mercer.fit(data, "--kernel", "rbf(on=[1], scale=[2])")["relevance"] is None
