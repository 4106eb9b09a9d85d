_target_: metaeval_hydra.problems.benchmarks.scalable
formula: plane
box: [-100, 100]
optimum: null  # linear, so the optimum is on the wall
f_range: 200
shift: false
rotate: false
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
