"""From a table of results to a ranking of models, a verdict and the next points to simulate."""
