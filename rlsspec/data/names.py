"""How columns and rows are called in results and messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlsspec.linalg.arrays import Array, Indices


@dataclass(frozen=True)
class DefaultNames(Sequence[str]):
    """x0, x1, …, made on demand because there may be millions."""

    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        found = range(self.size)[index]
        return [f"x{position}" for position in found] if isinstance(found, range) else f"x{found}"


@dataclass(frozen=True)
class RowNames:
    """Where each row came from: a 0-based position, or a line of a text file."""

    prefix: str = "row"
    numbers: Indices | None = None  # None: each row's own position

    def __call__(self, index: int) -> str:
        return f"{self.prefix} {index if self.numbers is None else self.numbers[index]}"

    def first(self, mask: Array) -> str:
        return self(int(np.argmax(mask)))

    def take(self, indices: Indices) -> RowNames:
        return RowNames(self.prefix, indices if self.numbers is None else self.numbers[indices])


POSITIONS = RowNames()
