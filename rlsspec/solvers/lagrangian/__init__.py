"""Any sum of terms with a prox or a gradient: the method of multipliers, with Newton's method inside."""
