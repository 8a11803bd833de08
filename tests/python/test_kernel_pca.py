"""KernelPCA against scikit-learn's, and `spectrum` against the command."""

import inspect
import json
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import decomposition
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import estimator_checks

import mercer

RANDOM = np.random.default_rng(0)
X, NEW = (RANDOM.normal(size=(rows, 5)) * [3, 2, 1.5, 1, 0.5] + 1 for rows in (600, 40))
KINDS = mercer.KernelPCA, decomposition.KernelPCA


def assert_alike(ours, theirs, error=1e-4):
    """Up to the sign of each column."""
    assert ours.shape == theirs.shape and ours.dtype == theirs.dtype
    signs = np.sign((ours * theirs).sum(axis=0))
    np.testing.assert_allclose(ours * signs, theirs, atol=error * abs(theirs).max())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("parameters", [{}, {"n_components": 2, "kernel": "rbf"}])
def test_check_estimator(parameters):
    estimator = mercer.KernelPCA(**parameters)
    estimator_checks.check_estimator(estimator)
    estimator_checks.check_dataframe_column_names_consistency("KernelPCA", estimator)
    estimator_checks.check_transformer_get_feature_names_out("KernelPCA", estimator)
    estimator_checks.check_set_output_transform_pandas("KernelPCA", estimator)


def test_parameters_and_defaults_are_scikit_learns():
    ours, theirs = (inspect.signature(kind).parameters.values() for kind in KINDS)
    assert [(p.name, p.kind, p.default) for p in ours] == [
        (p.name, p.kind, p.default) for p in theirs
    ]


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine"])
@pytest.mark.parametrize(("rows", "error"), [(100, 1e-9), (600, 1e-8)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.filterwarnings("ignore:.*negative eigenvalues")
def test_against_scikit_learn(kernel, rows, error, layout):
    ours, theirs = (kind(4, kernel=kernel, eigen_solver="dense") for kind in KINDS)
    assert_alike(*(each.fit_transform(layout(X[:rows])) for each in (ours, theirs)), error)
    assert_alike(ours.transform(layout(NEW)), theirs.transform(layout(NEW)), error)
    assert ours.eigenvalues_ == pytest.approx(theirs.eigenvalues_, rel=1e-8)
    assert ours.eigenvectors_ == pytest.approx(theirs.eigenvectors_, abs=error)
    assert ours.gamma_ == theirs.gamma_


def test_many_rows_agree_with_arpack():
    rows = RANDOM.normal(size=(4200, 6))
    ours, theirs = (kind(10, kernel="rbf", eigen_solver="arpack") for kind in KINDS)
    assert_alike(ours.fit_transform(rows), theirs.fit_transform(rows))
    assert ours.eigenvalues_ == pytest.approx(theirs.eigenvalues_, rel=1e-8)


@pytest.mark.parametrize(
    "parameters", [{}, {"n_components": 8}, {"n_components": 8, "remove_zero_eig": True}]
)
def test_components_of_eigenvalue_zero(parameters):
    ours, theirs = (kind(**parameters).fit(X[:50]) for kind in KINDS)
    assert_alike(ours.transform(NEW), theirs.transform(NEW), 1e-9)
    assert ours.fit(np.ones((4, 2))).transform(NEW[:, :2]).shape[1] in (0, 4)


def test_linear_pca_far_from_the_origin():
    expected = decomposition.PCA(2).fit(X).transform(NEW)
    assert_alike(mercer.KernelPCA(2).fit(X + 1e8).transform(NEW + 1e8), expected, 1e-5)


def test_other_ways_to_give_a_kernel():
    expected = mercer.KernelPCA(3, kernel="rbf", gamma=0.1).fit(X[:60]).transform(NEW)
    given = mercer.KernelPCA(3, kernel="precomputed").fit(rbf_kernel(X[:60], gamma=0.1))
    assert given.transform(rbf_kernel(NEW, X[:60], gamma=0.1)) == pytest.approx(expected)
    for kernel in "rbf(gamma=0.1)", lambda a, b: np.exp(-0.1 * ((a - b) ** 2).sum()):
        assert mercer.KernelPCA(3, kernel=kernel).fit(X[:60]).transform(NEW) == pytest.approx(
            expected
        )


def test_inverse_transform():
    settings = {"kernel": "rbf", "fit_inverse_transform": True, "alpha": 0.1}
    ours, theirs = (kind(6, **settings).fit(X[:80]) for kind in KINDS)
    assert ours.inverse_transform(ours.transform(NEW)) == pytest.approx(
        theirs.inverse_transform(theirs.transform(NEW)), abs=1e-6
    )
    with pytest.raises(NotFittedError):
        mercer.KernelPCA().fit(X).inverse_transform(X)


def test_it_is_pickled_and_saved(command):
    model = mercer.KernelPCA(2, kernel="rbf").fit(X)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).transform(NEW), model.transform(NEW)
    )
    model.save("pca")
    assert mercer.load("pca").predict(NEW) == pytest.approx(model.transform(NEW))


def test_spectrum_is_the_command(command, penguins):
    frame, species = penguins
    frame.assign(species=species).to_csv("data.csv", index=False)
    flags = "--target", "species", "--kernel", "matern", "--top", "3", "--center", "--json"
    expected = json.loads(
        command("spectrum", "data.csv", *flags, "--components", "2", "-o", "p.csv")
    )
    found = mercer.spectrum(frame, "matern", y=species, top=3, center=True, components=2)
    for key, value in expected.items():
        assert found[key] == (value if key == "kernel" else pytest.approx(value))
    assert found.components == pytest.approx(np.loadtxt("p.csv", delimiter=",", skiprows=1))
    assert list(found.to_pandas()) == ["eigenvalues", "r", "R", "target_power"]


def test_spectrum_refusals():
    assert mercer.spectrum([0, 1, 2]).alignment is None
    with pytest.raises(TypeError, match="give a target as y="):
        mercer.spectrum(X, X[:, 0])
    with pytest.raises(ValueError, match="at least 1"):
        mercer.spectrum(X, top=0)
    with pytest.raises(MemoryError, match="largest few with top"):
        mercer.spectrum(X, memory=2e6)
