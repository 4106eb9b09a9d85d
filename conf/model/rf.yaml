estimator:
  _target_: metaeval_hydra.surrogates.RandomForest
  n_estimators: 100
  max_features: 0.3333333333333333
  min_samples_leaf: 1
search_space:
  max_features: {low: 0.1, high: 1.0}
  min_samples_leaf: {low: 1, high: 20, log: true}
