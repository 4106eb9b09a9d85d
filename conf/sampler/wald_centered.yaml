_target_: metaeval_hydra.samplers.WaldCentered
spread: 0.25
