"""scikit-learn's own tests of its support vector machines and kernel ridge, run on mercer's."""

import re
import sys
from pathlib import Path

import pytest
import sklearn.kernel_ridge
import sklearn.svm
from scikit_learn_suite import ESTIMATORS, cases_of

from mercer._base import Machine

TestSvm = cases_of("sklearn.svm.tests.test_svm")
TestSparse = cases_of("sklearn.svm.tests.test_sparse")
TestKernelRidge = cases_of("sklearn.tests.test_kernel_ridge")

# The tests that fail, under the row of the table of differences in docs/python.md that says why.
# A name stands for all of a test's cases, or with "[" for those whose parameters start so.
FAILURES = {
    "negative weights": [
        "test_negative_weights_svc_leave_two_labels[partial-mask-label-1",
        "test_negative_weight_equal_coeffs[partial-mask-label-1",
    ],
    "`NuSVC` with no margin left": ["test_n_iter_libsvm[4-NuSVC"],
    "`linear` and its precomputed matrix": [
        "test_precomputed",
        "test_svc_clone_with_callable_kernel",
        "test_custom_kernel_not_array_input[SVR",
    ],
    "a score of exactly 0": ["test_svc_ovr_tie_breaking"],
    "`max_iter`, `n_iter_`": ["test_libsvm_convergence_warnings", "test_timeout"],
    "`probability=True`": [
        "test_probability_raises_futurewarning",
        "test_svc_nusvc_probA_probB_deprecated",
    ],
    "sparse input": ["test_bad_input", "test_sparse_precomputed"],
    "a callable kernel of the wrong shape": ["test_svr_errors"],
    "writing to `_dual_coef_` and its kin": [
        "test_tweak_params",
        "test_svc_raises_error_internal_representation",
    ],
}
# These pass or fail by how the processor rounds and breaks ties. The last pass under AVX2.
BY_PROCESSOR = [
    "`linear` and its precomputed matrix",
    "a score of exactly 0",
    "`max_iter`, `n_iter_`",
]
NEWER_THAN_1_7 = FAILURES["`probability=True`"]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def reason_for(name):
    for row, entries in FAILURES.items():
        if any(name.startswith(e) if "[" in e else name.split("[")[0] == e for e in entries):
            return row
    return None


@pytest.fixture
def global_random_seed():
    """scikit-learn's fixture, at its default."""
    return 42


def record_calls(monkeypatch, kind, method):
    calls, original = [], getattr(kind, method)

    def recorded(self, *arguments, **keywords):
        calls.append(type(self))
        return original(self, *arguments, **keywords)

    monkeypatch.setattr(kind, method, recorded)
    return calls


@pytest.fixture(autouse=True)
def borrowed_test(request, monkeypatch):
    """Marks it if it is to fail. It must use mercer's estimators, and none that they replace."""
    if request.cls is None:
        yield
        return
    if reason := reason_for(request.node.name):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=reason not in BY_PROCESSOR))
    ours = [record_calls(monkeypatch, Machine, method) for method in ("_store", "_fit")]
    replaced = sklearn.svm._base.BaseLibSVM, sklearn.kernel_ridge.KernelRidge
    theirs = [record_calls(monkeypatch, kind, "fit") for kind in replaced]
    yield
    assert any(ours) and not any(theirs)


def test_each_reason_is_a_documented_difference():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    table = manual.split("### Deliberate differences")[1].split("\n## ")[0]
    assert set(FAILURES) <= set(re.findall(r"(?m)^\| (.+?) \|", table))


def test_each_listed_test_exists():
    listed = {entry.split("[")[0] for entries in FAILURES.values() for entry in entries}
    absent = set(NEWER_THAN_1_7) if sklearn.__version__.startswith("1.7.") else set()
    assert listed - set(vars(TestSvm)) - set(vars(TestSparse)) == absent


def test_most_of_each_module_is_taken():
    for cases, fewest in (TestSvm, 45), (TestSparse, 10), (TestKernelRidge, 5):
        assert sum(name.startswith("test_") for name in vars(cases)) >= fewest


def test_scikit_learn_itself_is_left_as_it_was():
    for name in ESTIMATORS:
        module = sklearn.kernel_ridge if name == "KernelRidge" else sklearn.svm
        assert getattr(module, name).__module__.startswith("sklearn.")
    assert "sklearn.svm.tests.test_svm" not in sys.modules
