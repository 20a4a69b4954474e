# A categorical becomes one column for each level. The group lasso keeps or drops those columns together,
# so it selects variables, where the lasso would select single levels.
# Data: generated. The rent depends on area, district and condition; the other three columns are dropped whole.
name: group lasso on categoricals
data:
  path: data/rents.csv
  target: rent
standardize: true
loss: half_squared
penalty:
  - {type: group_lasso, lambda: 10, groups: features}
