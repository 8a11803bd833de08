"""Runs one contender in a process of its own, and stops it once it has lost."""

import math
import multiprocessing
import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from bench.datasets import Array

Answer = TypeVar("Answer", covariant=True)

REPEAT_SECONDS = 1.5  # a call is repeated until it has used this long
MOST_REPEATS = 30
COLD_START_SECONDS = 0.3  # added to a limit, since a first call also loads code and starts threads


class Contender(Protocol[Answer]):
    """Its constructor loads the data and is not timed."""

    def fit(self) -> None: ...
    def predict(self) -> Array: ...
    def answer(self) -> Answer: ...


@dataclass(frozen=True)
class Limits:
    """The times to beat. A fit may take `patience` times as long, in case its prediction wins."""

    fit: float = math.inf
    predict: float = math.inf
    patience: float = 1
    total: float = REPEAT_SECONDS  # 0 times the first calls alone


@dataclass(frozen=True)
class Result(Generic[Answer]):
    fit: float
    predict: float
    peak_megabytes: float
    predictions: Array
    answer: Answer


def best_time(
    call: Callable[[], object], limit: float = math.inf, total: float = REPEAT_SECONDS
) -> float:
    """The least time of a few calls. If the first passes `limit`, SIGALRM ends the process."""
    times: list[float] = []
    if math.isfinite(limit):
        signal.setitimer(signal.ITIMER_REAL, limit + COLD_START_SECONDS)
    while not times or (len(times) < MOST_REPEATS and sum(times) < total):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    return min(times)


def peak_megabytes() -> float:
    # getrusage would give the parent's peak where that is higher.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def work(make: Callable[[], Contender[Answer]], limits: Limits, parent: Connection) -> None:
    contender = make()
    fit = best_time(contender.fit, limits.fit * limits.patience, limits.total)
    outputs: list[Array] = []
    # The fastest fit counts only with its predictions, however long they take.
    predict = best_time(
        lambda: outputs.append(contender.predict()),
        math.inf if fit < limits.fit else limits.predict,
        limits.total,
    )
    parent.send(Result(fit, predict, peak_megabytes(), outputs[-1], contender.answer()))


def measure(make: Callable[[], Contender[Answer]], limits: Limits) -> Result[Answer] | None:
    """None if the contender passed its limits. Raises ChildProcessError if it failed."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(make, limits, sender), daemon=True)
    process.start()
    sender.close()
    result: Result[Answer] | None = None
    try:
        result = receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode != -signal.SIGALRM:
            raise ChildProcessError(f"failed with status {process.exitcode}") from None
    process.join()
    return result
