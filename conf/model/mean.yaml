estimator:
  _target_: metaeval_hydra.surrogates.Mean
