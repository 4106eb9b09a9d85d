_target_: metaeval_hydra.optimisers.assisted.CoAssisted
g_int: 10         # generations from one call of the true function to the next
population: null  # λ; 4 + floor(3 ln dims) if left out
lambda_pre: null  # candidates drawn each generation; 2λ if left out
sigma: 0.5
restart: true     # start anew when the search has collapsed or stalled, until the budget is spent
max_rows: 512     # of a larger archive, the surrogate learns from the nearest; null takes all
