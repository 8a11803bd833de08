"""The command behaves the same whatever its environment and its folder hold."""

import re
import subprocess

import numpy as np
import pytest


@pytest.mark.parametrize(
    "setting", ["OMP_THREAD_LIMIT=1", "OMP_MAX_ACTIVE_LEVELS=0", "OMP_DYNAMIC=true"]
)
def test_openmp_settings_cannot_hang_a_fit(mercer, monkeypatch, setting):
    data = mercer.npy("rows.npy", np.random.default_rng(0).normal(size=(1500, 3)))
    flags = ["--loss", "squared", "--solver", "direct", "--threads", "3"]
    mercer.fit(data, *flags, model="usual")
    monkeypatch.setenv(*setting.split("="))
    command = [mercer.binary, "fit", data, *flags, "-o", "model"]
    result = subprocess.run(command, cwd=mercer.folder, capture_output=True, timeout=30)
    assert (result.returncode, result.stderr) == (0, b"")
    assert (mercer.folder / "model").read_bytes() == (mercer.folder / "usual").read_bytes()


def test_libraries_are_not_sought_in_the_current_folder(mercer):
    mercer.write("libz.so.1", "not a library")
    assert "mercer" in mercer("--version").stdout
    build = mercer.binary.parents[1]
    libraries = set(build.rglob("libmercer.so")) - set((build / "bench").rglob("libmercer.so"))
    built = [*mercer.binary.parent.iterdir(), *libraries]  # bench has the first release's
    for program in built:
        tags = subprocess.check_output(["readelf", "--dynamic", program], text=True)
        for path in re.findall(r"PATH\).*\[(.*)\]", tags):
            assert all(folder.startswith("/") for folder in path.split(":")), program
