"""The library's options, as its messages name them to a Python program."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, get_args, get_origin

Caller: TypeAlias = Callable[..., Any]  # an estimator's class, or a function

# The parameters that may stand for an option. Any other option has its own name.
PARAMETERS = {
    "balance_classes": ["class_weight"],
    "callbacks": ["maps"],
    "center_data": ["centers"],
    "class_weight_labels": ["class_weight"],
    "class_weights": ["class_weight"],
    "components": ["components", "n_components"],
    "distribution_parameters": ["distribution"],
    "intercept": ["fit_intercept"],
    "iteration_limit": ["max_iter"],
    "kernel": ["kernel", "kernels"],
    "kernels": ["kernels", "kernel"],
    "lambda": ["lam", "alpha"],
    "lambdas": ["lam"],
    "learn_C": ["C"],
    "seed": ["random_state"],
    "test_truth_values": ["test_truth"],
    "threshold_rule": ["threshold"],
    "times": ["time"],
    "tolerance": ["tol"],
    "top": ["top", "n_components"],
    "truth_values": ["truth"],
}
# Where options share a parameter, its argument tells them apart.
ARGUMENTS = {
    "balance_classes": '"balanced"',
    "learn_C": '"learn"',
    "truth": "<function>",
    "truth_values": "<array>",
}
# What to use in place of a setting that the caller does not take.
SUBSTITUTES: dict[tuple[str, str | None], str] = {
    ("loss", "one-class"): "OneClassSVM",
    ("scale", "minmax"): "MinMaxScaler",
    ("scale", "standard"): "StandardScaler",
    ("task", "classify"): "KernelClassifier",
    ("task", "regress"): "KernelRegressor",
}
FIXED = "not adjustable here"


def parameter_for(caller: Caller, option: str, value: str | None) -> str | None:
    """The caller's parameter for the option, if it has one that takes the value."""
    parameters = inspect.signature(caller).parameters
    for name in PARAMETERS.get(option, [option]):
        if name in parameters:
            kind = parameters[name].annotation
            if value is None or get_origin(kind) is not Literal or value in get_args(kind):
                return name
    return None


def forwards_keywords(caller: Caller) -> bool:
    parameters = inspect.signature(caller).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def argument_for(option: str, value: str | None) -> str | None:
    if value is None or option in ARGUMENTS:
        return ARGUMENTS.get(option)
    if value in ("true", "false"):
        return value.title()
    if value == "inf":
        return "np.inf"
    return f'"{value}"' if value[0].isalpha() else value


def spell_option(callers: Sequence[Caller], option: str, value: str | None) -> str:
    """`callers` has the one in use, then any general estimators that can do its job.

    If the first takes **keywords, they are the parameters of the others."""
    argument, substitute = argument_for(option, value), SUBSTITUTES.get((option, value))
    for caller in callers:
        if name := parameter_for(caller, option, value):
            if caller is callers[0] or forwards_keywords(callers[0]):
                return f"{name}={argument}" if argument else name
            return substitute or f"{caller.__name__}({name}={argument or '...'})"
    return substitute or FIXED
