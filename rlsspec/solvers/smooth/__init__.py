"""A smooth loss under sums of squares, such as ridge logistic regression: Newton's method with conjugate gradients."""
