"""Piecewise linear losses under lasso, ridge and bounds."""
