"""Solvers for a loss whose rows are read block by block."""
