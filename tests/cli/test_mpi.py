"""mercer-mpi against one process, and what a fault on one rank does to the job."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY

PROGRAM = BINARY.with_name("mercer-mpi")
pytestmark = pytest.mark.skipif(
    not (PROGRAM.exists() and shutil.which("mpirun")),
    reason="mercer-mpi is not built: install Open MPI (libopenmpi-dev, openmpi-bin)",
)

# Ranks talk through shared memory and the loopback interface, whatever else the machine has.
LAUNCHER = (
    "mpirun --quiet --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 "
    "--mca btl self,vader --mca btl_vader_single_copy_mechanism none "
    "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0"
)
# Open MPI keeps memory to the end. tests/unit/test_ranks.c looks for the library's own leaks.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}


def start(mercer, *groups):
    """Each group is a number of ranks, then their arguments."""
    words = [word for count, *rest in groups for word in (":", "-n", count, PROGRAM, *rest)]
    return subprocess.Popen(
        [*LAUNCHER.split(), *map(str, words[1:])],
        cwd=mercer.folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(job):
    try:
        return job.communicate(timeout=120)
    finally:
        job.terminate()


def run(mercer, *groups, status=0):
    job = start(mercer, *groups)
    output, messages = finish(job)
    assert job.returncode == status, messages
    return output, messages


def error(mercer, *groups, status=1):
    """The one message of a job that must fail, print no result and leave no file."""
    before = mercer.files()
    output, messages = run(mercer, *groups, status=status)
    assert output == ""
    assert mercer.files() == before
    (message,) = [line for line in messages.splitlines() if line.startswith("mercer: error")]
    return message


def write_rows(mercer, rows, classes=0, name="data.npy", seed=0):
    """Sorted by target, so that no rank's share looks like the whole."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4)) * [1, 2, 0.5, 1] + [0, 5, 0, -3]
    y = np.sin(x[:, 0]) + x[:, 2] + 0.3 * random.normal(size=rows)
    order = np.argsort(y)
    target = np.arange(rows) * classes // rows if classes else y[order]
    return mercer.npy(name, np.column_stack([x[order], target]))


def write_table(mercer):
    """Each third has its own classes and categories, and the last one the missing cells."""
    random = np.random.default_rng(1)
    x = random.normal(size=300) + np.arange(300) / 100
    return mercer.table(
        x=["" if i > 250 and i % 5 == 0 else value for i, value in enumerate(x)],
        site=np.repeat(["north", "east", "south", "west"], 75),
        weight=random.integers(0, 4, size=300),
        kind=[*np.repeat(["1", "2", "many"], 99), "", "", "2"],
    )


def write_sparse(mercer, width):
    random = np.random.default_rng(2)
    lines = []
    for row in range(200):
        columns = np.sort(random.choice(20, size=3, replace=False)) + row // 10 * (width // 20) + 1
        cells = " ".join(f"{column}:{random.normal():.4f}" for column in columns)
        lines.append(f"{random.normal():.4f} {cells}\n")
    return mercer.write("data.svm", "".join(lines))


def functions(mercer, data, model):
    """Every numeric column of the output."""
    summary = mercer.json("inspect", model)
    flags = ["--scores"] if summary["task"] == "classify" else []
    columns = mercer.csv("predict", model, data, *flags)
    return np.array([columns[name] for name in list(columns)[len(flags) :]], dtype=float)


EXACT = {
    "hinge": (3000, 2, "-C 10", [1, 2, 3]),
    "epsilon": (2500, 0, "--loss epsilon", [2]),
    "pairs": (600, 5, "--probability", [2, 3]),
    "ridge": (3000, 0, "--solver cg --memory 30M", [2, 3]),
    "logistic": (1200, 3, "--loss logistic --solver cg", [3]),
    "auto": (100, 2, "--kernel auto", [2]),
}


@pytest.mark.parametrize(
    ("name", "ranks"), [(name, ranks) for name, case in EXACT.items() for ranks in case[3]]
)
def test_exact_fits_write_the_same_bytes(mercer, name, ranks):
    rows, classes, flags, _ = EXACT[name]
    arguments = ["fit", write_rows(mercer, rows, classes), "--threads", 1, *flags.split()]
    alone = mercer(*arguments, "-o", "alone")
    output, messages = run(mercer, (ranks, *arguments, "-o", "together"))
    assert (mercer.folder / "together").read_bytes() == (mercer.folder / "alone").read_bytes()
    assert len(output.splitlines()) == len(alone.stdout.splitlines())
    assert messages == alone.stderr


CENTRES = {
    "regress": (lambda m: write_rows(m, 20000), "--centers 150", [1, 2, 3]),
    "pivoted": (lambda m: write_rows(m, 900), "--centers 40 --center-choice pivoted", [2]),
    "minmax": (lambda m: write_rows(m, 900), "--centers 40 --scale minmax", [3]),
    "rank": (lambda m: write_rows(m, 900), "--centers 40 --scale rank", [3]),
    "sparse rank": (lambda m: write_sparse(m, 100), "--centers 30 --scale rank", [2]),
    "counts": (lambda m: write_rows(m, 900, 30), "--centers 40 --loss poisson", [3]),
    "many integers": (lambda m: write_rows(m, 900, 30), "--centers 40", [3]),
    "softmax": (
        lambda m: write_rows(m, 6000, 3),
        "--centers 60 --loss logistic --scale standard --class-weight 0=2",
        [2, 3],
    ),
    "platt": (
        lambda m: write_rows(m, 600, 2),
        "--centers 30 --loss squared --task classify --probability",
        [2],
    ),
    "table": (
        write_table,
        "--centers 30 --loss logistic --task classify --weights weight --class-weight balanced",
        [3],
    ),
    "sparse": (lambda m: write_sparse(m, 100), "--centers 30", [3]),
    "wide": (lambda m: write_sparse(m, 400000), "--centers 30", [2]),
}


@pytest.mark.parametrize(
    ("name", "ranks"), [(name, ranks) for name, case in CENTRES.items() for ranks in case[2]]
)
def test_fits_on_centres_agree(mercer, name, ranks):
    write, flags, _ = CENTRES[name]
    data = write(mercer)
    arguments = ["fit", data, "--json", "--tol", "1e-10", *flags.split()]
    first = mercer(*arguments, "-o", "alone")
    output, messages = run(mercer, (ranks, *arguments, "-o", "together"))
    alone, together = json.loads(first.stdout), json.loads(output)
    assert messages == first.stderr
    for key in ("task", "rows", "features", "support", "converged"):
        assert together[key] == alone[key]
    assert together["objective"] == pytest.approx(alone["objective"], rel=1e-8)
    np.testing.assert_allclose(
        functions(mercer, data, "together"), functions(mercer, data, "alone"), atol=1e-5
    )
    if alone["task"] == "regress":
        rows = [mercer.csv("inspect", m, "--coefficients")["row"] for m in ("alone", "together")]
        assert rows[0] == rows[1]


@pytest.mark.parametrize(
    ("ranks", "classes", "flags"),
    [
        (1, 3, "--kernel rbf -C 1,10"),
        (2, 3, ""),
        (3, 0, "--kernel rbf(gamma={0.1,1}) --kernel chi2 -C 1,10"),
        (2, 0, "--kernel rbf(gamma={0.1,0.3,1}) -C 1,10 --folds loo"),
        (3, 3, "--kernel rbf -C 1,10 --test data.npy"),
        (2, 3, "--kernel rbf -C 1,10 --sizes 30,150 --extrapolate 600"),
        (2, 0, "--kernel rbf(gamma={0.3,1}) --lambda 0,0.01 --test data.npy --extrapolate 600"),
    ],
)
def test_compare_gives_the_same_table(mercer, ranks, classes, flags):
    data = write_rows(mercer, 150, classes)
    arguments = ["compare", data, "--json", "--threads", 1, *flags.split()]
    first = mercer(*arguments, "-o", "alone")
    output, messages = run(mercer, (ranks, *arguments, "-o", "together"))
    alone, together = json.loads(first.stdout), json.loads(output)
    assert together | {"seconds": 0} == alone | {"seconds": 0}
    assert messages == first.stderr
    assert (mercer.folder / "together").read_bytes() == (mercer.folder / "alone").read_bytes()


def test_ranks_with_different_threads_and_budgets_agree(mercer):
    arguments = ["fit", write_rows(mercer, 3000), "--solver", "cg"]
    least = ["--threads", 1, "--memory", "30M"]
    mercer(*arguments, *least, "-o", "alone")
    run(
        mercer,
        (1, *arguments, "-o", "together", "--threads", 2),
        (1, *arguments, "-o", "together", *least),
    )
    np.testing.assert_allclose(
        mercer.values("data.npy", model="together"),
        mercer.values("data.npy", model="alone"),
        atol=1e-6,
    )


@pytest.mark.parametrize("flags", ["--loss epsilon -C 1e4", "--solver cg", "--centers 2000"])
def test_a_time_limit_stops_every_rank_at_once(mercer, flags):
    arguments = ["fit", write_rows(mercer, 40000), "--kernel", "rbf(gamma=3)", *flags.split()]
    output, messages = run(
        mercer, (3, *arguments, "--time-limit", 0.1, "--json", "-o", "model"), status=3
    )
    assert json.loads(output)["converged"] is False
    assert messages.count("the time limit ran out") == 1
    assert mercer.json("inspect", "model")["converged"] is False


def test_usage(mercer):
    assert "use mercer for the other" in error(mercer, (2, "predict", "m", "d"), status=2)
    assert "standard input" in error(mercer, (2, "fit", "-", "-o", "model"), status=2)
    assert run(mercer, (2, "fit", "--help"))[0] == mercer("fit", "--help").stdout


def test_a_failure_on_every_rank_is_told_once(mercer):
    message = error(mercer, (3, "fit", "absent.csv", "-o", "model"))
    assert message.startswith("mercer: error: cannot read absent.csv")


def test_a_file_that_one_rank_lacks(mercer):
    data = write_rows(mercer, 50)
    message = error(mercer, (2, "fit", data, "-o", "m"), (1, "fit", "absent.npy", "-o", "m"))
    assert "rank 2: cannot read absent.npy" in message


def test_a_bad_value_is_seen_only_by_the_rank_that_reads_it(mercer):
    values = np.load(mercer.folder / write_rows(mercer, 90))
    values[80, 1] = np.nan
    data = mercer.npy("data.npy", values)
    message = error(mercer, (3, "fit", data, "--centers", 10, "-o", "model"))
    assert "rank 2: data.npy, row 81, column 2" in message


def test_too_little_memory_on_one_rank(mercer):
    arguments = ["fit", write_rows(mercer, 9000), "--centers", 3000, "-o", "model"]
    message = error(mercer, (1, *arguments), (1, *arguments, "--memory", "40M"))
    assert "use fewer (--centers)" in message


def test_a_share_with_no_weight(mercer):
    data = mercer.table(x=range(0, 40, 2), w=[1] * 10 + [0] * 10, y=np.sin(range(20)))
    message = error(mercer, (2, "fit", data, "--weights", "w", "--centers", 5, "-o", "model"))
    assert "rank 1: no row in this rank's share" in message


def test_given_centres(mercer):
    data = write_rows(mercer, 600)
    centres = mercer.npy("centres.npy", np.load(mercer.folder / data)[::20, :-1])
    mercer("fit", data, "--center-file", centres, "-o", "alone")
    run(mercer, (3, "fit", data, "--center-file", centres, "-o", "together"))
    np.testing.assert_allclose(
        functions(mercer, data, "together"), functions(mercer, data, "alone"), atol=1e-5
    )


def test_ranks_with_different_files(mercer):
    data, other = write_rows(mercer, 50), write_rows(mercer, 50, name="other.npy", seed=1)
    message = error(mercer, (1, "fit", data, "-o", "m"), (1, "fit", other, "-o", "m"))
    assert "the ranks have different data" in message


def test_ranks_that_solve_different_problems(mercer):
    arguments = ["fit", write_rows(mercer, 5000, 2), "-o", "m"]
    assert "out of step" in error(mercer, (1, *arguments), (1, *arguments, "-C", 2))


def children(job):
    threads = Path(f"/proc/{job.pid}/task").glob("*/children")
    return sorted(int(word) for path in threads for word in path.read_text().split())


def ticks(pid):
    """Its user time, or None once it has ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] == "Z" else int(fields[11])
    return None


@pytest.mark.parametrize("victim", ["rank", "launcher"])
def test_a_kill_ends_the_job_and_keeps_the_old_model(mercer, victim):
    data = write_rows(mercer, 60000)
    mercer.write("model", "the earlier model")
    flags = ["--loss", "epsilon", "-C", 1e5, "--kernel", "rbf(gamma=3)", "--time-limit", 100]
    job = start(mercer, (3, "fit", data, *flags, "-o", "model"))
    while len(ranks := children(job)) < 3 or min(ticks(pid) or 0 for pid in ranks) < 30:
        assert job.poll() is None
        time.sleep(0.02)
    if victim == "rank":
        os.kill(ranks[1], signal.SIGKILL)
    else:
        job.send_signal(signal.SIGINT)
    output, _ = finish(job)
    assert job.returncode not in (0, 3)
    assert output == ""
    deadline = time.monotonic() + 20  # the launcher does not wait for the ranks that it kills
    while any(ticks(pid) is not None for pid in ranks):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert mercer.files() == [data, "model"]
    assert (mercer.folder / "model").read_text() == "the earlier model"
