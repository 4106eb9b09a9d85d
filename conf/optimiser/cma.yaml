# CMA-ES on the fitted surrogate, with paper 1's settings.
_target_: metaeval_hydra.optimisers.search.SurrogateSearch
generations: 250
population_per_dim: 20
sigma: 0.2
start: best      # the best sample, or random
bounds: repair   # or penalty, as in the paper
per_fold: false  # search each fold's model, and average
tolerance: 1.0e-7
