"""What all the estimators share: reading input, fitting, predicting and saving."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ._cells import spell
from ._context import CONTEXT_PARAMETERS, Context
from ._data import ACCEPTED, Data, find_classes, is_plain_matrix, read_targets
from ._library import Array, Matrix, text
from ._model import Model, fit_options
from ._tables import Column, open_table, read_table


def class_pairs(count: int) -> tuple[Array, ...]:
    """The earlier and the later class of each pair, in the order (0, 1), (0, 2), ...."""
    classes = np.arange(count)
    return np.nonzero(classes[:, None] < classes)


class Machine(BaseEstimator):  # type: ignore[misc]
    """A subclass supplies the library's options, and the attributes that it promises."""

    kernel: Any
    _model: Model
    n_features_in_: int
    # Whether a DataFrame is read as the command reads a table, or as scikit-learn reads an array.
    _reads_tables = False
    # The general estimators to which a message may point, for a parameter that this one lacks.
    _general: tuple[type["Machine"], ...] = ()

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keeps a constructor's arguments as attributes, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _options(self, data: Data, X: Matrix, weights: Array | None) -> dict[str, Any]:
        """The arguments of fit_options."""
        raise NotImplementedError

    def _solve(self, data: Data, X: Matrix, weights: Array | None) -> Model:
        return Model.fit(data, fit_options(**self._options(data, X, weights)))

    def _set_targets(self, data: Data, y: Any) -> None:
        data.set_targets(read_targets(y), y)

    def _set_attributes(self, X: Matrix, weights: Array | None) -> None:
        """Those that need the training data."""

    def _evaluates_in_python(self) -> bool:
        return callable(self.kernel)

    def _evaluate(self, X: Matrix, training: Matrix) -> Matrix:
        return self.kernel(X, training)

    def _reword(self, message: str, sample_weight: ArrayLike | None) -> str:
        """An error or warning of a fit, as this estimator gives it."""
        return message

    def _check_fitted(self) -> None:
        if "_model" not in vars(self):
            check_is_fitted(self)

    def _context(self) -> Context:
        names = [name for name in CONTEXT_PARAMETERS if hasattr(self, name)]
        return Context(type(self), *self._general, **{name: getattr(self, name) for name in names})

    def _needs_no_checks(self, X: Matrix, reset: bool) -> bool:
        """Whether validate_data would pass X as it is. That takes longer than many a fit."""
        unnamed = "feature_names_in_" not in vars(self)
        return unnamed and is_plain_matrix(X) and (reset or X.shape[1] == self.n_features_in_)

    def _read(self, X: Matrix, *, reset: bool) -> tuple[Data, Matrix]:
        """The data, and the matrix that it wraps."""
        columns: list[Column] = []
        if self._evaluates_in_python():
            training = X if reset else self._training
            X = check_array(self._evaluate(X, training), **ACCEPTED)
        elif self._reads_tables and (table := open_table(X)):
            if reset:
                validate_data(self, X, skip_check_array=True)
                if table.named:  # older versions of scikit-learn miss some libraries' names
                    self.feature_names_in_ = np.array(table.labels, object)
            X, columns = read_table(table, None if reset else self._model.columns())
        elif self._needs_no_checks(X, reset):
            self.n_features_in_ = X.shape[1]
        else:
            # Named columns make a table, in which the library would take NaN for a missing cell.
            named = hasattr(X, "columns")
            X = validate_data(self, X, reset=reset, **ACCEPTED | {"ensure_all_finite": named})
            if reset and not sparse.issparse(X):
                columns = [Column(str(name)) for name in getattr(self, "feature_names_in_", [])]
        return Data(self._context(), X, columns), X

    def _fit(self, X: Matrix, y: Any, sample_weight: ArrayLike | None) -> None:
        """A fit that fails, or is interrupted, leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            self._training = X if self._evaluates_in_python() else None
            data, X = self._read(X, reset=True)
            data.context.reword = lambda message: self._reword(message, sample_weight)
            self._set_targets(data, y)
            weights = data.set_weights(sample_weight)
            self._adopt(self._solve(data, X, weights))
            self._set_attributes(X, weights)
        except BaseException as error:
            if type(error) is ValueError:
                error.args = (self._reword(str(error), sample_weight),)
            self.__dict__ = before
            raise

    def _adopt(self, model: Model) -> None:
        """Takes a model, fitted or loaded, and sets the attributes that it alone decides."""
        self._model = model
        self.summary_ = model.describe()

    def _predict(self, X: Matrix, *outputs: str, **given: float) -> list[Array]:
        self._check_fitted()
        return self._model.predict(self._read(X, reset=False)[0], *outputs, **given)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model file, which `mercer.load` and the `mercer` command read."""
        self._check_fitted()
        if self._training is not None:
            raise ValueError("a model file cannot hold a kernel written in Python; use pickle")
        self._model.save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Machine):  # type: ignore[misc]
    """Gives classes in NumPy's order, which is the library's except for text such as "10", "9"."""

    def _set_targets(self, data: Data, y: Any) -> None:
        self.classes_, self._codes = find_classes(y)
        data.set_classes(self.classes_, self._codes, y)

    def _adopt(self, model: Model) -> None:
        names = {name: c for c, name in enumerate(model.classes())}
        if len(names) < len(self.classes_):
            raise ValueError("two labels spell the same number, as '1' and '1.0' do; rename one")
        count = len(names)
        # Each class's place in the model. Then each function's, and the sign that orients it.
        self._places = np.arange(count)
        if self.classes_.dtype.kind not in "iuf":
            self._places = np.array([names[spell(label)] for label in self.classes_])
        self._functions, self._signs = self._places, np.ones(count)
        if count == 2 or "hinge" in text(model.summary.loss):
            pairs = class_pairs(count)
            table = np.zeros((count, count), int)
            table[pairs] = table.T[pairs] = np.arange(len(pairs[0]))
            first, second = (self._places[side] for side in pairs)
            self._functions, self._signs = table[first, second], np.sign(second - first)
        super()._adopt(model)
        self.__dict__.pop("_codes", None)  # needed only during a fit

    def _oriented(self, by_function: Array) -> Array:
        """Puts the last axis in the order of classes_, with a pair positive for its later class."""
        return np.asarray(by_function[..., self._functions] * self._signs)

    def predict(self, X: Matrix) -> Array:
        """The class of each row."""
        indices = self._predict(X, "values")[0][:, 0].astype(np.intp)
        return np.asarray(self.classes_[self._places.argsort()[indices]])

    def decision_function(self, X: Matrix) -> Array:
        """A score for each class; with two, one score, which is positive for the later class."""
        scores = self._predict(X, "scores")[0]
        return self._oriented(scores)[:, 0] if len(self.classes_) == 2 else scores[:, self._places]

    def _calibrates(self) -> Any:
        """scikit-learn's get_params spells False as "deprecated"."""
        return self.probability != "deprecated" and self.probability

    def _has_probabilities(self) -> bool:
        if self._calibrates() or getattr(self, "loss", None) == "logistic":
            return True
        raise AttributeError("predict_proba is not available when probability=False")

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Matrix) -> Array:
        """The probability of each class."""
        self._check_fitted()
        if not self._model.summary.probability:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False; fit again"
            )
        return self._predict(X, "probabilities")[0][:, self._places]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Matrix) -> Array:
        """The logarithm of predict_proba."""
        return np.asarray(np.log(self.predict_proba(X)))
