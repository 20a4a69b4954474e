"""Ill-conditioned and singular problems, by orthogonal factors that never square the condition number."""

from collections.abc import Iterator, Sequence

import numpy as np

from rlsspec.clock import check_clock
from rlsspec.linalg.arrays import Array, dense
from rlsspec.linalg.subspace import ScaledSvd
from rlsspec.problem.problem import Problem
from rlsspec.solvers.least_squares import quadratic_blocks, squared_loss


def solve(problems: Sequence[Problem], strengths: Sequence[float]) -> Iterator[Array]:
    first = problems[0]
    loss, columns = squared_loss(first), first.design.shape[1]
    data = np.sqrt(loss.weights) * np.hstack([first.design.columns(), loss.center])
    if first.intercept:  # the means' own round-off would pass for a direction, such as among a full set of dummies
        level = np.sqrt(loss.weights) * np.ones((len(data), 1))
        data -= level @ (level.T @ data / np.vdot(level, level))
    if len(data) > data.shape[1]:
        data = np.linalg.qr(data, mode="r")
    for problem in problems:
        check_clock()
        stack = [data]
        for matrix, function in quadratic_blocks(problem):
            center = np.broadcast_to(function.center, (matrix.shape[0], problem.targets))
            stack.append(np.sqrt(function.weights) * np.hstack([dense(matrix), center]))
        if problem.box.has_l2:
            stack.append(np.sqrt(problem.box.l2) * np.eye(columns, data.shape[1]))
        system = np.vstack(stack)
        matrix, target = system[:, :columns], system[:, columns:]
        svd = ScaledSvd(matrix, None if problem.blocks or problem.box.has_l2 else first.design.blur)
        coef = svd.solve(target)
        coef += svd.solve(target - matrix @ coef)
        if len(svd.values) < columns and not svd.ambiguous:
            null = np.linalg.qr(svd.null_space())[0]
            coef -= null @ (null.T @ coef)  # of all minimisers, the shortest
        yield coef
