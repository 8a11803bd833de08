"""scikit-learn's Gaussian-process kernels as specs, whose numbers are functions of theta."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels

from ._library import Array

# PairwiseKernel's metrics: the spec, whose slot is gamma, and the defaults of its other arguments.
POLY = "poly(degree={degree}, gamma={{}}, coef0={coef0})", {"degree": 3, "coef0": 1}
METRICS: dict[str, tuple[str, dict[str, int]]] = {
    "chi2": ("chi2(gamma={{}})", {}),
    "laplacian": ("laplacian(gamma={{}})", {}),
    "linear": ("linear", {}),
    "poly": POLY,
    "polynomial": POLY,
    "rbf": ("rbf(gamma={{}})", {}),
    "sigmoid": ("sigmoid(gamma={{}}, coef0={coef0})", {"coef0": 1}),
}

Powers = tuple[tuple[int, float], ...]  # places in theta, each with an exponent


@dataclass
class Number:
    """A posynomial in the free hyperparameters, exp(theta). With no terms it is zero."""

    terms: dict[Powers, float] = field(default_factory=dict)

    def __add__(self, other: "Number") -> "Number":
        both = self.terms | other.terms
        return Number({key: self.terms.get(key, 0) + other.terms.get(key, 0) for key in both})

    def __mul__(self, other: "Number") -> "Number":
        product = Number()
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                powers = defaultdict[int, float](float)
                for place, power in left + right:
                    powers[place] += power
                product += Number({tuple(sorted(powers.items())): a * b})
        return product

    def __pow__(self, exponent: float) -> "Number":
        """Of a monomial."""
        [(powers, factor)] = self.terms.items()
        return Number({tuple((i, power * exponent) for i, power in powers): factor**exponent})

    def places(self) -> list[int]:
        return [place for powers in self.terms for place, _ in powers]

    def evaluate(self, theta: Array) -> tuple[float, Array]:
        """The value, and its gradient by theta."""
        value, gradient = 0.0, np.zeros(len(theta))
        for powers, factor in self.terms.items():
            term = factor * np.exp(sum(power * theta[place] for place, power in powers))
            value += float(term)
            for place, power in powers:
                gradient[place] += power * term
        return value, gradient


def constant(value: float) -> Number:
    return Number({(): float(value)})


Slot = Number | list[Number]  # a parameter, or a scale for each column


def numbers_in(slot: Slot) -> list[Number]:
    return slot if isinstance(slot, list) else [slot]


def is_free(slot: Slot) -> bool:
    return any(number.places() for number in numbers_in(slot))


@dataclass
class Covariance:
    """A kernel, plus white noise that a row shares only with itself."""

    template: str = ""  # a spec with {} for each slot; empty for zero
    slots: list[Slot] = field(default_factory=list)
    diagonal: Number | None = None  # the kernel's k(x, x), where that is the same for every x
    noise: Number = field(default_factory=Number)

    def term(self) -> str:
        """A spec cannot add bare numbers."""
        if self.template and not self.template.strip("{}*"):
            return f"{self.template}*constant(1)"
        return self.template

    def spec(self, theta: Array | None = None) -> str:
        """Without theta, it has `learn` for each free slot."""

        def write(slot: Slot) -> str:
            if theta is None and is_free(slot):
                return "learn" if isinstance(slot, list) else "learn(1)"  # a period needs a start
            at = np.empty(0) if theta is None else theta
            values = [number.evaluate(at)[0] for number in numbers_in(slot)]
            return repr(values if isinstance(slot, list) else values[0])

        return (self.term() or "constant(0)").format(*map(write, self.slots))

    def numbers(self) -> list[Number]:
        """Those of mercer_process."""
        free = [number for slot in self.slots if is_free(slot) for number in numbers_in(slot)]
        return [*free, self.noise]


def refuse(kernel: Any, reason: str) -> ValueError:
    return ValueError(f"mercer has no exact form of {kernel!r}: {reason}")


def add(a: Covariance, b: Covariance) -> Covariance:
    terms = [part.term() for part in (a, b) if part.template]
    template = f"({' + '.join(terms)})" if len(terms) == 2 else "".join(terms)
    diagonal = a.diagonal and b.diagonal and a.diagonal + b.diagonal
    return Covariance(template, a.slots + b.slots, diagonal, a.noise + b.noise)


def multiply(kernel: Any, a: Covariance, b: Covariance) -> Covariance:
    noise = a.noise * b.noise
    for noisy, other in (a, b), (b, a):
        if noisy.noise.terms:
            if other.diagonal is None:
                raise refuse(kernel, "its WhiteKernel multiplies a kernel that is not stationary")
            noise += noisy.noise * other.diagonal
    if not (a.template and b.template):
        return Covariance(diagonal=Number(), noise=noise)
    diagonal = a.diagonal and b.diagonal and a.diagonal * b.diagonal
    return Covariance(f"{a.template}*{b.template}", a.slots + b.slots, diagonal, noise)


def repeat(kernel: Any, base: Covariance, exponent: float) -> Covariance:
    """A power that no parameter can absorb, as a product."""
    if exponent % 1:
        raise refuse(kernel**exponent, "this kernel takes only whole exponents")
    return reduce(lambda a, b: multiply(kernel, a, b), [base] * int(exponent))


def read_hyperparameters(kernel: Any, place: int) -> dict[str, list[Number]]:
    """The kernel's free ones start at `place` in theta."""
    found = {}
    for each in kernel.hyperparameters:
        values = np.ravel(getattr(kernel, each.name))
        if each.fixed:
            found[each.name] = [constant(value) for value in values]
        else:
            found[each.name] = [Number({((place + j, 1),): 1}) for j in range(len(values))]
            place += len(values)
    return found


def radial(kernel: Any, start: str, lengths: list[Number], width: int) -> Covariance:
    """`start` is the spec up to its length. Several lengths become scales, as reciprocals."""
    if len(lengths) == 1:
        return Covariance(start + "length={})", [lengths[0]], constant(1))
    if len(lengths) != width:
        raise ValueError(f"{kernel!r} has {len(lengths)} length scales, for {width} columns")
    scales = [length**-1 for length in lengths]
    return Covariance(start + "length=1, scale={})", [scales], constant(1))


def pairwise(kernel: Any, gamma: Number) -> Covariance:
    if kernel.metric not in METRICS:
        raise refuse(kernel, f"the metric must be one of {', '.join(METRICS)}")
    template, defaults = METRICS[kernel.metric]
    arguments = defaults | (kernel.pairwise_kernels_kwargs or {})
    if "degree" in defaults and arguments["degree"] % 1:
        raise refuse(kernel, "the degree must be whole")
    diagonal = constant(1) if kernel.metric in ("chi2", "laplacian", "rbf") else None
    return Covariance(template.format(**arguments), [gamma] * ("gamma" in template), diagonal)


def translate_leaf(kernel: Any, width: int, place: int, exponent: float) -> Covariance:
    kind = type(kernel)  # not a subclass, which may compute anything
    if kind.__module__ != kernels.__name__ or kind is kernels.CompoundKernel:
        raise refuse(kernel, f"{kind.__name__} is not a kernel that it knows")
    given = read_hyperparameters(kernel, place)
    if kind is kernels.ConstantKernel:
        if kernel.constant_value == 0 and not kernel.n_dims:
            return Covariance(diagonal=Number())
        value = given["constant_value"][0] ** exponent
        return Covariance("{}", [value], value)
    if kind is kernels.WhiteKernel:
        return Covariance(diagonal=Number(), noise=given["noise_level"][0] ** exponent)
    if kind is kernels.PairwiseKernel:
        return repeat(kernel, pairwise(kernel, given["gamma"][0]), exponent)
    if kind is kernels.DotProduct:
        if exponent % 1:
            raise refuse(kernel**exponent, "this kernel takes only whole exponents")
        template = f"poly(degree={int(exponent)}, gamma=1, coef0={{}})"
        return Covariance(template, [given["sigma_0"][0] ** 2])
    lengths = given["length_scale"]
    if kind is kernels.Matern and kernel.nu == 0.5:
        shorter = [length * constant(1 / exponent) for length in lengths]
        return radial(kernel, "exponential(", shorter, width)
    if kind is kernels.Matern and kernel.nu != np.inf:
        return repeat(kernel, radial(kernel, f"matern(nu={kernel.nu}, ", lengths, width), exponent)
    lengths = [length * constant(exponent**-0.5) for length in lengths]
    if kind in (kernels.RBF, kernels.Matern):
        if len(lengths) == 1:
            return Covariance("rbf(gamma={})", [constant(0.5) * lengths[0] ** -2], constant(1))
        return radial(kernel, "rbf(", lengths, width)
    if len(lengths) > 1:
        raise ValueError(f"{kind.__name__} takes one length scale, not {len(lengths)}")
    if kind is kernels.RationalQuadratic:
        alpha = given["alpha"][0] * constant(exponent)
        return Covariance("rq(length={}, alpha={})", [lengths[0], alpha], constant(1))
    if width > 1:
        raise refuse(kernel, f"ExpSineSquared is a covariance on one column, not on {width}")
    slots: list[Slot] = [given["periodicity"][0], lengths[0]]
    return Covariance("periodic(period={}, length={})", slots, constant(1))


def translate(kernel: Any, width: int, place: int = 0, exponent: float = 1) -> Covariance:
    """kernel ** exponent, on `width` columns. Its hyperparameters start at `place` in theta."""
    kind = type(kernel)
    if kind is kernels.Exponentiation:
        if not kernel.exponent > 0:
            raise refuse(kernel, "the exponent must be positive")
        return translate(kernel.kernel, width, place, exponent * kernel.exponent)
    if kind not in (kernels.Sum, kernels.Product):
        return translate_leaf(kernel, width, place, exponent)
    each = exponent if kind is kernels.Product else 1
    a = translate(kernel.k1, width, place, each)
    b = translate(kernel.k2, width, place + kernel.k1.n_dims, each)
    return (
        multiply(kernel, a, b) if kind is kernels.Product else repeat(kernel, add(a, b), exponent)
    )
