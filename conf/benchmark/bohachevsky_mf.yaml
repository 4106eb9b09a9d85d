_target_: metaeval_hydra.problems.benchmarks.fixed
formula: bohachevsky
bounds: [[-5, 5], [-5, 5]]
optima: [[0, 0]]
f_range: 76
shift: false
rotate: false
low_cost: 0.01
noise: 0
