"""Ways to find an optimum within a budget of calls. All work in [-1, 1] coordinates and minimise."""
