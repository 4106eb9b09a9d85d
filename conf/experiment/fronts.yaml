# @package _global_
# Paper 1's question of a front: does the model with the best R² find the best one?
defaults:
  - override /benchmark: suite/pymoo
  - override /optimiser: nsga2
name: fronts
optimiser:
  generations: 60
  population: 50
  points: 30
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dt,rf,svr,rbf,gp,auto,exact
      benchmark.function: zdt1,zdt2,zdt3,dtlz2,dtlz7,wfg4
      dims: 6
      n_samples: 8N,16N,32N
      seed: range(2)
further_grids:
  - benchmark.function: bnh,srn,tnk,osy,welded_beam,kursawe
    dims: "null"  # their own
