"""The command and the package each name the library's options in their own terms."""

import ctypes
import inspect
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.exceptions import ConvergenceWarning

import mercer
from mercer._library import ffi
from mercer._spelling import FIXED, spell_option
from scripts.check_layers import STRING_OR_COMMENT

ROOT = Path(__file__).resolve().parents[2]
FIELDS = {
    name
    for struct in ("fit", "compare", "risk", "spectrum")
    for name, _ in ffi.typeof(f"mercer_{struct}_options").fields
} | {"threads", "memory", "seed"}
# Neither front end lets its users set these.
UNEXPOSED = {"size", "fits", "points", "truth_user", "ties_to_first_class", "predict_by_score"}
UNEXPOSED |= {"drop_zero_components", "components_only"}
UNEXPOSED |= {"roles"}  # which Python makes from cv
SETTABLE = {name for name in FIELDS - UNEXPOSED if not name.endswith("_count")}
ESTIMATORS = [
    getattr(mercer, name) for name in mercer.__all__ if hasattr(getattr(mercer, name), "fit")
]
GENERAL = [mercer.KernelClassifier, mercer.KernelRegressor]
X = np.random.default_rng(0).normal(size=(60, 2))


@pytest.fixture(scope="module")
def mentions():
    """Each option and value that a string of the library mentions, then each settable option."""
    found = set()
    for path in (ROOT / "src").rglob("*.[ch]"):
        strings = "".join(STRING_OR_COMMENT.findall(path.read_text())).replace('""', "")
        found |= set(re.findall(r"\{([A-Za-z_]+)(?:=([^}\"]+))?\}", strings))
    assert {("memory", ""), ("scale", "standard")} <= found
    assert {option for option, _ in found} <= SETTABLE
    return [(option, value or None) for option, value in found | {(name, "") for name in SETTABLE}]


@pytest.fixture(scope="module")
def flag(tmp_path_factory):
    """Calls one of the command's functions that spell an option."""
    path, cli = tmp_path_factory.mktemp("spelling") / "spelling.so", ROOT / "cli"
    source = cli / "common/spelling.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", cli, source, "-o", path], check=True)

    def spell(function, option, value):
        text = ctypes.create_string_buffer(128)
        words = option.encode(), value and value.encode()
        ctypes.CDLL(path)[function](None, *words, text, ctypes.c_size_t(len(text)))
        return text.value.decode()

    return spell


def listed_flags(command, *names):
    text = "".join(command(name, "--help") for name in names)
    return set(re.findall(r"(?m)^ +(?:-\w, )?(--?[\w-]+)", text))


def test_the_command_names_flags_that_it_has(mentions, flag, command):
    own, libsvm = (
        listed_flags(command, *names)
        for names in (["fit", "compare", "risk", "spectrum"], ["svm-train"])
    )
    for option, value in mentions:
        if option != "iteration_limit":  # the command sets none, so it is never told of one
            spelled = flag("spell_flag", option, value)
            assert spelled.split()[0] in own
            other = flag("spell_libsvm_flag", option, value)
            assert other in ("svm-scale", f"mercer fit {spelled}") or other.split()[0] in libsvm


def parameters(*callers):
    return {name for caller in callers for name in inspect.signature(caller).parameters}


def test_python_names_parameters_that_it_has(mentions):
    chains = [(kind, *kind._general) for kind in ESTIMATORS]
    chains += [(mercer.compare, *GENERAL), (mercer.risk, mercer.KernelRegressor), (mercer.gram,)]
    chains += [(mercer.spectrum,)]
    for option, value in mentions:
        spellings = {chain: spell_option(chain, option, value) for chain in chains}
        assert set(spellings.values()) != {FIXED}, option
        for chain, spelled in spellings.items():
            assert "--" not in spelled
            if found := re.fullmatch(r"(\w+)\((\w+)=.+\)", spelled):
                assert found[2] in parameters(getattr(mercer, found[1]))
            elif spelled not in (FIXED, *mercer.__all__, *preprocessing.__all__):
                own = chain if chain[0] is mercer.compare else chain[:1]
                assert spelled.split("=")[0] in parameters(*own)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: mercer.NuSVC(nu=0.9).fit(X, X[:, 0] > 1), '(class_weight="balanced")'),
        (
            lambda: mercer.KernelClassifier(nu=0.5, fit_intercept=False).fit(X, X[:, 0] > 0),
            "drop fit_intercept=False",
        ),
        (lambda: mercer.KernelClassifier().fit(X, np.ones(60)), "use OneClassSVM"),
        (lambda: mercer.SVR(kernel="poly", gamma=1).fit(X * 1e120, X[:, 0]), "(StandardScaler)"),
        (
            lambda: mercer.KernelRegressor("poly(gamma=1)").fit(X * 1e120, X[:, 0]),
            '(scale="standard")',
        ),
        (lambda: mercer.gram(X * 1e120, kernel="poly(gamma=1)"), "(StandardScaler)"),
        (lambda: mercer.compare(X, X[:, 0], "rbf", delta=2), "for loss huber"),
        (
            lambda: mercer.risk(X, "rbf", noise=1, truth=X[:, 0], distribution=("normal", 0, 1)),
            "truth=<array> needs test rows",
        ),
    ],
)
def test_an_error_speaks_of_the_caller(call, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        call()


def test_a_replacement_points_to_the_general_estimator():
    for estimator, option, value, expected in [
        (mercer.KernelRidge(), "solver", "cg", 'KernelRegressor(solver="cg")'),
        (mercer.SVC(), "memory", None, "KernelClassifier(memory=...)"),
        (mercer.SVC(), "task", "regress", "KernelRegressor"),
        (mercer.OneClassSVM(), "memory", None, FIXED),
    ]:
        assert spell_option(estimator._context().listener.callers, option, value) == expected


def test_a_candidate_that_fails_on_a_worker_speaks_python():
    kernels = ["poly(degree=200, gamma={1e3, 1e4, 1e5})", "rbf"]
    with pytest.warns(UserWarning, match='candidates failed.*scale="standard"'):
        mercer.compare(X, X[:, 0] > 0, kernels, C=1, threads=4)


@pytest.mark.parametrize("name", ["converge", "{memory}"])
def test_a_name_in_a_warning_is_only_quoted(name):
    frame = pd.DataFrame({name: ["a", "b"] * 30, "x": X[:, 0]})
    model = mercer.KernelRegressor().fit(frame, X[:, 1])
    with pytest.warns(UserWarning, match=re.escape(f"column {name} has a category")) as caught:
        model.predict(frame.replace("b", "c"))
    assert [warning.category for warning in caught] == [UserWarning]


def test_a_fit_that_stops_short_gives_a_convergence_warning():
    with pytest.warns(ConvergenceWarning, match=r"allow more \(time_limit\)"):
        mercer.KernelClassifier(time_limit=1e-9).fit(X, X[:, 0] > 0)
