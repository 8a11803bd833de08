"""Builds ONNX graphs in float64, from operators that mean the same in every opset from 12 on."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy import sparse

from .._library import Array, Matrix

DOUBLE, INT64 = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64
Typed: TypeAlias = onnx.ValueInfoProto
LEAST_OPSET, SCATTER_OPSET, ML_OPSET = 12, 16, 2
# A matrix is multiplied as a dense one if it is tiny, or has an entry in so many of its cells.
TINY_CELLS, DENSE_SHARE = 4096, 32


def indices(values: Any) -> Array:
    return np.asarray(values, np.int64)


@dataclass(eq=False)
class Tensor:
    """A node's output. Arithmetic and comparisons on it add nodes to its graph."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to this class

    def __add__(self, other: Any) -> "Tensor":
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.graph.op("Sub", self, other)

    def __rsub__(self, other: Any) -> "Tensor":
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.graph.op("Div", self, other)

    def __rtruediv__(self, other: Any) -> "Tensor":
        return self.graph.op("Div", other, self)

    def __lt__(self, other: Any) -> "Tensor":
        return self.graph.op("Less", self, other)

    def __gt__(self, other: Any) -> "Tensor":
        return self.graph.op("Greater", self, other)

    def __ge__(self, other: Any) -> "Tensor":
        return self.graph.op("GreaterOrEqual", self, other)

    def __eq__(self, other: Any) -> "Tensor":  # type: ignore[override]
        return self.graph.op("Equal", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Tensor":
        return self.graph.op("Neg", self)

    def op(self, name: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(name, self, *others, **attributes)

    def typed(self, *shape: int | str | None, kind: int = DOUBLE) -> Typed:
        """As an input or an output of its graph."""
        return helper.make_tensor_value_info(self.name, kind, shape)

    def where(self, then: Any, otherwise: Any) -> "Tensor":
        return self.op("Where", then, otherwise)

    def clip(self, low: float, high: float) -> "Tensor":
        return self.op("Max", low).op("Min", high)

    def cast(self, to: int) -> "Tensor":
        return self.op("Cast", to=to)

    def reshape(self, *shape: int) -> "Tensor":
        """0 keeps the size of that axis."""
        return self.op("Reshape", indices(shape))

    def rows(self) -> "Tensor":
        return self.op("Shape").op("Gather", indices([0]))

    def columns(self, picks: Any) -> "Tensor":
        self.graph.hold(len(picks))
        return self.op("Gather", indices(picks), axis=1)

    def times(self, matrix: Matrix) -> "Tensor":
        """The product with a constant matrix, which may be sparse."""
        cells = matrix.shape[0] * matrix.shape[1]
        if sparse.issparse(matrix) and cells > TINY_CELLS + DENSE_SHARE * matrix.nnz:
            entries = matrix.tocoo()
            products: Tensor = self.columns(entries.row) * entries.data
            return products.sum_into(entries.col, matrix.shape[1])
        self.graph.hold(matrix.shape[1])
        # ONNX Runtime would fold a factor beside MatMul into it, rounded to float32.
        return self.op("Gemm", matrix.toarray() if sparse.issparse(matrix) else matrix)

    def sum_into(self, places: Array, count: int) -> "Tensor":
        """`count` columns, to which each of these is added at its place, in order."""
        graph = self.graph
        graph.hold(count)
        graph.root.opset = SCATTER_OPSET
        zeros = graph.op("Expand", 0, graph.join([self.rows(), indices([count])], axis=0))
        spread = graph.op("Expand", indices(places), self.op("Shape"))
        return zeros.op("ScatterElements", spread, self, axis=1, reduction="add")


class Graph:
    """Nodes and constants, whose names all start with `prefix`."""

    def __init__(self, prefix: str, outer: "Graph | None" = None) -> None:
        self.prefix = prefix
        self.root: Graph = outer.root if outer else self
        self.counter: Iterator[int] = outer.counter if outer else itertools.count()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.opset = LEAST_OPSET  # the least that its nodes need
        self.widest = 1  # the most numbers for each row in any of its tensors

    def fresh(self, stem: str) -> Tensor:
        return Tensor(self, f"{self.prefix}{stem}{next(self.counter)}")

    def hold(self, numbers: int) -> None:
        self.widest = max(self.widest, numbers)

    def constant(self, value: Any) -> Tensor:
        """An array keeps its type, and any other number is a float64."""
        made = self.fresh("constant")
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float64)
        self.constants.append(numpy_helper.from_array(array, made.name))
        return made

    def add(self, name: str, inputs: Sequence[Any], outputs: list[Tensor], **more: Any) -> None:
        names = [
            (each if isinstance(each, Tensor) else self.constant(each)).name for each in inputs
        ]
        results = [each.name for each in outputs]
        self.nodes.append(helper.make_node(name, names, results, self.fresh(name).name, **more))

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Tensor:
        result = self.fresh(name.lower())
        self.add(name, inputs, [result], **attributes)
        return result

    def join(self, parts: Sequence[Any], axis: int = 1) -> Tensor:
        return self.op("Concat", *parts, axis=axis)

    def scan(
        self, inputs: list[Any], arguments: list[Typed], results: list[Typed], body: "Graph"
    ) -> list[Tensor]:
        """Runs `body` for each slice of the last input, carrying any others along as its state."""
        name = self.fresh("body").name
        graph = helper.make_graph(body.nodes, name, arguments, results, body.constants)
        outputs = [self.fresh("scanned") for _ in results]
        self.add("Scan", inputs, outputs, body=graph, num_scan_inputs=1)
        return outputs
