_target_: metaeval_hydra.problems.samplers.Normal
spread: 0.25
