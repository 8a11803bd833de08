"""Fit one set of problems with two builds of the command, and list the model files that differ.

    compare_models.py OLD_MERCER NEW_MERCER

A change that only moves code should list none. The fits take every loss, kernel and method.
"""

import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

MADE = {
    "tiny": "moons --rows 60 --noise 0.3",
    "moons": "moons --rows 7000 --noise 0.3",
    "wide": "xor --rows 1500 --features 20 --noise 0.3",
    "small": "gaussian --rows 250 --features 3",
    "smooth": "gaussian --rows 2500 --features 4",
    "deep": "gaussian --rows 2000 --features 100",
    "line": "sine --rows 40",
}
KERNELS = [
    "linear",
    "poly(degree=2, gamma=0.1)",
    "exponential",
    "matern(nu=2.5)",
    "matern(nu=0.8)",
    "laplacian",
    "sigmoid(gamma=0.01)",
    "tanimoto",
    "2*rbf * linear + constant(2)",
    "rff(100) | rotate + relu(20)",
]
FITS = [
    *(f"{data} --kernel '{kernel}'" for data in ("wide", "counts") for kernel in KERNELS),
    *(f"small --kernel '{kernel}'" for kernel in KERNELS),
    *(f"{data} -C 10" for data in ("tiny", "moons", "wide", "classes", "counts", "texts")),
    *(f"{data} --loss logistic" for data in ("tiny", "wide", "classes", "counts", "texts")),
    *(f"smooth --loss {loss}" for loss in ("squared", "epsilon", "huber", "quantile", "one-class")),
    "counts --kernel chi2",
    "wide --loss squared-hinge",
    "wide --nu 0.5",
    "wide --probability",
    "wide --loss logistic --kernel linear",
    "wide --loss logistic --centers 100",
    "moons --loss logistic --centers 100",
    "moons --loss squared --centers 200 --center-choice pivoted",
    "classes --loss logistic --centers 50",
    "classes --loss squared --task classify",
    "counts --loss squared",
    "texts --loss squared",
    "deep --solver cg",
    "deep -C 1000",
    "smooth --loss epsilon --nu 0.3",
    "smooth --solver direct",
    "smooth --solver cg --kernel linear",
    "smooth -C 1e9",
    "smooth --no-intercept --kernel sigmoid",
    "small --solver gd",
    "small --solver gd --kernel linear",
    "small --lambda 0 --kernel exponential",
    "line --lambda 0 --kernel 'legendre(60)'",
    "line --kernel 'fourier(5) | scale(2)'",
    "line --kernel 'monomials(4) | first(3)'",
]


def libsvm_text(rows: int, columns: int, entries: int, classes: int) -> str:
    """Small counts, of which each class has more in columns of its own."""
    draw = random.Random(0)
    lines = []
    for row in range(rows):
        label = row % classes
        cells = (
            f"{j + 1}:{draw.randint(1, 2 + 2 * (j % classes == label)) / 4}"
            for j in sorted(draw.sample(range(columns), entries))
        )
        lines.append(f"{label} {' '.join(cells)}\n")
    return "".join(lines)


def fit(command: str, arguments: str, folder: Path) -> bytes:
    model = folder / "model"
    line = [command, "fit", *shlex.split(arguments), "-o", str(model)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(f"{command} fit {arguments}: {done.stderr}")
    return model.read_bytes()


def main(old: str, new: str, folder: Path) -> int:
    for name, shape in MADE.items():
        subprocess.run([old, "make", *shape.split(), "-q", "-o", folder / name], check=True)
    (folder / "counts").write_text(libsvm_text(1500, 200, 10, 2))
    (folder / "texts").write_text(libsvm_text(1500, 5000, 60, 3))
    (folder / "classes").write_text(libsvm_text(600, 80, 70, 10))
    changed = [line for line in FITS if fit(old, line, folder) != fit(new, line, folder)]
    print(*changed, f"{len(changed)} of {len(FITS)} model files differ", sep="\n")
    return 1 if changed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        old, new = (str(Path(path).resolve()) for path in sys.argv[1:3])
        sys.exit(main(old, new, Path(scratch)))
