# @package _global_
# Does paper 1's ranking survive optima off the centre, and a search from a random start?
name: moved
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: dt,rf,svr,gp,auto,exact
      benchmark: ackley,bohachevsky,griewank,plane,rastrigin,rastrigin_scaled,rastrigin_skew,rosenbrock,schaffer,schwefel,sphere
      dims: 2,8,16
      benchmark.shift: false,true
      optimiser.start: best,random
