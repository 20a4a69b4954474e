"""Matrices as the solvers and the certificate see them."""
