_target_: metaeval_hydra.samplers.NormalCentered
spread: 0.25
