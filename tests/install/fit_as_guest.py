"""What scripts/check-conda runs: many fits, beside another OpenMP and another BLAS at work."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info

import mercer

FITS = 200

pools = threadpool_info()
assert any("libomp" in pool["filepath"] for pool in pools), pools
assert any(pool.get("threading_layer") == "pthreads" for pool in pools), pools

random = np.random.default_rng(0)
X = random.normal(size=(3700, 57))
y = X[:, 0] + X[:, 1] + 0.3 * random.normal(size=len(X))
CASES = [
    (mercer.SVC(kernel="linear", C=0.01), 3700, y > 0),
    (mercer.SVC(), 1500, np.digitize(y, [-1, 1])),
    (mercer.SVR(), 1000, y),
    (mercer.KernelRidge(kernel="rbf"), 1200, y),
    (mercer.KernelRegressor(lam=0), 400, y),
    (mercer.KernelClassifier(loss="logistic"), 600, y > 0),
    (mercer.KernelRegressor(centers=200), 3700, y),
]


def fit(number):
    estimator, rows, target = CASES[number % len(CASES)]
    model = clone(estimator).fit(X[:rows], target[:rows])
    assert model.score(X[:rows], target[:rows]) > 0.6
    return getattr(model, "decision_function", model.predict)(X[-300:])


# One thread cannot take more processor time than passes, once the host's threads are asleep.
time.sleep(0.5)
wall, processor = time.perf_counter(), time.process_time()
mercer.KernelRegressor(solver="direct", threads=1).fit(X, y)
assert time.process_time() - processor < 1.2 * (time.perf_counter() - wall)

expected = [fit(number) for number in range(len(CASES))]


def check(number):
    np.testing.assert_array_equal(fit(number), expected[number % len(CASES)])


for number in range(FITS // 2):
    check(number)
    if number % 10 == 0:
        KMeans(3, n_init=1, max_iter=3).fit(X @ X[:57])
with ThreadPoolExecutor(4) as callers:
    list(callers.map(check, range(FITS // 2)))
