import numpy as np

from metaeval_hydra import Benchmark


def make(dims, ratio):
    """A quadratic valley, whose steepest side is `ratio` times as curved as its floor."""
    dims = dims or 3
    weights = np.geomspace(1, ratio, dims)
    return Benchmark(lambda X: (X - 1) ** 2 @ weights, [(-5, 5)] * dims, x_opt=np.ones(dims), f_opt=0)
