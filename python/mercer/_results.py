"""Results that print as tables and convert to pandas."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, overload

from ._machines import KernelClassifier, KernelRegressor

Row = dict[str, Any]
# A longer text keeps its head and its tail, and some more between them.
WIDEST, HEAD, BETWEEN, TAIL = 60, 20, 20, 14


def cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def abridge(text: str, focus: int) -> str:
    """The head, the tail, and the characters around `focus`."""
    first = focus - BETWEEN // 2
    if len(text) <= WIDEST:
        return text
    if first <= HEAD:
        return f"{text[: HEAD + BETWEEN]}...{text[-TAIL:]}"
    if first + BETWEEN >= len(text) - TAIL:
        return f"{text[:HEAD]}...{text[-BETWEEN - TAIL :]}"
    return f"{text[:HEAD]}...{text[first : first + BETWEEN]}...{text[-TAIL:]}"


def shorten(texts: list[str]) -> list[str]:
    """Texts that would look alike are shown around their first difference, or else whole."""
    shown = {text: abridge(text, 0) for text in texts}
    for whole in (False, True):
        alike = defaultdict(list)
        for text, short in shown.items():
            alike[short].append(text)
        for group in alike.values():
            if len(group) > 1:
                shared = len(os.path.commonprefix(group))
                shown |= {text: text if whole else abridge(text, shared) for text in group}
    return [shown[text] for text in texts]


class Table(Sequence[Row]):
    """A dict for each candidate. A value that does not apply is None."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows[index]

    def __repr__(self) -> str:
        columns = [["", *map(str, range(len(self)))]]
        for name in self[0]:
            values = [row[name] for row in self]
            if not all(value is None or type(value) is list for value in values):
                cells = list(map(cell, values))
                columns.append([name, *(shorten(cells) if name == "kernel" else cells)])
        padded = [[text.ljust(max(map(len, column))) for text in column] for column in columns]
        return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each candidate."""
        import pandas

        return pandas.DataFrame(self._rows)


class Comparison(Table):
    """The candidates of `compare`, in the order given. `best` is the index of the best."""

    def __init__(
        self,
        rows: list[Row],
        metric: str,
        best: int,
        estimators: list[KernelClassifier | KernelRegressor],
    ) -> None:
        super().__init__(rows)
        self.metric, self.best, self._estimators = metric, best, estimators

    def estimator(self, index: int | None = None) -> KernelClassifier | KernelRegressor:
        """A new estimator with a candidate's settings, by default the best's, ready to fit."""
        chosen = self._estimators[self.best if index is None else index]
        return type(chosen)(**chosen.get_params(deep=False))

    def __repr__(self) -> str:
        return f"{super().__repr__()}\nbest by {self.metric}: candidate {self.best}"
