"""What problem was posed, and how large it is."""

from dataclasses import dataclass

import numpy as np

from rlsspec.problem.binding import Binding
from rlsspec.report.formula import statement_facts
from rlsspec.results.text import counted, facts, paragraphs, visible


@dataclass(frozen=True)
class Sizes:
    rows: int  # those in use
    columns: int  # of X, after encoding; 0 for a signal
    coefficients: int  # for each target
    targets: int  # columns of `coef`
    classes: int = 0
    unlabelled: int = 0
    sparse: bool = False
    left_out: int = 0  # rows of a table that have an empty cell or no weight

    @classmethod
    def of(cls, binding: Binding) -> Sizes:
        data, classes = binding.data, binding.targets.classes
        return cls(
            binding.fixed.design.observations if data.streamed else len(data.y),
            0 if data.X is None else data.X.shape[1],
            binding.columns.count,
            binding.columns.targets,
            0 if classes is None else len(classes),
            0 if data.labelled is None else int(np.count_nonzero(~data.labelled)),
            hasattr(data.X, "nnz"),
            0 if data.table is None else len(data.table) - len(data.y),
        )

    def __str__(self) -> str:
        counts = ((self.unlabelled, "unlabelled"), (self.left_out, "more left out"))
        parts = [counted(self.rows, "row") + "".join(f" ({count:,} {what})" for count, what in counts if count)]
        if self.columns:
            parts.append(counted(self.columns, "sparse column" if self.sparse else "column"))
        if self.classes:
            parts.append(f"{self.classes:,} classes")
        elif self.targets > 1:
            parts.append(f"{self.targets:,} targets")
        if (coefficients := self.coefficients * self.targets) != self.columns:
            parts.append(counted(coefficients, "coefficient"))
        return ", ".join(parts)


def heading(binding: Binding, along_path: bool = False) -> str:
    """The spec's name, the problem, and the size of its data."""
    spec, data = binding.spec, binding.data
    if along_path and spec.auto_term is None:
        spec = spec.model_copy(update={"penalty": (spec.penalty[0].model_copy(update={"lam": "auto"}),)})
    problem = statement_facts(spec, data.weights is not None, data.offset is not None)
    return paragraphs(spec.name and visible(spec.name), facts([*problem, ("data", Sizes.of(binding))]))
