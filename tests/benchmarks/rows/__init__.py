"""Every row, by name. One file holds each family."""

from rows import glm, kernel, lasso, selection, small, subsets, svm, tv

FAMILIES = (lasso, selection, glm, kernel, svm, subsets, tv, small)
ROWS = {row.name: row for family in FAMILIES for row in family.ROWS}
