_target_: metaeval_hydra.problems.benchmarks.pymoo
function: zdt1    # a name that pymoo's get_problem takes, such as zdt1 or dtlz2
objectives: null  # where it can have any number; pymoo's own if left out
difficulty: null  # of dascmop1 to dascmop9: 1 to 16
noise: 0
