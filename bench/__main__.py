"""Time mercer beside its peers. The exit status is 1 if an answer of mercer's fails its check."""

import argparse
import os
import sys

from bench import chart
from bench.settings import CACHE, PEERS, Settings
from bench.suites import (
    accuracy,
    busy,
    categories,
    command,
    csv,
    everywhere,
    explain,
    fashion,
    forecast,
    grid,
    intervals,
    large,
    mpi,
    nu,
    one_row,
    probability,
    python,
    ridge,
    risk,
    small,
    spectrum,
    strengths,
    svm,
    tile,
    time_limit,
)

SUITES = {
    "svm": svm,
    "small": small,
    "everywhere": everywhere,
    "strengths": strengths,
    "csv": csv,
    "tile": tile,
    "fashion": fashion,
    "command": command,
    "categories": categories,
    "one-row": one_row,
    "nu": nu,
    "probability": probability,
    "grid": grid,
    "mpi": mpi,
    "ridge": ridge,
    "large": large,
    "risk": risk,
    "spectrum": spectrum,
    "python": python,
    "busy": busy,
    "time-limit": time_limit,
    "accuracy": accuracy,
    "intervals": intervals,
    "explain": explain,
    "forecast": forecast,
}


def main() -> int:
    rows = list(dict.fromkeys(row for suite in SUITES.values() for row in suite.ROWS))
    contenders = ["mercer", *PEERS]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument(
        "--contenders", nargs="+", choices=contenders, default=contenders, help="mercer always runs"
    )
    parser.add_argument("--no-gap", action="store_true", help="do not recompute KKT gaps")
    arguments = parser.parse_args()

    # Contenders inherit the environment, and each BLAS should choose its own kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    print(f"{len(os.sched_getaffinity(0))} cores; times in seconds, the best of each one's repeats")

    peers = tuple(peer for peer in PEERS if peer in arguments.contenders)
    settings = Settings(peers, check_gap=not arguments.no_gap)
    passed = True
    for name in arguments.suites:
        if chosen := [row for row in SUITES[name].ROWS if row in arguments.rows]:
            passed &= SUITES[name].run(chosen, settings)
    if chart.SPEEDS:
        chart.draw_speed(CACHE / "speed.svg")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
