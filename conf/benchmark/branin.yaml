_target_: metaeval_hydra.problems.benchmarks.fixed
formula: branin
bounds: [[-5, 10], [0, 15]]
optima: [[-3.7860887053, 15]]
f_range: 642
shift: false
rotate: false
low_cost: 0.01
noise: 0
