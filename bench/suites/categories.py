"""Whole processes on a table with a category for every two rows. Twice the rows should take twice
as long, not four times."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.report import marked, print_table, seconds
from bench.settings import BUILD, Settings
from bench.timing import best_time

ROWS = ["standard", "minmax"]  # the scalings, which each pass over the features in their own way

MERCER = BUILD / "bin/mercer"
SIZES = (50_000, 100_000)
# On a few centres the solver's time is small and linear, so reading and encoding are what count.
FLAGS = ["--keep", "code", "--kernel", "linear", "--centers", "8", "--lambda", "1e-9"]


def execute(*arguments: str | Path) -> None:
    subprocess.run([MERCER, *arguments, "--quiet"], check=True, stdout=subprocess.DEVNULL)


def time_commands(folder: Path, rows: int, scale: str) -> tuple[float, float, bool]:
    """The times to fit and to predict, and whether the predictions recover the target, 2x + 1."""
    data, model, output = (folder / name for name in ("data.csv", "model", "output.csv"))
    inputs = np.random.default_rng(0).normal(size=rows).round(4)
    lines = (f"c{i // 2},{x},{2 * x + 1:.4f}\n" for i, x in enumerate(inputs))
    data.write_text("code,x,y\n" + "".join(lines))
    fit = best_time(lambda: execute("fit", data, *FLAGS, "--scale", scale, "-o", model))
    predict = best_time(lambda: execute("predict", model, data, "-o", output))
    errors = np.loadtxt(output, skiprows=1) - (2 * inputs + 1)
    return fit, predict, bool(np.mean(errors**2) < 0.01)


def run(rows: list[str], _: Settings) -> bool:
    table, passed = [], True
    for scale in rows:
        with tempfile.TemporaryDirectory() as folder:
            small, large = (time_commands(Path(folder), size, scale) for size in SIZES)
        right = small[2] and large[2]
        passed &= right
        for step, command in enumerate(("fit", "predict")):
            table.append(
                {
                    "scale": scale,
                    "command": command,
                    f"{SIZES[0]:,} rows": seconds(small[step]),
                    f"{SIZES[1]:,} rows": marked(seconds(large[step]), right),
                    "ratio": f"{large[step] / small[step]:.1f}×" if right else "",
                }
            )
    print_table("A text column with half as many categories as rows", table)
    return passed
