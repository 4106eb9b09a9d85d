_target_: metaeval_hydra.problems.benchmarks.bbob
function: 1  # 1 to 24
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
