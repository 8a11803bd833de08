"""The private attributes of scikit-learn's support vector machines, which exporters read."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from ._library import Array, Matrix


def frozen(values: Matrix) -> Matrix:
    """A copy that cannot be written to, as writing to it would not change the model."""
    values = values.copy()
    (values.data if sparse.issparse(values) else values).flags.writeable = False
    return values


class LibsvmAttributes:
    """They follow from the public attributes, so a pickle needs nothing more to have them."""

    _impl: str
    _linear_gamma = 0.0  # scikit-learn works one out, although that kernel has none
    dual_coef_: Matrix
    intercept_: Array
    n_support_: Array
    n_iter_: Any
    summary_: dict[str, Any]

    def _as_libsvm(self, values: Matrix) -> Matrix:
        """LIBSVM's function of two classes is positive for the earlier."""
        return frozen(-values if len(self.n_support_) == 2 else values)

    @property
    def _dual_coef_(self) -> Matrix:
        return self._as_libsvm(self.dual_coef_)

    @property
    def _intercept_(self) -> Matrix:
        return self._as_libsvm(self.intercept_)

    @property
    def _n_support(self) -> Matrix:
        """Without classes, LIBSVM still has two counts."""
        return frozen(np.resize(self.n_support_, max(len(self.n_support_), 2)))

    @property
    def _num_iter(self) -> Matrix:
        return frozen(np.array(self.n_iter_, np.int32, ndmin=1))

    @property
    def _gamma(self) -> float:
        spec = self.summary_["kernel"]
        found = re.fullmatch(r"(?:rbf|poly|sigmoid)\([^()]*gamma=([^,()]+)[^()]*\)", spec)
        return float(found[1]) if found else self._linear_gamma

    @property
    def _probA(self) -> Matrix:
        return frozen(getattr(self, "probA_", self.intercept_[:0]))

    @property
    def _probB(self) -> Matrix:
        return frozen(getattr(self, "probB_", self.intercept_[:0]))

    @property
    def _effective_probability(self) -> bool:
        return len(self._probA) > 0

    @property
    def _sparse(self) -> bool:
        return bool(sparse.issparse(self.dual_coef_))
