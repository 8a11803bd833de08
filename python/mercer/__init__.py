"""Kernel machines in C, as scikit-learn estimators."""

from ._gaussian import GaussianProcessRegressor
from ._judge import Explanation, evaluate, explain
from ._library import lib, text
from ._load import load
from ._machines import KernelClassifier, KernelRegressor
from ._pca import KernelPCA
from ._results import Comparison, Table
from ._ridge import KernelRidge
from ._risk import risk
from ._spectrum import Spectrum, spectrum
from ._study import compare, gram
from ._svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

__version__ = text(lib.mercer_version())
__all__ = [
    "SVC",
    "SVR",
    "Comparison",
    "Explanation",
    "GaussianProcessRegressor",
    "KernelClassifier",
    "KernelPCA",
    "KernelRegressor",
    "KernelRidge",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Spectrum",
    "Table",
    "compare",
    "evaluate",
    "explain",
    "gram",
    "load",
    "risk",
    "spectrum",
]
