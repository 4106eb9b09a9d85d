_target_: metaeval_hydra.problems.samplers.NormalCentered
spread: 0.25
