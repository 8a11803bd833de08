"""Fits that need far more than their time limit. Each must end soon after it, or name the step that
could not stop."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.report import marked, print_table, seconds
from bench.settings import BUILD, Settings

INPUTS = 19
OVERRUN_SHARE, OVERRUN_SECONDS = 0.2, 0.5

# The rows, the limit and the flags. The target is 0 or 1.
FITS = {
    "one-class": (60_000, 1.0, "--loss one-class"),
    "hinge": (200_000, 1.0, "--loss hinge"),
    "calibrated": (60_000, 1.0, "--loss hinge --probability"),
    "logistic": (60_000, 1.0, "--loss logistic"),
    "sigmoid": (2500, 0.3, "--loss squared --kernel sigmoid"),
    "interpolant": (5000, 0.3, "--loss squared --lambda 0"),
    "direct": (12_000, 0.3, "--loss squared --solver direct"),
    "descent": (12_000, 0.3, "--loss squared --solver gd"),
    "centres": (500_000, 1.0, "--loss squared --centers 3000"),
}
ROWS = list(FITS)


def measure(name: str, folder: Path) -> tuple[dict[str, str], bool]:
    rows, limit, flags = FITS[name]
    inputs = np.random.default_rng(0).normal(size=(rows, INPUTS + 1))
    inputs[:, -1] = inputs[:, 0] * inputs[:, 1] > inputs[:, -1]
    np.save(folder / "data.npy", inputs)
    arguments = f"fit data.npy {flags} --time-limit {limit} -o model".split()
    start = time.perf_counter()
    result = subprocess.run(
        [BUILD.resolve() / "bin/mercer", *arguments], cwd=folder, capture_output=True, text=True
    )
    taken = time.perf_counter() - start
    step = "".join(re.findall(r"since (.*) cannot stop", result.stderr))
    prompt = taken <= (1 + OVERRUN_SHARE) * limit + OVERRUN_SECONDS
    passed = result.returncode == 3 and (prompt or bool(step))
    row = {
        "fit": f"{name}, {rows:,} rows",
        "limit": seconds(limit),
        "process": marked(seconds(taken), passed),
        "ratio": f"{taken / limit:.2f}×",
        "step named": step,
    }
    return row, passed


def run(rows: list[str], _: Settings) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(name, Path(folder)) for name in rows]
    print_table("Whole processes under a time limit", [row for row, _ in results])
    return all(passed for _, passed in results)
