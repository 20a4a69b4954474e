"""Routes for problems whose design is a `KernelDesign`.

Such a problem is loss(Kw + b) + ridge·wᵀKw/2 + fᵀQf/2, with f = Kw and Q a sparse sum of graph terms; a `residual`
constraint may be there too. The box is empty, K is not centred, and unlabelled rows are rows of weight 0 in the loss.
At the optimum ridge·w + Qf + u = 0, for the loss's dual u.

- `parts.KernelParts.of(problem)` gives `ridge`, `graphs`, `labelled` and `design`. `why_not_plain` is the refusal
  that every route but the factor form shares. `parts.candidate(w, b, u)` makes a candidate with all its duals.
- `design.block(rows, columns)`, `design.diagonal` and `design.multiply(w)` give pieces of K without storing it, and
  `design.matrix` stores it all, if `design.fits`. `design.kernel` and `design.points` serve compiled loops.
- `folding.Folded(parts)` takes the graph into the kernel of the labelled rows: with G its `matrix()`, the dual is
  min loss*(u) + uᵀGu/(2·ridge), the outputs there are −Gu/ridge, and `lift(u)` gives w.
- `system.KernelSystem` solves (S·K + ridge)·w = g, for the `curvature.Curvature` S of a loss and the graphs.
"""
