# Compressed sensing: 40 measurements cannot fix 120 unknowns, but among all exact fits the one of least l1 norm
# is the sparse signal itself. For noisy measurements, set the radius to the norm of the noise.
# Data: generated, from random signs and x6 = 3, x30 = -2, x57 = 1.5, x88 = -4, x109 = 0.5, with all others 0.
name: basis pursuit
data:
  path: data/sensing.csv
  target: measurement
intercept: false
loss: none
penalty:
  - {type: lasso, lambda: 1}
constraints:
  - {type: residual, radius: 0}
