# @package _global_
# van Heiningen, van Stein and Bäck (2016): 9,900 runs.
name: paper1
paper: paper1  # whose figures and claims the report adds
optimiser:
  bounds: penalty
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dt,rf,svr,gp
      sampler: uniform,normal,lhs,normal_centered,wald_centered
      benchmark: ackley,bohachevsky,griewank,plane,rastrigin,rastrigin_scaled,rastrigin_skew,rosenbrock,schaffer,schwefel,sphere
      dims: 2,4,8,16,32
      n_samples: 16,32,64,128,256,512,1024,2048,4096
