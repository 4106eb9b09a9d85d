# scikit-learn's Kriging as it came in 2018, when its default kernel was fixed.
estimator:
  _target_: sklearn.gaussian_process.GaussianProcessRegressor
  optimizer: null
