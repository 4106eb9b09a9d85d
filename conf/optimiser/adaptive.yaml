_target_: metaeval_hydra.optimisers.adaptive.Adaptive
warm_start: null
