"""Signals, forks, threads and progress."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mercer
from mercer._context import Context, Listener


@pytest.fixture(autouse=True)
def heed_ctrl_c():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def noise(rows):
    generator = np.random.default_rng(0)
    return generator.random((rows, 8)), generator.integers(0, 2, rows)


def wait_for_workers():
    for thread in threading.enumerate():
        if thread.name == "mercer":
            thread.join()


def test_ctrl_c_cancels_a_fit_and_keeps_the_earlier_model(monkeypatch):
    X, y = noise(50_000)
    model = mercer.KernelClassifier(C=1e6, time_limit=60).fit(X[:20], y[:20])
    before, progress, answers = model.decision_function(X[:20]), Listener.progress, []

    def interrupt(listener, stage, fraction):
        if stage == "fitting" and not answers:
            os.kill(os.getpid(), signal.SIGINT)
        if stage == "fitting":
            answers.append(progress(listener, stage, fraction))
        return progress(listener, stage, fraction)

    monkeypatch.setattr(Listener, "progress", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    wait_for_workers()
    assert answers[-1] is False
    np.testing.assert_array_equal(model.decision_function(X[:20]), before)


@pytest.mark.parametrize("callback", ["progress", "note"])
def test_ctrl_c_cancels_a_small_fit_that_runs_on_the_calling_thread(monkeypatch, callback):
    X, y = noise(3000)
    X[:2] = 0  # so that a note tells of the centre that is dropped
    model, threads = mercer.KernelRegressor(centers=X[:50]), []

    def interrupt(*_):
        threads.append(threading.current_thread())
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Listener, callback, interrupt)
        model.fit(X, y)
    assert threads == [threading.current_thread()]
    assert not hasattr(model, "summary_")
    assert model.fit(X, y).summary_["converged"]


def test_ctrl_c_does_not_wait_for_work_that_cannot_be_cancelled():
    interrupted, finished = threading.Event(), []

    def work():
        os.kill(os.getpid(), signal.SIGINT)
        finished.append(interrupted.wait(60))

    with pytest.raises(KeyboardInterrupt):
        Context().run(work)
    assert not finished
    interrupted.set()
    wait_for_workers()


def test_a_child_forked_during_a_fit_can_fit(interpreter):
    interpreter("""
        import os, signal, threading, time
        X = np.random.default_rng(0).random((400, 8))
        def fit():
            ridge = mercer.KernelRegressor(solver="direct", threads=2).fit(X, X[:, 0])
            return ridge.predict(X), mercer.SVR().fit(X, X[:, 0]).predict(X)
        def keep_fitting():
            while not done.is_set():
                fit()
        expected, done = fit(), threading.Event()
        threading.Thread(target=keep_fitting).start()
        try:
            for _ in range(12):
                time.sleep(0.003)
                if (child := os.fork()) == 0:
                    signal.alarm(30)
                    os._exit(0 if np.array_equal(fit(), expected) else 1)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            done.set()
    """)


# Workers never end, so a new process counts them.
FIT_AND_LIST_WORKERS = """
import os, pathlib
def workers(**options):
    X = np.random.default_rng(0).random((1000, 8))
    mercer.KernelRegressor(solver="direct", **options).fit(X, X[:, 0])
    threads = pathlib.Path("/proc/self/task").iterdir()
    return [int(each.name) for each in threads if name_of(each) == "mercer-worker"]
def name_of(thread):
    try:
        return (thread / "comm").read_text().strip()
    except OSError:  # it has ended
        return None
"""


def test_each_way_to_set_the_number_of_threads(interpreter, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")
    interpreter(
        FIT_AND_LIST_WORKERS
        + """
from threadpoolctl import threadpool_limits
assert len(workers()) == 0
with threadpool_limits(2, "openmp"):
    assert len(workers(threads=1)) == 0
    assert len(workers()) == 1
assert len(workers(threads=3)) == 2
"""
    )


def default_threads():
    import mercer  # noqa: F401 - a worker of joblib has yet to load it

    return next(each["num_threads"] for each in threadpool_info() if each["prefix"] == "libmercer")


def test_joblib_limits_the_threads_of_its_workers():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(default_threads)()]) == [1]


def test_a_limit_ends_with_its_block():
    before = default_threads()
    with threadpool_limits(before + 1):
        assert default_threads() == before + 1
    assert default_threads() == before


def test_workers_escape_the_binding_of_another_library(interpreter, monkeypatch):
    """As it loads, scikit-learn's OpenMP binds the main thread to one processor."""
    if default_threads() < 2:
        pytest.skip("too few processors")
    monkeypatch.setenv("OMP_PROC_BIND", "true")
    interpreter(
        FIT_AND_LIST_WORKERS
        + f"""
assert len(os.sched_getaffinity(0)) == 1
found = workers()
assert found and all(os.sched_getaffinity(each) == {os.sched_getaffinity(0)} for each in found)
"""
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_python_runs_during_a_fit():
    """Callbacks come twenty times a second, so they alone would let few of these turns through."""
    model, turns = mercer.KernelClassifier(C=1e6, time_limit=0.5, threads=1), 0
    with ThreadPoolExecutor() as pool:
        fit = pool.submit(model.fit, *noise(20_000))
        while not fit.done():
            turns += 1
            time.sleep(1e-4)
    assert not fit.result().summary_["converged"]
    assert turns > 40


def test_threads_share_a_model():
    X, y = noise(500)
    model = mercer.SVC().fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(model.decision_function, np.split(X, 20)))
    np.testing.assert_array_equal(np.concatenate(parts), model.decision_function(X))


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_shows_only_if_verbose(capsys, verbose):
    mercer.SVC(verbose=verbose).fit(*noise(50))
    assert ("mercer: fitting" in capsys.readouterr().err) == verbose
