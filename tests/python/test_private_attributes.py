"""What exporters read from a support vector machine, and the sentences that programs match on."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, svm
from sklearn.exceptions import NotFittedError

import mercer

CASES = [("SVC", 2), ("SVC", 3), ("NuSVC", 2), ("NuSVC", 3), ("SVR", 3), ("NuSVR", 3)]
CASES += [("OneClassSVM", 2)]
ARRAYS = "_dual_coef_", "_intercept_", "_n_support"


def sample(classes, rows=45):
    X, y = datasets.make_blobs(rows, 60, centers=classes, cluster_std=12, random_state=0)
    return X / 30, y


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(("name", "classes"), CASES)
def test_they_have_scikit_learns_values_and_signs(name, classes, kernel, layout):
    X, y = sample(classes)
    ours, theirs = (
        getattr(module, name)(kernel=kernel, tol=1e-9).fit(layout(X), y) for module in (mercer, svm)
    )
    if classes != len(theirs.n_support_):  # on sparse input, scikit-learn leaves these counts unset
        theirs._n_support = getattr(svm, name)(kernel=kernel, tol=1e-9).fit(X, y)._n_support
    for attribute in (*ARRAYS, "_probA", "_probB"):
        found, expected = dense(getattr(ours, attribute)), dense(getattr(theirs, attribute))
        assert found.shape == expected.shape
        assert_allclose(found, expected, rtol=1e-3, atol=1e-4, err_msg=attribute)
    assert ours._gamma == pytest.approx(theirs._gamma, rel=1e-12)
    assert (ours._impl, ours._sparse) == (theirs._impl, theirs._sparse)
    assert ours._num_iter.shape == theirs._num_iter.shape
    if kernel == "linear":
        assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=1e-4)


@pytest.mark.parametrize("gamma", ["scale", "auto", 1 / 3])
@pytest.mark.parametrize("kernel", ["linear", "sigmoid", "precomputed"])
def test_gamma_is_the_one_in_force(kernel, gamma):
    X, y = sample(2)
    X = X @ X.T if kernel == "precomputed" else X
    ours, theirs = (module.SVC(kernel=kernel, gamma=gamma).fit(X, y) for module in (mercer, svm))
    assert ours._gamma == pytest.approx(theirs._gamma, rel=1e-12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_libsvm_predicts_the_same_from_them(classes):
    X, y = sample(classes, 90)
    ours, theirs = (module.SVC(probability=True).fit(X, y) for module in (mercer, svm))
    for name in (*ARRAYS, "_probA", "_probB", "_gamma", "support_", "support_vectors_"):
        setattr(theirs, name, np.copy(getattr(ours, name))[()])
    assert ours._effective_probability
    assert_allclose(theirs.decision_function(X), ours.decision_function(X), atol=1e-9)
    assert_allclose(theirs.predict_proba(X), ours.predict_proba(X), atol=0.01)


def test_they_cannot_be_written_to():
    model = mercer.SVC().fit(*sample(2))
    for name in ARRAYS:
        with pytest.raises(AttributeError):
            setattr(model, name, 0)
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 0


def test_a_pickle_with_only_the_public_attributes_has_them():
    X, y = sample(2)
    model = mercer.SVC(gamma=0.3).fit(X, y)
    del model._linear_gamma
    model = pickle.loads(pickle.dumps(model))
    assert model._gamma == 0.3
    assert_array_equal(model._dual_coef_, -model.dual_coef_)


@pytest.mark.parametrize("kind", [mercer.SVC, mercer.NuSVC, mercer.KernelClassifier])
@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba"])
def test_probabilities_need_a_fit_that_made_them(kind, method):
    X, y = sample(2)
    model = kind().fit(X, y).set_params(probability=True)
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        getattr(model, method)(X)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (
            mercer.SVC(),
            [0] * 6,
            "^The number of classes has to be greater than one.*only one class",
        ),
        (mercer.NuSVC(nu=0.9), [0] * 5 + [1], "^The specified nu is infeasible.*limits nu to"),
        (mercer.SVC(kernel="precomputed"), [0, 1] * 3, "^Precomputed matrix must be a square"),
        (mercer.KernelClassifier(), [0] * 6, "^the training rows hold only one class"),
    ],
)
def test_scikit_learns_sentence_leads_the_errors_of_its_replacements(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.arange(12.0).reshape(6, 2), y)


def test_a_filter_for_scikit_learns_warning_catches_ours():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Solver terminated early")
        with pytest.raises(Warning, match="did not converge: its gap"):
            mercer.SVC(max_iter=1).fit(*sample(2))
