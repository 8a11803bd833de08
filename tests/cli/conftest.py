"""Runs the built command as a user would, in an empty folder."""

import csv
import io
import itertools
import json
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("MERCER", ROOT / "build/bin/mercer")).resolve()
DATA = Path(os.environ.get("MERCER_DATA", ROOT.parent / "shared/data")).resolve()


class Mercer:
    """The command, and the files in its working folder."""

    binary = BINARY
    sanitised = b"__asan_init" in BINARY.read_bytes()

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, stdin=b""):
        """Runs it and checks the exit status, unless that is None. The output is text."""
        result = subprocess.run(
            [self.binary, *map(str, arguments)],
            cwd=self.folder,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=600,
        )
        result.stdout = result.stdout.decode()
        result.stderr = result.stderr.decode()
        assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr}"
        return result

    def error(self, *arguments, status=1):
        """The message of a run that must fail, print no result and leave no file."""
        before = self.files()
        result = self(*arguments, status=status)
        assert result.stdout == ""
        assert self.files() == before
        return result.stderr

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def csv(self, *arguments, **options):
        """The output as {heading: cells}."""
        header, *rows = csv.reader(io.StringIO(self(*arguments, **options).stdout))
        return {name: [row[j] for row in rows] for j, name in enumerate(header)}

    def matrix(self, *arguments):
        """The output as numbers, where it has no header."""
        return np.loadtxt(io.StringIO(self(*arguments).stdout), delimiter=",", ndmin=2)

    def fit(self, data, *flags, model="model", **options):
        """Writes `model`, and returns its summary."""
        return self.json("fit", data, "-o", model, *flags, **options)

    def predict(self, data, *flags, model="model", column="prediction"):
        """One column of the output, as text."""
        return self.csv("predict", model, data, *flags)[column]

    def values(self, data, *flags, **options):
        return np.array(self.predict(data, *flags, **options), dtype=float)

    def scores(self, data, *flags, model="model"):
        return self.values(data, "--scores", *flags, model=model, column="score")

    def write(self, name, content):
        """Writes text or bytes exactly, and returns the name."""
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def table(self, name="data.csv", **columns):
        """Writes CSV with a header, from heading=cells, and returns the name."""
        rows = [columns, *zip(*columns.values(), strict=True)]
        with open(self.folder / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
        return name

    def npy(self, name, array):
        np.save(self.folder / name, array)
        return name

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


def pytest_addoption(parser):
    parser.addoption("--sample", action="store_true", help="run fewer of the costly cases")


def pytest_collection_modifyitems(config, items):
    """The sample has one case of each numeric test. It is always the same."""
    if not config.getoption("--sample"):
        return
    dropped = [item for item in items if item.get_closest_marker("repetitive")]
    numeric = [item for item in items if item.get_closest_marker("numeric") and item not in dropped]
    for _, group in itertools.groupby(numeric, lambda item: item.function):
        cases = list(group)
        dropped += random.Random(0).sample(cases, len(cases) - 1)
    config.hook.pytest_deselected(items=dropped)
    items[:] = [item for item in items if item not in dropped]


@pytest.fixture
def mercer(tmp_path):
    return Mercer(tmp_path)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, with svm/ and tables/ in it."""
    if Mercer.sanitised:
        pytest.skip("the public data sets take too long under the sanitiser")
    if not DATA.is_dir():
        pytest.skip("no public data sets: set MERCER_DATA")
    return DATA


@pytest.fixture(scope="session")
def penguins():
    return ROOT / "examples/penguins.csv"
