# @package _global_
# Every optimiser on paper 2's functions, at equal cost, but for optuna_gp, which needs PyTorch.
name: optimisers
budget: 60
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      optimiser: random,cobyqa,optuna_tpe,cma,plain_cma,lq_cma,sa_cma,csa_cma,adaptive
      benchmark: bohachevsky_mf,booth,branin,himmelblau,camel,park91a,park91b,borehole
      seed: range(5)
