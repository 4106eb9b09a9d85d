defaults:
  - _self_
  - model: gp
  - sampler: lhs
  - benchmark: rosenbrock
  - optimiser: cma
  - tune: none
  - experiment: null
  - override hydra/job_logging: disabled

dims: null       # the benchmark's own size, or 2
n_samples: null  # a number, or a multiple of dims such as 32N; the optimiser's default if left out
budget: null     # the most calls of the true function, the design included
seed: 0

# These do not change a run's results.
name: metaeval       # the MLflow experiment
workers: null        # a number (all cores if left out), or tcp://HOST:PORT of a Dask scheduler
force: false         # repeat runs that have finished
dry_run: false       # only count the new runs and estimate their cost
time_limit: null     # seconds after which a run fails
max_model_mb: null   # a larger surrogate is not logged

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
