estimator:
  _target_: metaeval_hydra.surrogates.Auto
  caution: 1.0
search_space:
  caution: {low: 0.0, high: 3.0}
