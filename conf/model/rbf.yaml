estimator:
  _target_: metaeval_hydra.surrogates.Multiquadric
  width: 1.0
  smoothing: 1.0e-12
search_space:
  width: {low: 0.1, high: 30.0, log: true}
  smoothing: {low: 1.0e-12, high: 10.0, log: true}
