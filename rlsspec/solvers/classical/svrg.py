"""Xiao and Zhang's proximal SVRG: stochastic proximal gradient steps, corrected by each epoch's first full gradient."""

from collections.abc import Iterator

from rlsspec.linalg.arrays import Array
from rlsspec.solvers.classical.composite import Composite, Point
from rlsspec.solvers.classical.stochastic import Batch, Move, Stochastic, draws


class Svrg(Stochastic):
    def epochs(self, composite: Composite, batches: list[Batch], start: Point, move: Move) -> Iterator[Array]:
        x = start.x
        for drawn in draws(batches):
            snapshot = composite.at(x).slopes[0]
            total = composite.adjoint([snapshot])
            for batch in drawn:
                x = move(x, total + len(batches) * batch.adjoint(batch.slopes(x) - snapshot[batch.rows]))
            yield x
