"""Markdown tables, ready to paste into the docs."""

from collections.abc import Sequence
from statistics import geometric_mean


def seconds(value: float) -> str:
    return f"{value:#.3g}".rstrip(".")


def marked(text: str, passed: bool) -> str:
    return text if passed else f"{text} (!)"


def print_table(title: str, rows: Sequence[dict[str, str]]) -> None:
    if not rows:
        return
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print()
    if any("(!)" in cell for line in lines for cell in line):
        print("(!) This answer fails its check. Such a time of mercer's gets no ratio.")


def print_ratios(what: str, ratios: Sequence[float]) -> None:
    if ratios:
        print(
            f"{what}: {geometric_mean(ratios):.2f}× in geometric mean, "
            f"{min(ratios):.2f}× at worst (rows: {len(ratios)})"
        )
