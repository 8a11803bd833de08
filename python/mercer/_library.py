"""The shared library, declared by its own headers, and conversions to and from its types."""

import functools
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import cffi
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an array, a SciPy sparse matrix or a data frame
Pointer: TypeAlias = Any

NATIVE = Path(__file__).with_name("native")
C_TYPES = {"float64": "double", "float32": "float", "int64": "int64_t", "int32": "int32_t"}
DTYPES = {c_name: np.dtype(name) for name, c_name in C_TYPES.items()}
C_ARRAYS = {dtype: f"{c_name}[]" for c_name, dtype in DTYPES.items()}


def declarations(*headers: Path) -> str:
    """The headers, less the preprocessor's part, which cffi does not read."""
    source = "".join(header.read_text("utf-8") for header in headers)
    return re.sub(r"(?m)^#ifdef __cplusplus\n.*\n|^#.*|^MERCER_API ", "", source)


ffi: Any = cffi.FFI()
ffi.cdef(declarations(NATIVE / "mercer.h", *sorted(NATIVE.glob("mercer/*.h"))))
lib = ffi.dlopen(str(NATIVE / "libmercer.so"))


def c_text(value: object) -> Pointer:
    if value is None:
        return ffi.NULL
    if not isinstance(value, str):
        raise TypeError(f"expected text, not {value!r}")
    if "\0" in value:
        raise ValueError(f"text cannot hold a NUL character, as {value!r} does")
    return ffi.new("char[]", value.encode())


def text(pointer: Pointer) -> str:
    # A long message may have been cut inside a character.
    return str(ffi.string(pointer).decode(errors="replace"))


def c_array(array: Array) -> Pointer:
    """Points into a contiguous array, and keeps it alive."""
    return ffi.from_buffer(C_ARRAYS[array.dtype], array)


def c_value(value: object) -> Any:
    if isinstance(value, str):
        return c_text(value)
    if isinstance(value, np.ndarray):
        return c_array(value)
    return value.item() if isinstance(value, np.generic) else getattr(value, "pointer", value)


def numbers(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    return np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def view(pointer: Pointer, count: int) -> Array:
    """The library's own memory, which lasts only as long as the handle that holds it."""
    item = ffi.typeof(pointer).item
    return np.frombuffer(ffi.buffer(pointer, count * ffi.sizeof(item)), DTYPES[item.cname])


def record_type(name: str) -> np.dtype[Any]:
    """The numbers in a struct, as NumPy would read an array of them."""
    struct = ffi.typeof(f"mercer_{name}")
    fields = {name: field for name, field in struct.fields if field.type.cname in DTYPES}
    formats = [DTYPES[field.type.cname] for field in fields.values()]
    offsets = [field.offset for field in fields.values()]
    size = ffi.sizeof(struct)
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    )


@functools.cache
def enum_names(prefix: str) -> list[str]:
    start = f"MERCER_{prefix.upper()}_"
    return [each.removeprefix(start).lower() for each in dir(lib) if each.startswith(start)]


def enum_value(prefix: str, name: object) -> int:
    """The constant MERCER_<prefix>_<name>."""
    if name not in (names := enum_names(prefix)):
        raise ValueError(f"unknown {prefix} {name!r}; choose from {', '.join(names)}")
    return int(getattr(lib, f"MERCER_{prefix}_{name}".upper()))


def blank(name: str) -> Pointer:
    """A sized struct, for the library to fill."""
    return ffi.new(f"mercer_{name} *", {"size": ffi.sizeof(f"mercer_{name}")})


def read(struct: Pointer, names: str) -> dict[str, Any]:
    """The named fields as Python values. None stands for NULL and NaN."""

    def convert(kind: Any, value: Any) -> Any:
        if kind.kind == "enum":
            return kind.elements[value].rsplit("_", 1)[1].lower()
        if kind.kind == "pointer":
            return text(value) if value else None
        return None if value != value else value

    fields = dict(ffi.typeof(struct[0]).fields)
    return {name: convert(fields[name].type, getattr(struct, name)) for name in names.split()}


class Texts:
    """An array of C strings."""

    def __init__(self, values: Iterable[object]) -> None:
        self.strings = [c_text(value) for value in values]
        self.pointer = ffi.new("char *[]", self.strings)


class Struct:
    """A struct for the library to read, which keeps alive all that its fields point to."""

    def __init__(self, name: str, /, **fields: object) -> None:
        self.pointer = blank(name)
        self.kept: list[object] = []
        if name.endswith("_options"):
            getattr(lib, f"mercer_{name}_init")(self.pointer, self.pointer.size)
        self.set(**fields)

    def set(self, **fields: Any) -> None:
        """A field given as None keeps its default."""
        for name, value in fields.items():
            if value is None:
                continue
            try:
                converted = c_value(value)
                setattr(self.pointer, name, converted)
            except (TypeError, OverflowError, KeyError):
                raise TypeError(f"{name} cannot be {value!r}") from None
            self.kept += [value, converted]
            if isinstance(converted, float) and math.isnan(converted):  # which means the default
                raise ValueError(f"{name} cannot be NaN")
