_target_: metaeval_hydra.optimisers.baselines.PlainCMA
sigma: 0.4
