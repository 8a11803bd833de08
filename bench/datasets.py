"""The data sets, parsed once and then kept in the build folder."""

import gzip
import lzma
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.settings import CACHE, DATA

Array: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = Any  # a NumPy array or a SciPy CSR matrix

FASHION = Path("/usr/share/datasets/fashion-mnist")
FASHION_ROWS = 20_000
SPARSE_BELOW = 0.25  # the share of non-zero cells under which a set is held as CSR


@dataclass(frozen=True)
class Dataset:
    train: Matrix
    train_targets: Array
    test: Matrix
    test_targets: Array

    def cut(self, train_rows: int | None, test_rows: int | None) -> "Dataset":
        """At most so many rows of each part, evenly spaced, since a set may be sorted by class."""

        def spaced(count: int, most: int | None) -> NDArray[np.int64]:
            return np.linspace(0, count - 1, min(count, most or count)).astype(np.int64)

        train = spaced(len(self.train_targets), train_rows)
        test = spaced(len(self.test_targets), test_rows)
        return Dataset(
            self.train[train], self.train_targets[train], self.test[test], self.test_targets[test]
        )


def compressed_file(name: str, part: str) -> Path:
    return DATA / f"svm/{name}.{part}.xz"


def available(name: str) -> bool:
    """Whether the set is here. If not, this says that it is skipped."""
    source = FASHION if name.startswith("fashion") else compressed_file(name, "train")
    if not source.exists():
        print(f"{name}: skipped, as {source} is missing (see docs/building.md)")
    return source.exists()


def text_file(name: str, part: str) -> Path:
    """The train or test part as plain LIBSVM text."""
    path = CACHE / f"{name}.{part}"
    if not path.exists():
        store(path, lzma.decompress(compressed_file(name, part).read_bytes()))
    return path


def load(name: str) -> Dataset:
    path = CACHE / f"{name}.pickle"
    if not path.exists():
        parse = parse_fashion if name.startswith("fashion") else parse_text
        store(path, pickle.dumps(parse(name)))
    with path.open("rb") as file:
        dataset: Dataset = pickle.load(file)
    return dataset


def store(path: Path, content: bytes) -> None:
    """Writes whole or not at all, so that an interrupted run leaves no short file behind."""
    CACHE.mkdir(parents=True, exist_ok=True)
    partial = CACHE / f"{path.name}.partial"
    partial.write_bytes(content)
    partial.replace(path)


def parse_text(name: str) -> Dataset:
    # Imported here, so that it does not count towards the peak memory of every contender.
    from sklearn.datasets import load_svmlight_files

    files = [str(text_file(name, part)) for part in ("train", "test")]
    train, train_targets, test, test_targets = load_svmlight_files(files)
    dense = train.nnz >= SPARSE_BELOW * np.prod(train.shape)
    return Dataset(convert(train, dense), train_targets, convert(test, dense), test_targets)


def parse_fashion(name: str) -> Dataset:
    """`fashion` is the first rows, over 255. `fashion-all` is all of them, standardised."""

    def read(stem: str, header_bytes: int) -> Array:
        content = gzip.decompress((FASHION / f"{stem}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes).astype(np.float64)

    train = read("train-images-idx3", 16).reshape(-1, 784)
    test = read("t10k-images-idx3", 16).reshape(-1, 784)
    whole = name == "fashion-all"
    rows = None if whole else FASHION_ROWS
    shift, divisor = (train.mean(axis=0), train.std(axis=0)) if whole else (0, 255)
    return Dataset(
        (train[:rows] - shift) / divisor,
        read("train-labels-idx1", 8)[:rows],
        (test - shift) / divisor,
        read("t10k-labels-idx1", 8),
    )


def convert(matrix: Matrix, dense: bool, dtype: type = np.float64) -> Matrix:
    """A row-major array, or CSR with the 32-bit indices that the peers require."""
    if dense:
        return np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype)
    rows = sparse.csr_matrix(matrix, dtype=dtype)
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return rows
