"""Specs with on, scale and matrix, from Python."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import mercer

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 30)) * (RANDOM.random((60, 30)) < 0.2)
Y = X[:, 0] - 2 * X[:, 2] + 0.1 * RANDOM.normal(size=60)


@pytest.mark.parametrize("layout", [np.asarray, np.float32, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    "view", [f"scale={[2, 0, 0.5] * 10}", "on=[3, 1], matrix=[[1, 2], [0, 3], [1, 1]]"]
)
def test_coef_is_on_the_inputs(layout, view):
    x = layout(X)
    model = mercer.KernelRegressor(f"linear({view})").fit(x, Y)
    assert model.coef_.shape == (1, 30)
    assert x @ model.coef_[0] + model.intercept_ == pytest.approx(model.predict(x), abs=1e-9)


def test_a_frame_s_columns_go_by_name():
    frame = pd.DataFrame({"net pay": X[:, 0], "kind": np.where(Y > 0, "a", "b"), "z": X[:, 2]})
    model = mercer.KernelRegressor("rq(on=[z, 'net pay'], scale=[2, 1])", scale="none")
    plain = mercer.KernelRegressor("rq").fit(X[:, [2, 0]] * [2, 1], Y)
    restored = pickle.loads(pickle.dumps(model.fit(frame, Y)))
    expected = plain.predict(X[:, [2, 0]] * [2, 1])
    assert restored.predict(frame) == pytest.approx(expected, abs=1e-9)
    with pytest.raises(ValueError, match="names 'pay', which is not an input column"):
        mercer.KernelRegressor("rbf(on=[pay])").fit(frame, Y)
