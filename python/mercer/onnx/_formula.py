"""The library's formulas (src/kernel/step.h) as ONNX nodes."""

import math
from functools import partial
from typing import Any

import onnx

from ._graph import DOUBLE, Graph, Tensor

OPERATORS = {
    "choose": "Where",
    "exp": "Exp",
    "fabs": "Abs",
    "pow": "Pow",
    "sin": "Sin",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
}


def cos(x: Tensor) -> Tensor:
    """By the sine, so that a runtime needs only that in float64."""
    return (x + math.pi / 2).op("Sin")


def decay(x: Tensor) -> Tensor:
    return (-x).op("Exp")


def log1p(x: Tensor) -> Tensor:
    """The ratio makes up for what rounding takes from 1 + x."""
    rounded = 1 + x
    return (rounded == 1).where(x, rounded.op("Log") * (x / (rounded - 1)))


def atan2(y: Tensor, x: Tensor) -> Tensor:
    """In float32, which every runtime has, and then one step that triples its digits."""
    rough = (y / x).cast(onnx.TensorProto.FLOAT).op("Atan").cast(DOUBLE)
    sine, cosine = rough.op("Sin"), cos(rough)
    return (y > 0).where(rough + (y * cosine - x * sine) / (x * cosine + y * sine), 0)


def evaluate(graph: Graph, formula: str, **given: Any) -> Any:
    """Its value: a tensor, or a number if it calls nothing and reads no tensor.

    A formula is the library's own text. Nothing in it comes from data but numbers."""
    names = {name: partial(graph.op, operator) for name, operator in OPERATORS.items()}
    names["fmod"] = partial(graph.op, "Mod", fmod=1)
    known = {"atan2": atan2, "cos": cos, "decay": decay, "log1p": log1p}
    scope = {"__builtins__": {}, "NAN": math.nan, **names, **known, **given}
    *assignments, last = formula.splitlines()
    exec("\n".join(assignments), scope)
    return eval(last, scope)
