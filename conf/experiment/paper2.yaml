# @package _global_
# van Rijn, Schmitt, Olhofer, van Leeuwen and Bäck (2018): 480 runs of Figure 2, and 80 more of Figure 1.
name: paper2
paper: paper2  # whose figures and claims the report adds
budget: 200
further_grids:  # each takes from the main grid what it does not name
  - model: rf
    optimiser: csa_cma
    benchmark: bohachevsky_mf,borehole
    optimiser.g_int: 1,2,3,5
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: gp,rbf,rf
      optimiser: sa_cma,csa_cma
      benchmark: bohachevsky_mf,booth,branin,himmelblau,camel,park91a,park91b,borehole
      seed: range(10)
