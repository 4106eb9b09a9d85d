_target_: metaeval_hydra.problems.benchmarks.scalable
formula: rastrigin
box: [-5.12, 5.12]
optimum: 0
f_range: 90
shift: false
rotate: false
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
