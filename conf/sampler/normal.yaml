_target_: metaeval_hydra.samplers.Normal
spread: 0.25
