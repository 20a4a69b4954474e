"""The exact route: whichever of three trees suit the problem."""

from collections.abc import Iterator
from functools import partial

from rlsspec.clock import OutOfTime, check_clock
from rlsspec.problem.problem import Problem
from rlsspec.solvers.referee import Referee
from rlsspec.solvers.solver import Solver
from rlsspec.solvers.subsets.convex_tree import convex_tree
from rlsspec.solvers.subsets.leaps import leaps, suits_leaps
from rlsspec.solvers.subsets.perspective import perspective
from rlsspec.solvers.subsets.search import Search, run_searches
from rlsspec.solvers.subsets.stepwise import seed
from rlsspec.solvers.subsets.switches import why_not_subsets
from rlsspec.solvers.subsets.threshold import threshold

_FEW_SWITCHES = 32  # so few that leaps and bounds is quick whatever the data
_HEAD_START = 10  # slices of work, before a second tree joins in
_LEAD = 2  # slices of the likelier tree for each of the other's


def _in_turns(trees: list[Iterator[None]]) -> Iterator[None]:
    """Which tree suits a problem cannot be told beforehand, so they share the time and the incumbents."""
    turn = -_HEAD_START
    while trees:
        tree = trees[-1 if turn >= 0 and turn % (_LEAD + 1) == 0 else 0]
        try:
            yield next(tree)
        except StopIteration:
            trees.remove(tree)
        turn += 1


def _steps(search: Search) -> Iterator[None]:
    trees = [leaps(search)] if suits_leaps(search) else []
    if search.restriction.is_squares and search.switches.single:
        relaxation_first = search.convex.box.has_l2 and search.switches.count > _FEW_SWITCHES
        trees.insert(0 if relaxation_first else len(trees), perspective(search))
    yield from _in_turns(trees)
    yield from convex_tree(search)  # also takes what round-off kept the others from settling


def follow(steps: Iterator[None], search: Search, referee: Referee) -> None:
    """Run a search until it is settled or has no more steps, within the limits of time and nodes."""
    if search.open:
        check_clock()
        for _ in steps:
            if not search.open:
                return
            search.report()
            check_clock()
            if referee.max_iterations and search.nodes >= referee.max_iterations:
                raise OutOfTime("the limit on nodes (max_iterations) was reached")


def _prove(referee: Referee, search: Search) -> None:
    follow(_steps(search), search, referee)


class BranchAndBound(Solver):
    takes_compressed = True

    def refusal(self, problem: Problem) -> str | None:
        return why_not_subsets(problem)

    def run(self, referee: Referee) -> None:
        run_searches(referee, [threshold, seed, partial(_prove, referee)])
