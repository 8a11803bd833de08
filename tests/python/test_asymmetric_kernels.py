"""A precomputed matrix that is nearly symmetric is replaced by its mean with its transpose."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

import mercer

X = np.random.default_rng(0).normal(size=(150, 3))


def skewed(size, dtype=np.float32):
    skew = np.random.default_rng(1).uniform(0, size, (len(X), len(X)))
    return (rbf_kernel(X) + skew).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_ridge_solves_with_the_mean_and_leaves_the_matrix_alone(dtype, order):
    K = np.asarray(skewed(2e-4, dtype), order=order)
    model = mercer.KernelRidge(0.1, kernel="precomputed").fit(K, X[:, 0])
    mean = (K.astype(float) + K.T) / 2
    assert_allclose(model.dual_coef_, np.linalg.solve(mean + 0.1 * np.eye(150), X[:, 0]), atol=1e-8)
    assert_array_equal(K, skewed(2e-4, dtype))


@pytest.mark.filterwarnings("ignore:the precomputed kernel is indefinite")
def test_a_note_tells_of_it(capsys):
    K, model = skewed(2e-4), mercer.SVC(kernel="precomputed", verbose=True)
    coefficients = model.fit(K, X[:, 0] > 0).dual_coef_
    assert "asymmetric by up to 0.0002 " in capsys.readouterr().err
    assert_array_equal(model.fit((K.astype(float) + K.T) / 2, X[:, 0] > 0).dual_coef_, coefficients)
    assert "asymmetric" not in capsys.readouterr().err


def test_a_large_asymmetry_is_an_error_with_the_remedy():
    K = skewed(2e-4)
    K[140, 3] += 0.1
    with pytest.raises(ValueError, match=r"not symmetric: row 4, column 141.*\(K \+ K.T\) / 2"):
        mercer.SVC(kernel="precomputed").fit(K, X[:, 0] > 0)
