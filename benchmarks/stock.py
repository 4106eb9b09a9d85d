"""The stock recipe: what a careful user would write with scikit-learn and pycma."""

import warnings

import cma
import numpy as np
from scipy.interpolate import RBFInterpolator
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

MODELS = {
    "dt": DecisionTreeRegressor(random_state=0),
    "rf": RandomForestRegressor(100, max_features=1 / 3, random_state=0),
    "svr": SVR(),
    "gp": GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(1e-3), normalize_y=True),
}
QUIET = {"verbose": -10, "verb_log": 0}


def fitted(name, X, y, **settings):
    """A function that predicts. The SVR and the RBF see standardised data."""
    if name == "linear":
        return LinearRegression().fit(X, y).predict
    mean, spread = (y.mean(), y.std()) if name in ("svr", "rbf") else (0.0, 1.0)
    if name == "rbf":
        centre, scale = X.mean(0), X.std(0)
        fit = RBFInterpolator((X - centre) / scale, (y - mean) / spread, None, 1e-9, "multiquadric", 1)
        return lambda points: mean + spread * fit((points - centre) / scale)
    with warnings.catch_warnings(action="ignore"):
        model = clone(MODELS["gp" if name == "auto" else name]).set_params(**settings)
        model.fit(X, (y - mean) / spread)
    if name == "auto":  # its prediction needs the variance too, up to this size
        return lambda points: model.predict(points, True)[0] if len(X) <= 256 else model.predict(points)
    return lambda points: mean + spread * model.predict(points)


def search(predict, start, seed, generations=250, population_per_dim=20):
    """Paper 1's settings, and otherwise pycma's defaults."""
    options = {"popsize": population_per_dim * len(start), "maxiter": generations, "seed": seed + 1} | QUIET
    strategy = cma.CMAEvolutionStrategy(start, 0.2, options)
    best, best_value = start, predict(start[None])[0]
    while not strategy.stop():
        points = np.array(strategy.ask())
        values = np.where((np.abs(points) <= 1).all(1), predict(points), 1e10)
        strategy.tell(list(points), values.tolist())
        if values.min() < best_value:
            best, best_value = points[values.argmin()], values.min()
    return best


def cross_validated(name, X, y, folds, **settings):
    """The pooled out-of-fold R², and the folds' models."""
    predicted, fits = np.empty(len(y)), []
    for test in folds:
        fits.append(fitted(name, X[~test], y[~test], **settings))
        predicted[test] = fits[-1](X[test])
    return 1 - np.mean((y - predicted) ** 2) / y.var(), fits


def run(name, X, y, folds, seed):
    """R², and the optimum of a fit to all the data."""
    return cross_validated(name, X, y, folds)[0], search(fitted(name, X, y), X[y.argmin()], seed)
