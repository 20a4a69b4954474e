"""Regularised learning problems from a spec, with checked answers."""
