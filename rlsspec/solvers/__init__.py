"""Solvers propose answers to a referee. They never set a status."""
