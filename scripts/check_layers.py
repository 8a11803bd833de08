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

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def may_include(root: Path, source: Path, name: str) -> bool:
    """Whether `source` may include `name`, found beside it or else under src/."""
    beside = (root / source.parent / name).resolve()
    header = beside if beside.exists() else (root / "src" / name).resolve()
    if not header.exists() or not header.is_relative_to(root):
        return True
    target = header.relative_to(root).parts
    if target[0] == "src" and source.parts[0] == "src":
        return target[1] in LAYERS[: LAYERS.index(source.parts[1]) + 1]
    return target[0] in ("include", source.parts[0])


def violations(root: Path, source: Path) -> Iterator[str]:
    if source.parts[0] == "src" and source.parts[1] not in LAYERS:
        yield f"{source}: src/{source.parts[1]} is not a layer"
        return
    code = COMMENT.sub(lambda found: "\n" * found[0].count("\n"), (root / source).read_text())
    for number, line in enumerate(code.splitlines(), start=1):
        if (found := INCLUDE.match(line)) and not may_include(root, source, found[1]):
            yield f"{source}:{number}: {source.parent} may not include {found[1]}"
        for folder, pattern in CONFINED.items():
            if (found := pattern.search(line)) and not source.is_relative_to(folder):
                yield f"{source}:{number}: {found[0]} belongs in {folder}"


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
