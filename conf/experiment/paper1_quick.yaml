# @package _global_
defaults:
  - paper1
  - _self_
name: paper1_quick
hydra:
  sweeper:
    params:
      benchmark: ackley,griewank,rastrigin,rosenbrock,schwefel,sphere
      dims: 2,8
      n_samples: 16,64,256,512
