"""Loads scikit-learn's own test modules, as installed, with mercer's estimators in place of its.

Each module is a private copy with an `import` of its own, so scikit-learn itself is not patched."""

import builtins
import functools
import importlib.util
import inspect
import re
from types import SimpleNamespace

import pytest
import sklearn.svm

import mercer

NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "KernelRidge")
ESTIMATORS = {name: getattr(mercer, name) for name in NAMES}
SVM = SimpleNamespace(**vars(sklearn.svm) | ESTIMATORS)


def redirected_import(name, outer=None, inner=None, wanted=(), level=0):
    if name == "sklearn.svm.tests":
        return SimpleNamespace(**{each: load(f"{name}.{each}") for each in wanted})
    module = builtins.__import__(name, outer, inner, wanted, level)
    if not (wanted and name.startswith("sklearn")):
        return module
    replaced = ESTIMATORS | {"svm": SVM}
    return SimpleNamespace(**{each: replaced.get(each, getattr(module, each)) for each in wanted})


@functools.cache
def load(name):
    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    module.__builtins__ = vars(builtins) | {"__import__": redirected_import}
    spec.loader.exec_module(module)
    return module


def is_foreign(case):
    """Whether a test's parameters hold an estimator of scikit-learn's, such as LinearSVC."""
    values = case if isinstance(case, tuple | list) else [case]
    kinds = [value if isinstance(value, type) else type(value) for value in values]
    return any(hasattr(kind, "fit") and kind not in ESTIMATORS.values() for kind in kinds)


def without_foreign_cases(mark):
    names, cases, *rest = mark.args
    kept = [case for case in cases if not is_foreign(case)]
    return pytest.mark.parametrize(names, kept, *rest, **mark.kwargs).mark


def cases_of(name):
    """A class with the module's tests that name one of the estimators."""
    tests = {}
    for key, test in vars(load(name)).items():
        if key.startswith("test_") and inspect.isfunction(test):
            code = re.sub(r"#.*", "", inspect.getsource(test))
            if re.search(rf"\b({'|'.join(NAMES)})\b", code):
                test.pytestmark = [
                    without_foreign_cases(mark) if mark.name == "parametrize" else mark
                    for mark in getattr(test, "pytestmark", [])
                ]
                tests[key] = staticmethod(test)
    return type("Cases", (), tests)
