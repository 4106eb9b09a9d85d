"""The benchmarks' formulas. Each takes an (n, d) array in its own units and returns n values."""

import numpy as np
from numpy import cos, exp, pi, sin, sqrt

# Paper 1: any number of dimensions. Reports print these docstrings in their table of benchmarks.


def ackley(X: np.ndarray) -> np.ndarray:
    """20 - 20 exp(-0.2 sqrt(mean x^2)) + e - exp(mean cos(2 pi x))"""
    return 20 - 20 * exp(-0.2 * sqrt((X**2).mean(1))) + np.e - exp(cos(2 * pi * X).mean(1))


def bohachevsky(X: np.ndarray) -> np.ndarray:
    """sum x_i^2 + 2 x_(i+1)^2 - 0.3 cos(3 pi x_i) - 0.4 cos(4 pi x_(i+1)) + 0.7"""
    a, b = X[:, :-1], X[:, 1:]
    return (a**2 + 2 * b**2 - 0.3 * cos(3 * pi * a) - 0.4 * cos(4 * pi * b) + 0.7).sum(1)


def griewank(X: np.ndarray) -> np.ndarray:
    """sum x_i^2 / 4000 - prod cos(x_i / sqrt(i)) + 1"""
    return (X**2).sum(1) / 4000 - cos(X / sqrt(np.arange(1, X.shape[1] + 1))).prod(1) + 1


def plane(X: np.ndarray) -> np.ndarray:
    """x_1"""
    return X[:, 0].copy()


def rastrigin(X: np.ndarray) -> np.ndarray:
    """sum 10 + x_i^2 - 10 cos(2 pi x_i)"""
    return (10 + X**2 - 10 * cos(2 * pi * X)).sum(1)


def rastrigin_scaled(X: np.ndarray) -> np.ndarray:
    """rastrigin of 10^((i-1)/(N-1)) x_i"""
    return rastrigin(X * np.logspace(0, 1, X.shape[1]))


def rastrigin_skew(X: np.ndarray) -> np.ndarray:
    """rastrigin of 10 x_i where x_i > 0, else x_i"""
    return rastrigin(np.where(X > 0, 10 * X, X))


def rosenbrock(X: np.ndarray) -> np.ndarray:
    """sum 100 (x_(i+1) - x_i^2)^2 + (1 - x_i)^2"""
    a, b = X[:, :-1], X[:, 1:]
    return (100 * (b - a**2) ** 2 + (1 - a) ** 2).sum(1)


def schaffer(X: np.ndarray) -> np.ndarray:
    """sum s^0.25 (sin(50 s^0.1)^2 + 1), s = x_i^2 + x_(i+1)^2"""
    s = X[:, :-1] ** 2 + X[:, 1:] ** 2
    return (s**0.25 * (sin(50 * s**0.1) ** 2 + 1)).sum(1)


def schwefel(X: np.ndarray) -> np.ndarray:
    """sum 418.9829 - x_i sin(sqrt(abs(x_i)))"""
    return (418.9828872724339 - X * sin(sqrt(np.abs(X)))).sum(1)


def sphere(X: np.ndarray) -> np.ndarray:
    """sum x_i^2"""
    return (X**2).sum(1)


# Paper 2: fixed sizes, each with its low fidelity. The first five are from Dong et al. (2015), and the
# last three from Xiong, Qian and Wu (2013).


def bohachevsky_low(X: np.ndarray) -> np.ndarray:
    return bohachevsky(X * [0.7, 1]) + X.prod(1) - 12


def booth(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return (a + 2 * b - 7) ** 2 + (2 * a + b - 5) ** 2


def booth_low(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return booth(X * [0.4, 1]) + 1.7 * a * b - a + 2 * b


def _plain_branin(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return (b - 5.1 * a**2 / (4 * pi**2) + 5 * a / pi - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10


def branin(X: np.ndarray) -> np.ndarray:
    return _plain_branin(X) - 22.5 * X[:, 1]


def branin_low(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return _plain_branin(0.7 * X) - 15.75 * b + 20 * (0.9 + a) ** 2 - 50


def himmelblau(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return (a**2 + b - 11) ** 2 + (b**2 + a - 7) ** 2


def himmelblau_low(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return himmelblau(X * [0.5, 0.8]) + b**3 - (a + 1) ** 2


def camel(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    return 4 * a**2 - 2.1 * a**4 + a**6 / 3 + a * b - 4 * b**2 + 4 * b**4


def camel_low(X: np.ndarray) -> np.ndarray:
    return camel(0.7 * X) + X.prod(1) - 15


def park91a(X: np.ndarray) -> np.ndarray:
    a, b, c, d = X.T
    return (sqrt(a**2 + (b + c**2) * d) - a) / 2 + (a + 3 * d) * exp(1 + sin(c))


def park91a_low(X: np.ndarray) -> np.ndarray:
    a, b, c, _ = X.T
    return (1 + sin(a) / 10) * park91a(X) - 2 * a + b**2 + c**2 + 0.5


def park91b(X: np.ndarray) -> np.ndarray:
    a, b, c, d = X.T
    return 2 / 3 * exp(a + b) - d * sin(c) + c


def park91b_low(X: np.ndarray) -> np.ndarray:
    return 1.2 * park91b(X) - 1


def _flow(X: np.ndarray, a: float, b: float) -> np.ndarray:
    rw, r, tu, hu, tl, hl, length, kw = X.T
    log_ratio = np.log(r / rw)
    return a * tu * (hu - hl) / (log_ratio * (b + 2 * length * tu / (log_ratio * rw**2 * kw) + tu / tl))


def borehole(X: np.ndarray) -> np.ndarray:
    return -_flow(X, 2 * pi, 1)


def borehole_low(X: np.ndarray) -> np.ndarray:
    return -_flow(X, 5, 1.5)
