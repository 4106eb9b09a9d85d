estimator:
  _target_: metaeval_hydra.surrogates.SupportVectors
  C: 1.0
  epsilon: 0.1
  gamma: 1.0
search_space:
  C: {low: 0.1, high: 10000.0, log: true}
  epsilon: {low: 0.001, high: 0.5, log: true}
  gamma: {low: 0.01, high: 10.0, log: true}
