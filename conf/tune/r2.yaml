# Tune on cross-validated R², nested in the run's folds. It calls no true function.
_target_: metaeval_hydra.experiments.tuning.tuners.ByAccuracy
trials: 30
fit_timeout: 30  # seconds for one fit of a trial
