_target_: metaeval_hydra.problems.benchmarks.scalable
formula: rosenbrock
box: [-2, 3]
optimum: 1
f_range: 12000
min_dims: 2
shift: false
rotate: false
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
