"""The stock recipe: what a careful user would write with scikit-learn and pycma."""

import warnings

import cma
import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

MODELS = {
    "dt": DecisionTreeRegressor(random_state=0),
    "rf": RandomForestRegressor(100, max_features=1 / 3, random_state=0),
    "svr": SVR(),
    "gp": GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(1e-3), normalize_y=True),
}


def fitted(name, X, y):
    """A function that predicts. The SVR sees standardised outputs."""
    mean, spread = (y.mean(), y.std()) if name == "svr" else (0.0, 1.0)
    with warnings.catch_warnings(action="ignore"):
        model = clone(MODELS[name]).fit(X, (y - mean) / spread)
    return lambda points: mean + spread * model.predict(points)


def search(predict, start, seed):
    """Paper 1's settings, and otherwise pycma's defaults."""
    options = {"popsize": 20 * len(start), "maxiter": 250, "seed": seed + 1, "verbose": -10, "verb_log": 0}
    strategy = cma.CMAEvolutionStrategy(start, 0.2, options)
    best, best_value = start, predict(start[None])[0]
    while not strategy.stop():
        points = np.array(strategy.ask())
        values = np.where((np.abs(points) <= 1).all(1), predict(points), 1e10)
        strategy.tell(list(points), values.tolist())
        if values.min() < best_value:
            best, best_value = points[values.argmin()], values.min()
    return best


def run(name, X, y, folds, seed):
    """The pooled out-of-fold R², and the optimum of a fit to all the data."""
    predicted = np.empty(len(y))
    for train, test in folds:
        predicted[test] = fitted(name, X[train], y[train])(X[test])
    return 1 - np.mean((y - predicted) ** 2) / y.var(), search(fitted(name, X, y), X[y.argmin()], seed)
