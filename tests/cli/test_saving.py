"""A save that fails, or is killed, leaves the earlier model whole."""

import resource
import signal
import subprocess

import numpy as np
import pytest


@pytest.fixture
def refit(mercer):
    """A command that replaces a small model with one of 16 MB, and that model's bytes."""
    mercer.fit(mercer.table(x=[0, 1], y=[0.5, 2]))
    data = mercer.npy("wide.npy", np.random.default_rng(0).normal(size=(20, 100_000)))
    return [mercer.binary, "fit", data, "-o", "model"], (mercer.folder / "model").read_bytes()


@pytest.mark.parametrize("room", [0, 100, 10**6])
def test_a_full_disk(mercer, refit, room):
    command, earlier = refit
    files = mercer.files()
    result = subprocess.run(
        command,
        cwd=mercer.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert result.returncode == 1 and b"cannot write model" in result.stderr
    assert (mercer.folder / "model").read_bytes() == earlier
    assert mercer.files() == files


def test_a_kill(mercer, refit):
    """The kill races the rename, so it is tried until it finds the draft."""
    command, earlier = refit
    for _ in range(20):
        with subprocess.Popen(command, cwd=mercer.folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(mercer.folder.glob("*.part")):
                pass
            process.send_signal(signal.SIGKILL)
        if any(mercer.folder.glob("*.part")):
            assert (mercer.folder / "model").read_bytes() == earlier
            return
        assert mercer.json("inspect", "model")["rows"] == 20
        mercer.write("model", earlier)
    pytest.fail("no kill came during a save")


def test_the_longest_name(mercer):
    data = mercer.table(x=[0, 1], y=[0.5, 2])
    mercer.fit(data, model="m" * 255)
    assert mercer.files() == [data, "m" * 255]


@pytest.mark.parametrize("command", [["fit"], ["predict", "model"]])
def test_standard_input_is_not_overwritten(mercer, command):
    data = mercer.folder / mercer.table(x=[0, 1], y=[0.5, 2])
    mercer.fit(data)
    rows = data.read_bytes()
    with data.open() as stdin:
        line = [mercer.binary, *command, "-", "-o", data]
        result = subprocess.run(line, cwd=mercer.folder, stdin=stdin, capture_output=True)
    assert result.returncode == 2 and b"overwrite" in result.stderr
    assert data.read_bytes() == rows
