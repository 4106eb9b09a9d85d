# @package _global_
# The space-filling designs that paper 1 left as future work. 121 is a size that all of them can have.
name: designs
n_samples: 121
benchmark:
  shift: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      sampler: uniform,lhs,sobol,halton,hammersley,maximin,orthogonal
      benchmark: ackley,bohachevsky,griewank,plane,rastrigin,rastrigin_scaled,rastrigin_skew,rosenbrock,schaffer,schwefel,sphere
      dims: 2,8
      seed: range(3)
