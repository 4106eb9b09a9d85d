_target_: metaeval_hydra.problems.benchmarks.fixed
formula: himmelblau
bounds: [[-4, 4], [-4, 4]]
optima:
  - [3, 2]
  - [-2.805118086952745, 3.131312518250573]
  - [-3.779310253377747, -3.283185991286170]
  - [3.584428340330492, -1.848126526964404]
f_range: 309
shift: false
rotate: false
low_cost: 0.01
noise: 0
