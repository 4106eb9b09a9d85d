_target_: metaeval_hydra.problems.benchmarks.fixed
formula: borehole
bounds: [[0.05, 0.15], [100, 50000], [63070, 115600], [990, 1110], [63.1, 116], [700, 820], [1120, 1680], [9855, 12045]]
optima: [[0.15, 100, 115600, 1110, 116, 700, 1120, 12045]]
f_range: 302
shift: false
rotate: false
low_cost: 0.01
noise: 0
