# @package _global_
defaults:
  - paper2
  - _self_
name: paper2_quick
budget: 80
hydra:
  sweeper:
    params:
      seed: range(3)
