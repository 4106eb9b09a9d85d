# @package _global_
# van Rijn, Schmitt, Olhofer, van Leeuwen and Bäck (2018): 480 runs of Figure 2, 80 more of Figure 1,
# and 36 single fits of the authors' models.
name: paper2
paper: paper2  # whose figures and claims the report adds
budget: 200
further_grids:  # each takes from the main grid what it does not name
  - model: rf
    optimiser: csa_cma
    benchmark: bohachevsky_mf,borehole
    optimiser.g_int: 1,2,3,5
  - model: stock/rf_2018,stock/gp,stock/gp_2018,rbf
    optimiser: random  # so that a run's fit_seconds is one fit to all its calls
    benchmark: himmelblau,park91a,borehole  # 2-D, 4-D and 8-D
    budget: 250,500,750
    seed: 0
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: gp,rbf,rf
      optimiser: sa_cma,csa_cma
      benchmark: bohachevsky_mf,booth,branin,himmelblau,camel,park91a,park91b,borehole
      seed: range(10)
