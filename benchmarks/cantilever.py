"""examples/cantilever by beam theory, with no solver."""

import numpy as np
from scipy.optimize import minimize


def beam_theory(width, *heights):
    """The mass, the stress at each place along it, and the deflection, by Timoshenko's beam."""
    x = np.linspace(0, 1000, 101)
    h, arm = np.interp(x, [0, 500, 1000], heights), 1000 - x
    stress = 6 * arm * (5000 / (width * h**2) + 1000 / (h * width**2))
    compliance = 12 * arm**2 / (210e3 * width * h**3) + 1.2 * 2.6 / (210e3 * width * h)
    return 7.85e-6 * width * np.trapezoid(h, x), stress, 5000 * np.trapezoid(compliance, x)


def lightest(bounds, stress, deflection):
    """The design of least mass within these limits."""

    def margins(design):
        _, stresses, tip = beam_theory(*design)
        return 1 - np.append(stresses / stress, tip / deflection)

    within = {"type": "ineq", "fun": margins}
    start = np.mean(bounds, axis=1)
    return minimize(
        lambda design: beam_theory(*design)[0], start, bounds=bounds, constraints=within, tol=1e-10
    ).x
