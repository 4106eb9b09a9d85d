estimator:
  _target_: metaeval_hydra.surrogates.Kriging
  trend: linear
  per_input: true
  min_nugget: 1.0e-10
  subset: 256
search_space:
  trend: [constant, linear, quadratic]
  per_input: [true, false]
  min_nugget: {low: 1.0e-10, high: 1.0, log: true}
