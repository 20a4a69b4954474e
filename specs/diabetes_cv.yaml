# The diabetes lasso, with lambda chosen by ten-fold cross-validation.
# Each fold is standardised by its own rows, and one_se takes the sparsest model that scores about as well as the best.
name: diabetes lasso, cross-validated
data:
  path: data/diabetes.csv
  target: progression
standardize: true
loss: half_squared
penalty:
  - {type: lasso, lambda: auto}
select: {method: cv, folds: 10, rule: one_se}
