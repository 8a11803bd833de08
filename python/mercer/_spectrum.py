"""The eigenvalues of a kernel on some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._context import Context
from ._data import Data
from ._library import Array, Matrix, Pointer, Struct, blank, ffi, lib, read, view
from ._model import Model
from ._study import read_inputs, set_target


@dataclass(frozen=True)
class Spectrum:
    """The keys of `mercer spectrum --json`, by name or as attributes. NaN stands for its null in a
    list, and None elsewhere. `components` has a row of kernel PCA's coordinates for each row."""

    kernel: str
    rows: int
    converged: bool
    trace: float
    eigenvalues: Array
    r: Array
    R: Array
    alignment: float | None
    target_power: Array | None
    components: Array | None

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each eigenvalue."""
        import pandas

        lists = {name: self[name] for name in ("eigenvalues", "r", "R", "target_power")}
        return pandas.DataFrame({name: each for name, each in lists.items() if each is not None})


class Decomposition:
    """A spectrum handle with its summary, and the model that gives any components."""

    def __init__(self, data: Data, **fields: Any) -> None:
        context, options = data.context, Struct("spectrum_options", **fields)

        def work() -> tuple[Pointer, Model | None]:
            made, model = ffi.new("mercer_spectrum **"), ffi.new("mercer_model **")
            wanted = model if options.pointer.components else ffi.NULL
            context.call(lib.mercer_spectrum_create, data.pointer, options.pointer, made, wanted)
            handle = ffi.gc(made[0], lib.mercer_spectrum_destroy)
            return handle, Model(ffi.gc(model[0], lib.mercer_model_destroy)) if wanted else None

        self.handle, self.projection = context.run(work)
        self.summary = blank("spectrum_summary")
        lib.mercer_spectrum_describe(self.handle, self.summary)

    def listed(self, name: str) -> Array:
        return view(getattr(self.summary, name), self.summary.count).copy()

    def eigenvectors(self) -> Array:
        """A column for each component."""
        shape = self.summary.components, self.summary.rows
        return view(self.summary.eigenvectors, shape[0] * shape[1]).reshape(shape).T.copy()


def spectrum(
    X: Matrix,
    kernel: str = "rbf",
    *,
    y: ArrayLike | None = None,
    top: int | None = None,
    center: bool = False,
    components: int | None = None,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
    memory: float | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> Spectrum:
    """The eigenvalues of K / n and their effective ranks, as `mercer spectrum` finds them.

    With `y`, also its alignment and its power along the eigenvectors. `top` finds only the largest
    few, without an n x n matrix. Nothing is scaled, and missing widths follow X."""
    if not isinstance(kernel, str):
        raise TypeError(f"kernel must be a spec, not {type(kernel).__name__}; give a target as y=")
    if any(count is not None and count < 1 for count in (top, components)):
        raise ValueError("top and components must be at least 1, or None")
    context = Context(
        spectrum, verbose=verbose, random_state=random_state, threads=threads, memory=memory
    )
    data = read_inputs(context, X)
    data.set_weights(sample_weight)
    if y is not None:
        set_target(data, y)
    found = Decomposition(data, kernel=kernel, top=top, center=center, components=components)
    model = found.projection
    return Spectrum(
        **read(found.summary, "kernel rows converged trace alignment"),
        eigenvalues=found.listed("eigenvalues"),
        r=found.listed("r"),
        R=found.listed("R"),
        target_power=None if y is None else found.listed("target_power"),
        components=np.asarray(model.predict(data, "values")[0]) if model else None,
    )
