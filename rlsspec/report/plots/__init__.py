"""Pictures of results. Each function draws on `ax` or on a new figure, and returns the Figure. None uses pyplot."""

from rlsspec.report.plots.choice import plot
from rlsspec.report.plots.coefficients import plot_coefficients
from rlsspec.report.plots.convergence import plot_convergence
from rlsspec.report.plots.paths import plot_path
from rlsspec.report.plots.predictions import plot_boundary, plot_predictions
from rlsspec.report.plots.selection import plot_selection
from rlsspec.report.plots.signals import plot_signal

__all__ = [
    "plot",
    "plot_boundary",
    "plot_coefficients",
    "plot_convergence",
    "plot_path",
    "plot_predictions",
    "plot_selection",
    "plot_signal",
]
