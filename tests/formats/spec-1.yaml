format: 1
name: first format
data:
  path: absent.csv
  target: sold
  drop: [id]
  weights: count
  missing: mean
standardize: true
loss: logistic
penalty:
  - {type: lasso, lambda: 1e-2, factors: {town: 0.5}}
  - {type: ridge, lambda: 0.05}
constraints: {type: bounds, lower: {size: 0}}
solver: {type: auto, tolerance: 1e-9}
