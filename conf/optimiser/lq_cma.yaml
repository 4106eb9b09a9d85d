_target_: metaeval_hydra.optimisers.baselines.LinearQuadraticCMA
sigma: 0.4
