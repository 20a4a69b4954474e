"""Defazio, Bach and Lacoste-Julien's SAGA: stochastic proximal gradient steps, corrected by stored past gradients."""

from collections.abc import Iterator

from rlsspec.linalg.arrays import Array
from rlsspec.solvers.classical.composite import Composite, Point
from rlsspec.solvers.classical.stochastic import Batch, Move, Stochastic, draws


class Saga(Stochastic):
    def epochs(self, composite: Composite, batches: list[Batch], start: Point, move: Move) -> Iterator[Array]:
        # A row's gradient is its slope times the row, so the table holds only the slopes.
        x, table = start.x, start.slopes[0].copy()
        for drawn in draws(batches):
            total = composite.adjoint([table])  # afresh, so that round-off does not build up
            for batch in drawn:
                slopes = batch.slopes(x)
                change = batch.adjoint(slopes - table[batch.rows])
                x = move(x, total + len(batches) * change)
                total += change
                table[batch.rows] = slopes
            yield x
