"""Reading a numeric CSV file, and the peak memory of a linear fit on it, through the command."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.report import marked, print_table, seconds
from bench.settings import Settings
from bench.suites.command import MERCER
from bench.timing import best_time


@dataclass(frozen=True)
class File:
    rows: int
    columns: int
    spelling: str
    loss: str


FILES = {
    "csv-squared": File(500_000, 50, "%.6f", "squared"),
    "csv-hinge": File(500_000, 50, "%.6f", "hinge"),
    "csv-17-digits": File(120_000, 100, "%.17g", "logistic"),
    "csv-narrow": File(2_000_000, 10, "%.6f", "squared"),
}
ROWS = list(FILES)
BLOCK_ROWS = 20_000


def write(file: File, path: Path) -> None:
    """The target is the first input plus noise of variance 1, or the sign of that."""
    random = np.random.default_rng(0)
    with path.open("w") as stream:
        print(*(f"x{j}" for j in range(file.columns)), "y", sep=",", file=stream)
        for _ in range(file.rows // BLOCK_ROWS):
            block = random.standard_normal((BLOCK_ROWS, file.columns + 1))
            block[:, -1] += block[:, 0]
            block[:, -1] = block[:, -1] if file.loss == "squared" else block[:, -1] > 0
            np.savetxt(stream, block, file.spelling, ",")


def measure(name: str, folder: Path) -> tuple[dict[str, str], bool]:
    import polars

    file, path = FILES[name], folder / "data.csv"
    write(file, path)
    flags = ["--kernel", "linear", "--loss", file.loss, "--json", "--quiet", "-o", f"{path}.model"]
    # Through GNU time, since a child of this process would inherit its peak.
    run = subprocess.run(
        ["time", "-f", "%M", MERCER, "fit", path, *flags], capture_output=True, check=True
    )
    report, peak = json.loads(run.stdout), 1024 * int(run.stderr.split()[-1])
    # The best mean loss on such rows.
    best = {"squared": 0.5, "hinge": 0.5734, "logistic": 0.5}[file.loss]
    passed = report["rows"] == file.rows and abs(report["objective"] - best) < 0.01
    megabytes, read = path.stat().st_size / 1e6, report["seconds"]["read"]
    return {
        "file": name,
        "cells": f"{file.rows:,} × {file.columns + 1}",
        "MB": f"{megabytes:.0f}",
        "read": marked(seconds(read), passed),
        "MB/s": f"{megabytes / read:.0f}",
        "polars": seconds(best_time(lambda: polars.read_csv(path))),
        "fit": seconds(report["seconds"]["fit"]),
        "peak over the array": f"{peak / (8 * file.rows * (file.columns + 1)):.2f}×",
    }, passed


def run(rows: list[str], _: Settings) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(name, Path(folder)) for name in rows]
    print_table("A numeric CSV file", [row for row, _ in results])
    return all(passed for _, passed in results)
