_target_: metaeval_hydra.problems.benchmarks.fixed
formula: booth
bounds: [[-10, 10], [-10, 10]]
optima: [[1, 3]]
f_range: 2594
shift: false
rotate: false
low_cost: 0.01
noise: 0
