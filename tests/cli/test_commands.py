"""Flags, output formats, exit statuses and output files."""

import os
import pty
import re
import resource
import select
import signal
import subprocess

import numpy as np
import pytest

X = [0, 1, 2, 3, 6, 7, 8, 9]


@pytest.fixture
def binary(mercer):
    data = mercer.table(x=X, y=["no"] * 4 + ["yes"] * 4)
    mercer.fit(data)
    return data


@pytest.fixture
def slow(mercer):
    """The arguments of a fit that takes many seconds."""
    random = np.random.default_rng(0)
    rows = np.c_[random.normal(size=(40000, 10)), random.integers(2, size=40000)]
    return ["fit", mercer.npy("noise.npy", rows), "-C", "1e4", "--threads", "1", "-o", "model"]


@pytest.mark.parametrize("command", ["fit", "predict", "inspect", "gram"])
def test_help_and_version(mercer, command):
    assert f"  {command} " in mercer("--help").stdout
    assert mercer(command, "--help").stdout.startswith(f"Usage: mercer {command} ")
    assert re.fullmatch(r"mercer \d+\.\d+\.\d+\n", mercer(command, "--version").stdout)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Usage"),
        ("fitt", "fitt"),
        ("fit", "missing"),
        ("fit data.csv", "-o"),
        ("fit data.csv more.csv -o m", "more.csv"),
        ("fit data.csv -o m --gamma 1", "--gamma"),
        ("fit data.csv -o m -C", "-C"),
        ("fit data.csv -o m -C ten", "ten"),
        ("fit data.csv -o m -C nan", "nan"),
        ("fit data.csv -o m -C -1", "C"),
        ("fit data.csv -o m -C 1 -C 2", "twice"),
        ("fit data.csv -o m -C 1 --lambda 1", "not both"),
        ("fit data.csv -o m --kernel rbf --kernel linear", "twice"),
        ("fit data.csv -o m --kernel rfb", "rfb"),
        ("fit data.csv -o m --loss hing", "hing"),
        ("fit data.csv -o m --scale unit", "minmax"),
        ("fit data.csv -o m --threads 0", "--threads"),
        ("fit data.csv -o m --memory lots", "--memory"),
        ("fit data.csv -o m --class-weight yes", "LABEL=w"),
        ("fit data.csv -o m --target y --weights y", "both"),
        ("fit data.csv -o m --loss one-class --target y", "--ignore"),
        ("fit data.csv -o m --labels data.csv", "--labels"),
        ("fit data.csv -o data.csv", "overwrite"),
        ("predict model data.csv -o model", "overwrite"),
        ("predict model data.csv --scores --json", "-o"),
    ],
)
def test_usage_errors(mercer, binary, line, cause):
    assert cause in mercer.error(*line.split(), status=2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv -o m", "absent.csv"),
        ("fit . -o m", "directory"),
        ("fit - -o m", "standard input is empty"),
        ("fit data.csv -o m --target z", "it has x, y"),
        ("fit absent.csv -o nowhere/m", "cannot write nowhere/m"),
        ("fit absent.csv -o .", "cannot write ."),
        ("predict model absent.csv -o nowhere/p", "cannot write nowhere/p"),
        ("predict data.csv data.csv -o p", "data.csv"),
        ("inspect absent", "absent"),
    ],
)
def test_failures_name_the_cause(mercer, binary, line, cause):
    assert cause in mercer.error(*line.split())


@pytest.mark.parametrize("flag", [["-o", "a!#:+.st"], ["-oa!#:+.st"], ["--output=a!#:+.st"]])
def test_values_are_taken_as_typed(mercer, flag):
    data = mercer.table("!data!.csv", **{"!#:+": X, "x": [1, 0] * 4})
    command = [mercer.binary, "fit", *flag, "--target", "!#:+", data]
    subprocess.run(command, cwd=mercer.folder, capture_output=True, check=True, timeout=20)
    assert mercer.json("inspect", "a!#:+.st")["targets"] == ["!#:+"]


def test_fit_and_inspect_give_one_summary(mercer, binary):
    fitted = mercer.fit(binary, "-C", 4, "--kernel", "linear")
    assert set(fitted.pop("seconds")) == {"read", "fit"}
    assert fitted.pop("path") == "smo on rows, polished, primal newton"
    assert fitted == mercer.json("inspect", "model")
    expected = {"task": "classify", "rows": 8, "features": 1, "kernel": "linear", "loss": "hinge"}
    expected |= {"C": 4, "lambda": 1 / 32, "converged": True, "scale": "standard", "rank": None}
    assert {key: fitted[key] for key in expected} == expected
    assert re.search(r"classes +no, yes\n", mercer("inspect", "model").stdout)


def test_interpolation_summary(mercer):
    summary = mercer.fit(mercer.table(x=[0, 1], y=[1.5, 2]), "--lambda", 0)
    assert (summary["C"], summary["lambda"], summary["interpolates"]) == (None, 0, True)


def test_predictions_and_accuracy_go_to_different_streams(mercer, binary):
    expected = "prediction\n" + "no\n" * 4 + "yes\n" * 4
    piped = mercer("predict", "model", binary)
    assert piped.stdout == expected
    assert "100.00%" in piped.stderr
    assert mercer("predict", "model", binary, "--quiet").stderr == ""
    assert "100.00%" in mercer("predict", "model", binary, "-o", "out.csv").stdout
    assert (mercer.folder / "out.csv").read_text() == expected


def test_predict_json(mercer, binary):
    result = mercer.json("predict", "model", mercer.table(x=[0, 9], y=["no", "no"]), "-o", "p")
    assert (result["rows"], result["accuracy"], result["mse"]) == (2, 0.5, None)
    assert set(result["seconds"]) == {"read", "predict"}
    assert (mercer.folder / "p").read_text() == "prediction\nno\nyes\n"
    assert mercer.json("predict", "model", mercer.table(x=[1]))["accuracy"] is None


def test_labels_are_quoted_in_cells_and_headings(mercer):
    labels = ['a "b"', "c,d", "é\nf"]
    data = mercer.table(x=[0, 1, 5, 6, 10, 11], y=np.repeat(labels, 2))
    mercer.fit(data, "-C", 100)
    output = mercer.csv("predict", "model", data, "--scores")
    assert list(output) == ["prediction"] + [f"score_{label}" for label in labels]
    assert output["prediction"] == list(np.repeat(labels, 2))
    assert "3 classes" in mercer.error("inspect", "model", "--coefficients")


def test_text_that_looks_like_a_formula_stays_text_and_reads_back(mercer):
    labels = ["+1", "-", "=1+1", "@SUM(A1)", "`x`"]
    data = mercer.table(**{"=x": np.arange(10) // 2, "y": np.repeat(labels, 2)})
    mercer.fit(data, "-C", 100)
    assert mercer.json("inspect", "model")["classes"] == labels
    written = mercer.predict(data)
    assert written[::2] == ["+1", "-", "'=1+1", "'@SUM(A1)", "`x`"]
    again = mercer.table("again.csv", **{"'=x": np.arange(10) // 2, "y": written})
    assert mercer.json("predict", "model", again)["accuracy"] == 1

    flags = ("--kernel", "linear", "--features", "--names", "--ignore", "y")
    assert list(mercer.csv("gram", data, *flags)) == ["'=x"]


def test_coefficients_of_several_targets_rebuild_the_predictions(mercer):
    data = mercer.table(x=[0, 1, 2, 4], u=[0.5, "", 1, 3], v=[2, 1, 0.5, 1])
    kernel = ["--kernel", "rbf(gamma=0.5)", "--target", "u,v"]
    summary = mercer.fit(data, *kernel, "--scale", "none")
    listed = mercer.csv("inspect", "model", "--coefficients")
    assert listed["row"] == ["1", "3", "4"]
    gram = mercer.matrix("gram", data, *kernel)[:, [0, 2, 3]]
    for name, intercept in zip("uv", summary["intercept"], strict=True):
        rebuilt = gram @ np.array(listed[f"coefficient_{name}"], dtype=float) + intercept
        assert mercer.values(data, column=f"prediction_{name}") == pytest.approx(rebuilt, abs=1e-5)


def test_gram_has_a_row_for_each_row_of_the_other_file(mercer):
    data = mercer.table(a=[1, 2], b=[3, 4], y=["p", "q"])
    other = mercer.table("other.csv", b=[1, 0, 2], a=[0, 1, 2])
    arguments = ["gram", data, other, "--kernel", "linear", "--target", "y"]
    assert mercer.matrix(*arguments).tolist() == [[3, 4], [1, 2], [8, 12]]
    assert mercer.json(*arguments)["values"] == [[3, 4], [1, 2], [8, 12]]


def test_time_limit_writes_a_marked_model(mercer, slow):
    mercer(*slow, "--time-limit", 0.01, status=3)
    assert mercer.json("inspect", "model")["converged"] is False


def test_progress_on_a_terminal_and_interrupt(mercer, slow):
    mercer.write("model", "earlier")
    screen, terminal = pty.openpty()
    with subprocess.Popen([mercer.binary, *slow], cwd=mercer.folder, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown and select.select([screen], [], [], 60)[0]:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"\r[" in shown
    assert process.returncode == 130
    assert mercer.files() == ["model", "noise.npy"]
    assert (mercer.folder / "model").read_text() == "earlier"


def test_a_full_standard_output_is_a_failure(mercer, binary):
    with open("/dev/full", "w") as full:
        command = [mercer.binary, "inspect", "model"]
        result = subprocess.run(command, cwd=mercer.folder, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"cannot write standard output" in result.stderr


def test_a_failed_write_keeps_the_earlier_file(mercer, binary):
    mercer.write("out.csv", "earlier")
    result = subprocess.run(
        [mercer.binary, "predict", "model", binary, "-o", "out.csv"],
        cwd=mercer.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16)),
    )
    assert result.returncode == 1
    assert mercer.files() == ["data.csv", "model", "out.csv"]
    assert (mercer.folder / "out.csv").read_text() == "earlier"


def test_output_follows_a_link_and_keeps_permissions(mercer, binary):
    target = mercer.folder / mercer.write("private.csv", "earlier")
    target.chmod(0o600)
    (mercer.folder / "link.csv").symlink_to(target)
    mercer("predict", "model", binary, "-o", "link.csv")
    assert target.read_text().startswith("prediction\n")
    assert target.stat().st_mode & 0o777 == 0o600
