_target_: metaeval_hydra.samplers.Hammersley
