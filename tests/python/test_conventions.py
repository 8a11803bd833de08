"""scikit-learn's own checks of an estimator, and its tools for selecting models."""

import inspect
import pickle

import numpy as np
import pytest
from sklearn import kernel_ridge, svm
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import estimator_checks

import mercer

REPLACEMENTS = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "KernelRidge"]
WEIGHTS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
# The checks' data make nu = 0.5 infeasible, which is an error.
INFEASIBLE = {"NuSVC": {*WEIGHTS, "check_class_weight_classifiers"}}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*REPLACEMENTS, "KernelClassifier", "KernelRegressor"])
def test_check_estimator(name):
    estimator = getattr(mercer, name)()
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == INFEASIBLE.get(name, set()), failed
    assert all("is infeasible" in str(error) for error in failed.values())
    assert {result["check_name"] for result in results} >= set(WEIGHTS)
    if name in REPLACEMENTS:
        estimator_checks.check_dataframe_column_names_consistency(name, estimator)


@pytest.mark.filterwarnings("ignore")
def test_check_estimator_of_the_gaussian_process():
    estimator = mercer.GaussianProcessRegressor()
    estimator_checks.check_estimator(estimator)
    estimator_checks.check_dataframe_column_names_consistency("GaussianProcessRegressor", estimator)


@pytest.mark.parametrize("check", WEIGHTS)
def test_weights_equal_repetition_at_a_feasible_nu(check):
    getattr(estimator_checks, check)("NuSVC", mercer.NuSVC(nu=0.3))


@pytest.mark.parametrize("name", REPLACEMENTS)
def test_parameters_and_defaults_are_scikit_learns(name):
    def describe(kind):
        found = inspect.signature(kind).parameters.values()
        return {p.name: (p.kind, False if p.default == "deprecated" else p.default) for p in found}

    original = getattr(svm, name, kernel_ridge.KernelRidge)
    assert describe(getattr(mercer, name)) == describe(original)
    model = getattr(mercer, name)(**original().get_params()).fit([[0], [1]], [0, 1])
    assert not hasattr(model, "predict_proba")


def test_a_parallel_grid_search_over_a_pipeline(real):
    X, y = real("wine")
    grid = {"svc__C": [0.01, 10], "svc__kernel": ["linear", "rbf"]}
    ours = GridSearchCV(make_pipeline(MinMaxScaler(), mercer.SVC()), grid, n_jobs=2).fit(X, y)
    theirs = GridSearchCV(make_pipeline(MinMaxScaler(), svm.SVC()), grid).fit(X, y)
    scores = [search.cv_results_["mean_test_score"] for search in (ours, theirs)]
    np.testing.assert_allclose(*scores, atol=0.006)


def test_a_search_slices_a_precomputed_kernel(real):
    X, y = real("iris")
    searches = [
        GridSearchCV(mercer.SVC(kernel=kernel), {"C": [0.1, 1]}).fit(data, y)
        for kernel, data in [("precomputed", X @ X.T), ("linear", X)]
    ]
    assert searches[0].best_score_ == searches[1].best_score_ > 0.9


def test_pickles_keep_categories_and_probabilities(penguins):
    X, y = penguins
    model = mercer.KernelClassifier(probability=True).fit(X, y)
    for copy in pickle.loads(pickle.dumps(model)), clone(model).fit(X, y):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
