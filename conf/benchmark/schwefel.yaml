_target_: metaeval_hydra.problems.benchmarks.scalable
formula: schwefel
box: [-500, 500]
optimum: 420.96874636
f_range: 1800
confine: true  # the formula has lower values outside its box
shift: false
rotate: false
instance: null
low_quality: 1.0
low_cost: 0.01
noise: 0
