import numpy as np


def search(run, step=0.5):
    """Try a step each way along every axis from the best point, and halve the step if none is better."""
    directions = np.vstack([np.eye(run.dims), -np.eye(run.dims)])
    while step > 1e-9:
        best = run.y.argmin()
        if run.call(run.X[best] + step * directions).min() >= run.y[best]:
            step /= 2
