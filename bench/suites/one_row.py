"""Predicting one row a call through the C API and through exported C, against LIBSVM's C library
on the same model."""

import ctypes
import importlib
import subprocess
import tempfile
from ctypes import byref, c_long, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from scipy import sparse

from bench import datasets, library
from bench.datasets import Array, Matrix, convert
from bench.library import address
from bench.report import marked, print_ratios, print_table, seconds
from bench.settings import BUILD, ROOT, Settings
from bench.svm_contenders import Mercer
from bench.svm_problems import PROBLEMS, TOLERANCE, Problem
from bench.timing import best_time

ROWS = list(PROBLEMS)

CALLS = 200


def compile_loops(folder: Path) -> ctypes.CDLL:
    path, libraries = folder / "one_row.so", BUILD / "lib"
    flags = ["-O2", "-shared", "-fPIC", f"-I{ROOT / 'include'}", "-o", str(path)]
    links = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmercer"]
    subprocess.run(["cc", *flags, ROOT / "bench/one_row.c", *links], check=True)
    loops = ctypes.CDLL(str(path))
    loops.take_allocations.restype = c_long
    return loops


def time_mercer(loops: ctypes.CDLL, model: library.Model, rows: Matrix) -> tuple[float, Array, int]:
    """The time of all the calls, their results, and the allocations of a last round of them."""
    context, values = c_void_p(), np.empty(CALLS)
    if loops.open_context(byref(context)):
        raise MemoryError("mercer_context_create failed")
    first = rows[:1].copy()
    if sparse.issparse(rows):
        first.data, first.indices = rows.data, rows.indices
        window, source, step = first.indptr, rows.indptr, rows.indptr.itemsize
    else:
        window, source, step = first, rows, first.nbytes
    handle = library.wrap(first)
    sliding = address(window), c_size_t(window.nbytes), address(source), c_size_t(step)

    def predict() -> None:
        arguments = context, model.handle, handle, *sliding, c_long(CALLS), address(values)
        if loops.predict_with_mercer(*arguments):
            raise RuntimeError(library.library().mercer_context_error(context).decode())

    time = best_time(predict)
    loops.take_allocations()
    predict()
    allocations = loops.take_allocations()
    library.library().mercer_data_destroy(handle)
    library.library().mercer_context_destroy(context)
    return time, values, allocations


def time_export(loops: ctypes.CDLL, saved: Path, rows: Matrix) -> tuple[float, Array]:
    """It is compiled for any processor of its kind, as LIBSVM's package is."""
    source, built = saved.with_suffix(".c"), saved.with_suffix(".so")
    subprocess.run([BUILD / "bin/mercer", "export", saved, "-o", source, "--name", "m"], check=True)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", built, "-lm"], check=True)
    values, cells = np.empty(CALLS), convert(rows, dense=True)
    layout = address(cells), c_long(cells.shape[1]), c_long(CALLS), address(values)
    predict = ctypes.CDLL(str(built)).m_predict
    return best_time(lambda: loops.predict_with_export(predict, *layout)), values


def time_libsvm(loops: ctypes.CDLL, saved: Path, rows: Matrix) -> tuple[float, Array]:
    svm = importlib.import_module("libsvm.svm")
    converted = saved.with_suffix(".libsvm")
    subprocess.run([BUILD / "bin/mercer", "convert", saved, converted], check=True)
    loaded = svm.libsvm.svm_load_model(bytes(converted))
    values = np.empty(CALLS)
    problem = svm.svm_problem(np.zeros(CALLS), convert(rows, dense=False))
    arguments = svm.libsvm.svm_predict, loaded, problem.x, c_long(CALLS), address(values)
    time = best_time(lambda: loops.predict_with_libsvm(*arguments))
    svm.libsvm.svm_free_and_destroy_model(byref(loaded))
    return time, values


def compare(
    problem: Problem,
    loops: ctypes.CDLL,
    folder: Path,
    settings: Settings,
    ratios: dict[str, list[float]],
) -> tuple[dict[str, str], bool]:
    fitted = Mercer(problem)
    fitted.fit()
    assert fitted.model
    rows, saved = fitted.data.test[:CALLS], folder / f"{problem.name}.safetensors"
    library.call("model_save", fitted.model.handle, bytes(saved))
    times = {}
    times["mercer"], values, allocations = time_mercer(loops, fitted.model, rows)
    times["exported"], exported = time_export(loops, saved, rows)
    passed = np.array_equal(values, fitted.model.predict(rows))
    passed &= np.allclose(exported, values, rtol=0, atol=TOLERANCE)
    row = {"set": problem.name, "support": str(fitted.model.summary.support)}
    peer = None
    if "libsvm" in settings.peers:
        peer, expected = time_libsvm(loops, saved, rows)
        answers = fitted.classes[values.astype(int)] if problem.classifies else values
        passed &= np.allclose(answers, expected, rtol=0, atol=2 * TOLERANCE)
        row["LIBSVM"] = seconds(1e6 * peer / CALLS)
    fitted.model.close()
    for name, time in times.items():
        row[name] = marked(seconds(1e6 * time / CALLS), passed)
        if peer and passed:
            ratios[name].append(peer / time)
            row[f"{name} ratio"] = f"{peer / time:.1f}×"
    return row | {"allocations": str(allocations)}, passed


def run(rows: list[str], settings: Settings) -> bool:
    ratios: dict[str, list[float]] = {"mercer": [], "exported": []}
    with tempfile.TemporaryDirectory() as name:
        loops = compile_loops(Path(name))
        results = [
            compare(PROBLEMS[row], loops, Path(name), settings, ratios)
            for row in filter(datasets.available, rows)
        ]
    title = f"One row a call: microseconds for each, and mercer's allocations in {CALLS} calls"
    print_table(title, [row for row, _ in results])
    print_ratios("one row", ratios["mercer"])
    print_ratios("one row, exported", ratios["exported"])
    return all(passed for _, passed in results)
