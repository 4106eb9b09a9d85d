def design(n, dims, rng, shape=0.5):
    """Random points that lie more densely near the walls, where a model extrapolates."""
    return rng.beta(shape, shape, (n, dims))
