_target_: metaeval_hydra.problems.benchmarks.scalable
formula: sphere
box: [-100, 100]
optimum: 0
f_range: 20000
shift: false
rotate: false
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
