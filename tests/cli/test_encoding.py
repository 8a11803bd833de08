"""Wide inputs become sparse features. The model must be that of the same features given densely."""

import numpy as np
import pytest

FLAGS = ["--kernel", "rbf(gamma=0.3)", "--tol", 1e-10]


def scaled(values, scale):
    if scale == "standard":
        return (values - values.mean(0)) / values.std(0)
    return (values - values.min(0)) / np.ptp(values, axis=0) if scale == "minmax" else values


@pytest.mark.parametrize("scale", ["none", "standard", "minmax"])
def test_a_column_of_many_categories(mercer, scale):
    random = np.random.default_rng(0)
    codes, numbers = np.arange(120) % 60, random.normal(size=(120, 3))
    names = [f"c{code:02}" for code in codes]
    x, z, y = numbers.T
    mercer.fit(mercer.table(x=x, code=names, z=z, y=y), "--keep", "code", "--scale", scale, *FLAGS)
    features = np.c_[scaled(numbers[:, :2], scale), np.eye(60)[codes]]
    mercer.fit(mercer.npy("dense.npy", np.c_[features, y]), *FLAGS, model="dense")

    # The first row's category is unseen. The second's is missing, and becomes the first of a tie.
    names[:2] = ["new", ""]
    features[:2, 2:] = 0
    features[1, 2] = 1
    expected = mercer.values(mercer.npy("new.npy", features), model="dense")
    found = mercer.values(mercer.table("new.csv", z=z, code=names, x=x))
    assert found == pytest.approx(expected, abs=1e-4)


def test_sparse_rows_in_which_a_few_features_are_shifted(mercer):
    random = np.random.default_rng(1)
    rows = np.eye(60)[np.arange(120) % 60] * random.uniform(1, 2, (120, 1))
    rows[:, [0, 30, 59]] *= -1
    rows[:, 7] = random.uniform(1, 2, 120)
    y = random.normal(size=120)
    pairs = [" ".join(f"{j + 1}:{row[j]}" for j in np.flatnonzero(row)) for row in rows]
    data = mercer.write("data", "".join(f"{a} {b}\n" for a, b in zip(y, pairs, strict=True)))
    mercer.fit(data, "--scale", "minmax", *FLAGS)
    mercer.fit(mercer.npy("dense.npy", np.c_[scaled(rows, "minmax"), y]), *FLAGS, model="dense")
    assert mercer.values(data) == pytest.approx(mercer.values("dense.npy", model="dense"), abs=1e-4)
