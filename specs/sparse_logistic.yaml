# Which of 30 measurements of cell nuclei tell a malignant tumour from a benign one?
# A logistic loss with the lasso gives probabilities from a few of them. The target is text; "malignant" is coded +1.
# Data: Breast Cancer Wisconsin (Diagnostic), by William H. Wolberg, W. Nick Street and Olvi L. Mangasarian,
# from the UCI Machine Learning Repository, as scikit-learn ships it.
name: sparse logistic regression
data:
  path: data/breast_cancer.csv
  target: diagnosis
standardize: true
loss: logistic
penalty:
  - {type: lasso, lambda: 0.02}
