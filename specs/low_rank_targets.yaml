# Six targets are fitted together. The nuclear norm makes their 10 × 6 matrix of coefficients low in rank,
# so that they share a few combinations of the inputs. Here it finds rank 2.
# Data: generated, from two hidden factors and noise.
name: low-rank multi-target regression
data:
  path: data/two_factors.csv
  target: [y0, y1, y2, y3, y4, y5]
loss: half_squared
penalty:
  - {type: nuclear, lambda: 0.4}
