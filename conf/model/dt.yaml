estimator:
  _target_: metaeval_hydra.surrogates.DecisionTree
  max_depth: null
  min_samples_leaf: 1
search_space:
  min_samples_leaf: {low: 1, high: 20, log: true}
