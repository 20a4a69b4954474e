# Laplacian regularised least squares. Two rows have a label, and the other 198 have an empty target.
# The graph term carries each label round its own ring, which the kernel alone could not do.
# Data: generated, two noisy rings.
name: LapRLS from two labels
data:
  path: data/rings.csv
  target: ring
model: {type: kernel, kernel: gaussian, gamma: 2}
task: classification
loss: squared
penalty:
  - {type: ridge, lambda: 0.0001}
  - {type: laplacian, lambda: 10000, neighbors: 8}
