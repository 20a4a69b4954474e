# Which of ten baseline measurements predict how diabetes progresses over a year?
# The lasso keeps some and sets the rest to exactly zero.
name: diabetes lasso
data:
  path: data/diabetes.csv
  target: progression
standardize: true
loss: half_squared
penalty:
  - {type: lasso, lambda: 0.5}
