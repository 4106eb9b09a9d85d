_target_: metaeval_hydra.problems.benchmarks.fixed
formula: park91b
bounds: [[0, 1], [0, 1], [0, 1], [0, 1]]
optima: [[0, 0, 0, null]]  # null: free
f_range: 5.3
shift: false
rotate: false
low_cost: 0.01
noise: 0
