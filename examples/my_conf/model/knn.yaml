estimator:
  _target_: sklearn.neighbors.KNeighborsRegressor
  n_neighbors: 5
search_space:  # optional, for tune=
  n_neighbors: {low: 1, high: 30, log: true}
  weights: [uniform, distance]
