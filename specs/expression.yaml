# A penalty written as a formula: a lasso on the six blood measurements, a ridge on the other
# four columns, and a term that pulls the effects of bmi and blood pressure together.
name: diabetes with a formula
data:
  path: data/diabetes.csv
  target: progression
standardize: true                # so w holds the standardised coefficients
loss: half_squared
penalty:
  type: expression
  lambda: 0.5
  # Positions count from 0, and a slice leaves out its end.
  formula: norm1(w[4:]) + a * sum_squares(w[:4]) + b * abs(w["bmi"] - w["bp"])
  parameters: {a: 0.1, b: 2}
