"""What each term means on a kernel model."""

from rlsspec.linalg.operator import Operator
from rlsspec.problem.expansion import Basis
from rlsspec.problem.problem import joins_box
from rlsspec.terms.columns import Columns
from rlsspec.terms.constraints.residual import Residual
from rlsspec.terms.functions.box import ElasticBox
from rlsspec.terms.functions.function import Block
from rlsspec.terms.penalties.gradient_norm import GradientNorm
from rlsspec.terms.penalties.laplacian import Laplacian
from rlsspec.terms.penalties.ridge import Ridge
from rlsspec.terms.penalties.tikhonov import Tikhonov
from rlsspec.terms.penalty import Term


def _is(term: Term, *kinds: type[Term]) -> bool:
    """A user's subclass with a formula of its own is a term on w."""
    return any(type(term).blocks is kind.blocks for kind in kinds)


def as_kernel_term(term: Term) -> Term:
    plain = isinstance(term, Tikhonov) and _is(term, Tikhonov) and term.matrix is None and term.center is None
    return Ridge(lam=term.lam, factors=term.factors) if plain else term  # type: ignore[attr-defined]


def acts_on_function(term: Term) -> bool:
    return _is(term, Ridge, Laplacian, GradientNorm, Residual)


def kernel_blocks(term: Term, columns: Columns, basis: Basis | None) -> list[Block]:
    """A term on w is written for every training row, and then limited to those that may have a coefficient."""
    term = as_kernel_term(term)
    blocks = term.blocks(columns)
    return blocks if basis is None or acts_on_function(term) else [_limited(block, basis) for block in blocks]


def _limited(block: Block, basis: Basis) -> Block:
    if block.on_predictions:
        return block
    if isinstance(box := block.function, ElasticBox) and joins_box(block):
        return Block(box.rows(basis.rows))
    embedding = basis.embedding
    return Block(block.function, Operator(embedding if block.operator is None else block.operator.matrix @ embedding))
