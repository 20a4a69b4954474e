# The Laplacian SVM. Two rows have a label, and the other 198 have an empty target.
# The graph term keeps the boundary in the gap between the moons, so every row gets its own moon's label.
# Heat weights weaken long edges, or one stray point would bridge that gap.
# Compare two_moons_svm.yaml. Data: generated, two noisy half circles; the first 100 rows are the upper one.
name: LapSVM on two moons
data:
  path: data/two_moons.csv
  target: moon
model: {type: kernel, kernel: gaussian, gamma: 4}
loss: hinge
penalty:
  - {type: ridge, lambda: 0.001}
  - {type: laplacian, lambda: 10000, neighbors: 6, weights: heat}
