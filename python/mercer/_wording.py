"""The sentences of scikit-learn's support vector machines that programs match on.

One goes in front of mercer's own message, where a warning filter looks for it."""

import re
from typing import Any

import numpy as np

# What mercer's message holds, and the sentence for it.
SENTENCES = {
    r"did not converge.*the iteration limit": (
        "Solver terminated early (max_iter={max_iter}).  Consider pre-processing your data with "
        "StandardScaler or MinMaxScaler."
    ),
    r"^nu = \S+ is infeasible": "The specified nu is infeasible.",
    r"only one class .*'\), and": "The number of classes has to be greater than one; got 1 class.",
    r"^a precomputed kernel needs a column": "Precomputed matrix must be a square matrix.",
    r"^the (fit overflowed|solver's values overflowed|variance of X overflows)": (
        "The dual coefficients or intercepts are not finite for values this large."
    ),
}
ABOUT_WEIGHTS = r"^the weight of row \d+ is -|^the weights .* all zero|one class .* positive weight"


def sentence_on_weights(estimator: Any, weights: Any) -> str | None:
    """scikit-learn drops rows of negative weight, so it speaks only of those that would be left."""
    kept = np.asarray(1 if weights is None else weights) > 0
    codes = getattr(estimator, "_codes", None)
    if not kept.any():
        fault = "have zero or negative weights"
    elif codes is not None and len(np.unique(codes[np.broadcast_to(kept, codes.shape)])) == 1:
        fault = "with positive weights belong to the same class"
    else:
        return None
    end = ", so the specified nu is infeasible" if estimator._impl == "nu_svc" else ""
    return f"Invalid input - all samples {fault}{end}."


def reword(message: str, estimator: Any, weights: Any) -> str:
    """An error or warning from an estimator's fit with these sample weights."""
    sentence = next((each for key, each in SENTENCES.items() if re.search(key, message)), None)
    if re.search(ABOUT_WEIGHTS, message):
        sentence = sentence_on_weights(estimator, weights)
    return f"{sentence.format(**vars(estimator))} In detail: {message}" if sentence else message
