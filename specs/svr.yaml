# Support vector regression. Errors under epsilon cost nothing, so only rows on or outside that tube get a coefficient.
# Larger errors cost their size, not its square, so outliers hardly move the curve. This is scikit-learn's SVR at C = 1.
# Data: generated; sin(x)/x with Gaussian noise of standard deviation 0.07, and three outliers.
name: support vector regression
data:
  path: data/ripple.csv
  target: y
model: {type: kernel, kernel: gaussian, gamma: 0.1}
loss: {type: epsilon_insensitive, epsilon: 0.1, reduction: sum}
penalty:
  - {type: ridge, lambda: 0.5}
