# Tune on the true value at the model's optimum, on designs that the run's metrics never use.
_target_: metaeval_hydra.experiments.tuning.tuners.ByOptimum
trials: 30
designs: 5
budget: null     # the most true calls that tuning may spend; a command needs it
fit_timeout: 30  # seconds for one fit of a trial
