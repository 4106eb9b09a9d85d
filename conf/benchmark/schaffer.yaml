_target_: metaeval_hydra.problems.benchmarks.scalable
formula: schaffer
box: [-100, 100]
optimum: 0
f_range: 25
min_dims: 2
shift: false
rotate: false
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
