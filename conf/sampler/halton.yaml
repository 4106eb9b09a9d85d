_target_: metaeval_hydra.problems.samplers.Halton
