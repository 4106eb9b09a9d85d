_target_: metaeval_hydra.problems.benchmarks.fixed
formula: camel
bounds: [[-2, 2], [-2, 2]]
optima: [[0.0898420131, -0.7126564030], [-0.0898420131, 0.7126564030]]
f_range: 57
shift: false
rotate: false
low_cost: 0.01
noise: 0
