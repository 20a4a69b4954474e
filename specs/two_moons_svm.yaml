# An SVM learns from the two labelled rows alone, so it draws a straight line between them and cuts both moons.
# This is two_moons_lapsvm.yaml with the graph term at 0, where it does nothing but admit the unlabelled rows.
# Data: generated, two noisy half circles; the first 100 rows are the upper one.
name: SVM on two moons
data:
  path: data/two_moons.csv
  target: moon
model: {type: kernel, kernel: gaussian, gamma: 4}
loss: hinge
penalty:
  - {type: ridge, lambda: 0.001}
  - {type: laplacian, lambda: 0, neighbors: 6, weights: heat}
