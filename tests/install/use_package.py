"""What scripts/check-wheel runs in its new environment. The argument is what it installed."""

import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

import mercer

prefix = Path(sys.prefix).resolve()
assert Path(mercer.__file__).resolve().is_relative_to(prefix)
assert Path(mercer.__file__).with_name("py.typed").exists()
assert version("mercer") == mercer.__version__


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


x = np.linspace(0, 6, 40)
np.save("sine.npy", np.column_stack([x, np.sin(x)]))
rows = x.reshape(-1, 1)

assert mercer.SVC(C=100).fit(rows, x > 3).score(rows, x > 3) == 1
mercer.KernelRidge(1e-6, kernel="rbf").fit(rows, np.sin(x)).save("python.safetensors")
command = prefix / "bin/mercer"
report = run(command, "predict", "python.safetensors", "sine.npy", "--json", "-o", "out.csv")
assert json.loads(report)["mse"] < 1e-6
run(command, "fit", "sine.npy", "-C", "1e6", "-o", "command.safetensors")
assert np.allclose(mercer.load("command.safetensors").predict(rows), np.sin(x), atol=1e-2)

if "manylinux" in sys.argv[1]:
    # A repaired wheel takes only the C and C++ run times and zlib from the system.
    programs = [*prefix.rglob("libmercer.so"), *prefix.rglob("mercer.scripts/mercer")]
    assert len(programs) == 2
    for program in programs:
        needed = [Path(path).resolve() for path in re.findall(r"=> (\S+)", run("ldd", program))]
        assert any("jansson" in path.name for path in needed)
        outside = {path.name.split(".")[0] for path in needed if not path.is_relative_to(prefix)}
        assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}, outside
