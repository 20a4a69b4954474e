"""Every solver: the name that a spec gives it, and its class in `rlsspec.solvers`, which is loaded only when needed.

Fastest first: `auto` goes down a list, and so does a name that several routes share.
"""

Route = tuple[str, str]

LINEAR: tuple[Route, ...] = (
    ("closed_form", "closed_form.solver:ClosedForm"),
    ("newton", "smooth.solver:NewtonCg"),
    ("coordinate_descent", "coordinate.solver:CoordinateDescent"),
    ("taut_string", "total_variation.chain:ChainDenoising"),
    ("taut_string", "total_variation.grid:GridDenoising"),
    ("interior_point", "total_variation.banded:BandedNewton"),
    ("dual_gradient", "total_variation.graph:GraphDenoising"),
    ("interior_point", "total_variation.sparse:SparseNewton"),
    ("fused_blocks", "total_variation.fused:FusedLasso"),
    ("dual_coordinate_descent", "piecewise.solver:PiecewiseLinear"),
    ("coordinate_descent", "square_root:SquareRoot"),
    ("branch_and_bound", "subsets.branch_and_bound:BranchAndBound"),
    ("cvxpy", "subsets.mixed_integer:MixedInteger"),
    ("scip", "subsets.mixed_integer:Scip"),
    ("forward", "subsets.greedy:Forward"),
    ("backward", "subsets.greedy:Backward"),
    ("pareto", "residual:NormBall"),
    ("pareto", "residual:BasisPursuit"),
    ("fista", "classical.fista:Fista"),
    ("augmented_lagrangian", "lagrangian.solver:AugmentedLagrangian"),
    ("admm", "classical.admm:Admm"),
    ("cvxpy", "conic.solver:AnyBackEnd"),
    ("dual_qp", "kernel.dual_qp:LinearDualQp"),
    ("clarabel", "conic.solver:Clarabel"),
    ("osqp", "conic.solver:Osqp"),
    ("ecos", "conic.solver:Ecos"),
    ("scs", "conic.solver:Scs"),
    ("split_bregman", "classical.split_bregman:SplitBregman"),
    ("ista", "classical.ista:Ista"),
    ("lars", "classical.lars:Lars"),
    ("saga", "classical.saga:Saga"),
    ("svrg", "classical.svrg:Svrg"),
    ("lbfgsb", "classical.lbfgsb:Lbfgsb"),
    ("subgradient", "classical.subgradient:Subgradient"),
)
KERNEL_WITH_RIDGE: tuple[Route, ...] = (
    ("closed_form", "kernel.closed_form:KernelClosedForm"),
    ("dual_coordinate_descent", "kernel.dual:KernelDual"),
    ("newton", "kernel.newton:KernelNewton"),
    ("dual_qp", "kernel.dual_qp:DualQp"),
    ("cvxpy", "kernel.factor:KernelFactor"),
    ("clarabel", "kernel.factor:Clarabel"),
    ("osqp", "kernel.factor:Osqp"),
    ("ecos", "kernel.factor:Ecos"),
    ("scs", "kernel.factor:Scs"),
)
STREAMED: tuple[Route, ...] = (
    ("coordinate_descent", "streamed.newton:StreamedNewton"),
    ("admm", "streamed.consensus:ConsensusAdmm"),
)

SOLVER_NAMES = ("auto", *dict(LINEAR + KERNEL_WITH_RIDGE + STREAMED))
