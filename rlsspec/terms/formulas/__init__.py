"""The formulas of `type: expression`: reading them, and building CVXPY forms and blocks from them."""
