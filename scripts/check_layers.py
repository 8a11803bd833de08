"""Check that each folder of C uses only what its place in the design allows."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder of src/ may include itself and those before it.
LAYERS = [
    "base",
    "simd",
    "linalg",
    "data",
    "kernel",
    "loss",
    "gram",
    "solver",
    "model",
    "learn",
    "fit",
    "study",
]

# What only one folder may mention.
CONFINED = {
    "src/simd": re.compile(
        r"\w*intrin\.h|arm_neon\.h|\b_mm\d*_\w+|\b__m(?:mask)?\d+|\bv\w+q_[fsu](?:8|16|32|64)\b"
    ),
    "src/linalg": re.compile(
        r"\b(?:cblas|openblas|LAPACKE?)_\w+|\b(?:cblas|lapacke?)\.h|\b[sd][a-z0-9]{3,5}_(?=\s*\()"
    ),
}

# The solvers work the same on one process as on many, so they know nothing of ranks.
RANK_NAME = re.compile(r"\b(?:ranks_\w+|together|all_reduce|rank_count|MPI_\w+|mpi\.h)\b")
RANK_HEADERS = {Path("src/base/ranks.h"), Path("src/data/share.h")}

# Folders that may not include each other's headers.
SOLVERS = [Path("src/solver", name) for name in ("smo", "newton", "direct")]

# Folders of which the others may include just one header.
INTERFACES = {Path("src/gram"): Path("src/gram/gram.h")}

STRING = re.compile(r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
STRING_OR_COMMENT = re.compile(rf"({STRING.pattern})|/\*.*?\*/|//[^\n]*", re.DOTALL)
FLAG = re.compile(r"--[A-Za-z][\w-]*")
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def may_cross(source: Path, header: Path) -> bool:
    """Whether one file of src/ may include another."""
    if header.parts[1] not in LAYERS[: LAYERS.index(source.parts[1]) + 1]:
        return False
    if source.is_relative_to("src/solver") and header in RANK_HEADERS:
        return False
    for folder, interface in INTERFACES.items():
        if header.is_relative_to(folder) and not source.is_relative_to(folder):
            return header == interface
    return sum(folder in source.parents or folder in header.parents for folder in SOLVERS) < 2


def may_include(root: Path, source: Path, name: str) -> bool:
    """Whether `source` may include `name`, found beside it or else under src/."""
    beside = (root / source.parent / name).resolve()
    header = beside if beside.exists() else (root / "src" / name).resolve()
    if not header.exists() or not header.is_relative_to(root):
        return True
    target = header.relative_to(root).parts
    if target[0] == "src" and source.parts[0] == "src":
        return may_cross(source, Path(*target))
    return target[0] in ("include", source.parts[0])


def line_violations(root: Path, source: Path, line: str) -> Iterator[str]:
    if (found := INCLUDE.match(line)) and not may_include(root, source, found[1]):
        yield f"{source.parent} may not include {found[1]}"
    for folder, pattern in CONFINED.items():
        if (found := pattern.search(line)) and not source.is_relative_to(folder):
            yield f"{found[0]} belongs in {folder}"
    if source.is_relative_to("src/solver") and (found := RANK_NAME.search(STRING.sub("", line))):
        yield f"src/solver may not know of ranks, as {found[0]} does"
    if source.is_relative_to("src") and (found := FLAG.search("".join(STRING.findall(line)))):
        yield f"{found[0]} is the command's flag; name the option's field, as in {{time_limit}}"


def violations(root: Path, source: Path) -> Iterator[str]:
    if source.parts[0] == "src" and source.parts[1] not in LAYERS:
        yield f"{source}: src/{source.parts[1]} is not a layer"
        return
    text = (root / source).read_text()
    code = STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    for number, line in enumerate(code.splitlines(), start=1):
        for violation in line_violations(root, source, line):
            yield f"{source}:{number}: {violation}"


def main(root: Path) -> int:
    messages = [
        message
        for folder in ("include", "src", "cli", "examples")
        for path in sorted((root / folder).rglob("*.[ch]"))
        for message in violations(root, path.relative_to(root))
    ]
    for message in messages:
        print(message)
    return 1 if messages else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
