"""--memory bounds the resident memory of the whole process, above a small fixed baseline."""

import subprocess
import sys

import numpy as np
import pytest

MB = 2**20
LIBRARY_BUFFERS = 8 * MB  # of BLAS and the decompressors, which an idle run never touches

# A child starts with the peak of its parent, so a small process has to stand between.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def peak(mercer, *arguments):
    command = [sys.executable, "-S", "-c", MEASURE, mercer.binary, *map(str, arguments)]
    result = subprocess.run(command, cwd=mercer.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return int(result.stdout.split()[-1])


def assert_within(mercer, megabytes, *arguments, threads=2):
    if mercer.sanitised:
        pytest.skip("the address sanitiser keeps freed memory")
    used = peak(mercer, *arguments, "--memory", f"{megabytes}M", "--threads", threads)
    assert used - peak(mercer, "--version") <= megabytes * MB + LIBRARY_BUFFERS


def sample(mercer, rows, name="data.csv", columns=4):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    data = np.column_stack([x, np.sin(3 * x[:, 0]) + x[:, 1] > 0])
    np.savetxt(mercer.folder / name, data, fmt="%.4g", delimiter=",")
    return name


@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        (8000, ("--loss", "hinge")),
        (3000, ("--loss", "hinge", "--probability")),
        (1100, ("--loss", "squared", "--solver", "direct")),
        (4000, ("--loss", "squared", "--solver", "cg")),
        (3000, ("--loss", "squared", "--solver", "gd", "-C", 0.001)),
        (3000, ("--loss", "logistic")),
        (20000, ("--loss", "squared", "--centers", 200)),
    ],
)
def test_fit(mercer, rows, flags):
    assert_within(mercer, 16, "fit", sample(mercer, rows), "-o", "model", *flags)


@pytest.mark.parametrize("loss", ["hinge", "squared"])
def test_compare(mercer, loss):
    flags = ("--kernel", "rbf", "--loss", loss, "-C", "0.1,1", "--folds", 3)
    assert_within(mercer, 16, "compare", sample(mercer, 3000), *flags)


def test_risk(mercer):
    train, test = sample(mercer, 300), sample(mercer, 20000, "test.csv")
    flags = ("--kernel", "rbf", "--noise", 1, "--lambda", 0.01, "--truth", "x1", "--test", test)
    assert_within(mercer, 16, "risk", train, *flags)


@pytest.mark.parametrize("flags", [(), ("--features", "--kernel", "rff(features=2000)")])
def test_gram(mercer, flags):
    assert_within(mercer, 4, "gram", sample(mercer, 2000), "-o", "/dev/null", *flags)


@pytest.mark.parametrize("form", ["csv", "libsvm", "npy"])
def test_predict(mercer, form):
    data = np.random.default_rng(0).normal(size=(1000, 5))
    for name, rows, copies in (("train", data[:20], 1), ("long", data, 600)):
        if form == "npy":
            with open(mercer.folder / name, "wb") as file:
                np.save(file, np.tile(rows, (copies, 1)))
        else:
            line = "{},{},{},{},{}\n" if form == "csv" else "{} 1:{} 2:{} 3:{} 4:{}\n"
            mercer.write(name, "".join(line.format(*row) for row in rows.round(5)) * copies)
    mercer.fit("train")
    assert_within(mercer, 4, "predict", "model", "long", "-o", "/dev/null")


def test_predict_sizes_its_batch_for_many_classes(mercer):
    """Their 44,850 pairs take 360 kB for each row of a batch."""
    x = np.random.default_rng(0).normal(size=(2100, 2))
    train = mercer.npy("train.npy", np.column_stack([x[:600], np.arange(600) // 2]))
    mercer.fit(train, "--task", "classify")
    data = mercer.npy("data.npy", x)
    expected = mercer("predict", "model", data, "--threads", 1).stdout
    for threads, megabytes in (32, 500), (32, 100), (1, 30):
        assert_within(mercer, megabytes, "predict", "model", data, "-o", "out.csv", threads=threads)
        assert (mercer.folder / "out.csv").read_text() == expected


def test_the_data_counts_against_a_solvers_estimate(mercer):
    """The matrix needs 7.6 MB and the data 3 MB, so either fits alone."""
    data = mercer.npy("data.npy", np.random.default_rng(0).integers(9, size=(1000, 400)))
    flags = ("-o", "model", "--loss", "squared", "--solver", "direct", "--memory", "10M")
    message = mercer.error("fit", data, *flags)
    assert "a direct solve needs about" in message and "budget is 10 MB" in message


@pytest.mark.parametrize("threads", [1, 2])
def test_an_exact_fit_that_is_admitted_has_room_to_end(mercer, threads):
    data = mercer.npy("data.npy", np.random.default_rng(0).normal(size=(3000, 8)))
    flags = ("--target", "5,6,7,8", "--solver", "cg", "-C", 0.1, "--threads", threads)
    statuses = set()
    for megabytes in (3, 4, 5, 6, 7, 8):
        result = mercer("fit", data, "-o", "m", *flags, "--memory", f"{megabytes}M", status=None)
        assert result.returncode == 0 or "an exact fit needs about" in result.stderr
        statuses.add(result.returncode)
    assert statuses == {0, 1}
