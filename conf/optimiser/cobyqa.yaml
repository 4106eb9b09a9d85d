_target_: metaeval_hydra.optimisers.cobyqa.Cobyqa
radius: 0.5    # of the first trust region, where the box spans 2
start: random  # or centre; with n_samples, it is the best sample
