# scikit-learn's Kriging as it comes. It learns an amplitude and one length scale.
estimator:
  _target_: sklearn.gaussian_process.GaussianProcessRegressor
