_target_: metaeval_hydra.optimisers.optuna_baselines.OptunaTPE
batch: 1  # trials asked for at a time
