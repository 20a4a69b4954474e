"""The general route: every convex spec compiled to CVXPY."""
