"""Default threads against one thread, while four other processes compete for each core."""

import contextlib
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import mercer
from bench.report import marked, print_table, seconds
from bench.settings import BUILD, Settings

RIVALS_A_CORE = 4
MOST_SLOWDOWN = 1.5
# One time depends on luck with the scheduler, so this is a mean of turns, and not the best of them.
FEWEST_TURNS, SECONDS_A_ROW = 5, 8.0

INPUTS = np.random.default_rng(0).normal(size=(6000, 10))
TARGET = np.sin(INPUTS[:, 0]) + INPUTS[:, 1] * INPUTS[:, 2]
KERNEL = (INPUTS[:300] @ INPUTS[:300].T / 10 + 1) ** 2

COMMANDS = {
    "fit-sigmoid": "fit 300.npy --loss squared --kernel sigmoid -o out",
    "fit-interpolant": "fit 1000.npy --lambda 0 -o out",
    "fit-svr": "fit 6000.npy --loss epsilon -o out",
    "fit-centres": "fit 6000.npy --centers 500 -o out",
    "predict": "predict model 6000.npy -o out",
    "risk": "risk 1000.npy --kernel rbf --noise 1 --truth x1 --test-dist normal(0,1)",
    "compare": "compare 300.npy",
}
ESTIMATORS: dict[str, Callable[[], Any]] = {
    "ridge-sigmoid": lambda: mercer.KernelRidge(kernel="sigmoid").fit(INPUTS[:300], TARGET[:300]),
    "ridge-rbf": lambda: mercer.KernelRidge(kernel="rbf").fit(INPUTS[:2000], TARGET[:2000]),
    "svc-precomputed": lambda: mercer.SVC(kernel="precomputed").fit(KERNEL, TARGET[:300] > 0),
    "svc-rbf": lambda: mercer.SVC().fit(INPUTS[:1000], TARGET[:1000] > 0).predict(INPUTS[:1000]),
    "logistic": lambda: mercer.KernelClassifier(loss="logistic").fit(
        INPUTS[:1000], TARGET[:1000] > 0
    ),
}
ROWS = [*COMMANDS, *ESTIMATORS]


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    count = RIVALS_A_CORE * len(os.sched_getaffinity(0))
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def execute(folder: str, line: str) -> None:
    command = [str(BUILD.resolve() / "bin/mercer"), *line.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def time_once(name: str, folder: str, threads: int | None) -> float:
    with threadpool_limits(threads):
        start = time.perf_counter()
        if name in COMMANDS:
            execute(folder, COMMANDS[name] + (f" --threads {threads}" if threads else ""))
        else:
            ESTIMATORS[name]()
        return time.perf_counter() - start


def compare(name: str, folder: str) -> tuple[dict[str, str], bool]:
    turns: list[tuple[float, float]] = []
    end = time.perf_counter() + SECONDS_A_ROW
    while len(turns) <= FEWEST_TURNS or time.perf_counter() < end:
        turns.append((time_once(name, folder, 1), time_once(name, folder, None)))
    one, default = np.mean(turns[1:], axis=0)  # the first turn also loads code
    passed = bool(default <= MOST_SLOWDOWN * one)
    row = {
        "job": name,
        "one thread": seconds(one),
        "default": seconds(default),
        "slowdown": marked(f"{default / one:.2f}×", passed),
    }
    return row, passed


def run(rows: list[str], _: Settings) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for count in (300, 1000, 6000):
            np.save(Path(folder, f"{count}.npy"), np.column_stack([INPUTS, TARGET])[:count])
        execute(folder, "fit 6000.npy --loss epsilon -o model")
        with busy_machine(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the kernel matrix is indefinite")
            results = [compare(name, folder) for name in rows]
    print_table("Mean times on a busy machine", [row for row, _ in results])
    return all(passed for _, passed in results)
