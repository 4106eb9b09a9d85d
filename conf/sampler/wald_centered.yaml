_target_: metaeval_hydra.problems.samplers.WaldCentered
spread: 0.25
