# scikit-learn's forest as it came in 2018.
estimator:
  _target_: sklearn.ensemble.RandomForestRegressor
  n_estimators: 10
