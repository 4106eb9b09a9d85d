# NSGA-II on a fitted surrogate of each objective and limit, for several objectives.
_target_: metaeval_hydra.optimisers.nsga2.FrontSearch
generations: 200
population: 100
points: 50  # the most true calls, at points of the front that it predicts
