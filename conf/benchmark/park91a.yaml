_target_: metaeval_hydra.problems.benchmarks.fixed
formula: park91a
bounds: [[0, 1], [0, 1], [0, 1], [0, 1]]
optima: [[0, null, null, 0]]  # null: free
f_range: 26
shift: false
rotate: false
low_cost: 0.01
noise: 0
