"""These tests import the package from build/python, where `make python` puts it."""

import lzma
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest
from sklearn import datasets
from sklearn.preprocessing import scale

import mercer

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MERCER", ROOT / "build/bin/mercer")).resolve()
DATA = Path(os.environ.get("MERCER_DATA", ROOT.parent / "shared/data"))


@pytest.fixture(scope="session")
def real():
    """Standardised inputs and a target, from the data sets that come with scikit-learn."""

    def load(name):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        return scale(X[:600]), scale(y) if name == "diabetes" else y[:600]

    return load


@pytest.fixture(scope="session")
def public_set():
    def load(name):
        files = [DATA / f"svm/{name}.{part}.xz" for part in ("train", "test")]
        if not files[0].exists():
            pytest.skip("no public data sets: set MERCER_DATA")
        return datasets.load_svmlight_files([lzma.open(file) for file in files])

    return load


@pytest.fixture(scope="session")
def public_table():
    def load(name):
        if not (path := DATA / "tables" / name).exists():
            pytest.skip("no public data sets: set MERCER_DATA")
        return pd.read_csv(path)

    return load


@pytest.fixture
def penguins():
    """The inputs, with text and missing cells, and the species."""
    frame = pd.read_csv(ROOT / "examples/penguins.csv")
    return frame.drop(columns="species"), frame["species"]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the command in an empty working folder, and returns its output."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: subprocess.check_output([BINARY, *words], text=True)


@pytest.fixture
def interpreter():
    """Runs a script in a process of its own, which must end well."""

    def run(script):
        source = "import numpy as np, mercer\n" + textwrap.dedent(script)
        variables = os.environ | {"PYTHONPATH": str(Path(mercer.__file__).parents[1])}
        subprocess.run([sys.executable, "-c", source], env=variables, check=True, timeout=120)

    return run
