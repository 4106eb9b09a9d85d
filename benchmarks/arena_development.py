"""The problems on which the engine may be tuned."""

from dataclasses import replace

import numpy as np
from arena_models import Bent, Model, Problem, bbob, choice, coarsened, log, pymoo, real, whole

HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)
TIMES = np.linspace(0, 5, 40)
TRUSS_NODES = 360.0 * np.array([[2, 1], [2, 0], [1, 1], [1, 0], [0, 1], [0, 0]])
TRUSS_BARS = np.array([[4, 2], [2, 0], [5, 3], [3, 1], [2, 3], [0, 1], [4, 3], [5, 2], [2, 1], [3, 0]])
TRUSS_SPANS = TRUSS_NODES[TRUSS_BARS[:, 1]] - TRUSS_NODES[TRUSS_BARS[:, 0]]
TRUSS_LENGTHS = np.hypot(*TRUSS_SPANS.T)
_ENDS = np.eye(6)[TRUSS_BARS[:, 1]] - np.eye(6)[TRUSS_BARS[:, 0]]
TRUSS_STRAINS = (_ENDS[:, :4, None] * (TRUSS_SPANS / TRUSS_LENGTHS[:, None] ** 2)[:, None]).reshape(10, 8)
# Young's modulus, density, strength and price by mass.
MATERIALS = [
    (210e9, 7850, 250e6, 1),
    (70e9, 2700, 200e6, 3),
    (114e9, 4430, 800e6, 14),
    (45e9, 1800, 130e6, 5),
]


def hartmann(*x):
    return -HARTMANN_WEIGHTS @ np.exp(-(HARTMANN_WIDTHS * (np.array(x) - HARTMANN_CENTRES) ** 2).sum(1))


def ringing(amplitude, decay, frequency, phase, offset):
    return amplitude * np.exp(-decay * TIMES) * np.cos(frequency * TIMES + phase) + offset


def oscillator(*x):
    """The squared error of a damped oscillation against a record with a ripple that it cannot follow."""
    return np.mean((ringing(*x) - ringing(2.1, 0.45, 2.3, 0.6, -0.35) - 0.05 * np.sin(17 * TIMES)) ** 2)


def amplifier(rb1, rb2, rf, rc1, rc2):
    """A push-pull stage should hold 5 V at its midpoint whatever the transistors' gain, on little power."""
    load = np.array([50, 300]) * (rc2 + 9)
    volts = ((12 * rb2 / (rb1 + rb2) + 0.74) * load + 11.35 * rf + 0.74 * rf * load / rc1) / (load + rf)
    return np.mean((volts - 5) ** 2) + 7 / (rb1 + rb2) + 0.05 * (rc1 / rf + rc2 + 0.3 / rc2)


def piston(mass, area, volume, stiffness, pressure, ambient, gas):
    """The time of a cycle."""
    force, energy = (
        pressure * area + 19.62 * mass - stiffness * volume / area,
        pressure * volume * ambient / gas,
    )
    swept = area / (2 * stiffness) * (np.sqrt(force**2 + 4 * stiffness * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (stiffness + area**2 * energy / swept**2))


def wing(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    """The weight of a light aircraft's wing."""
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * pressure**0.006 * shape * (load * gross) ** 0.49 + area * paint
    )


def slide(*depths):
    """The time that a bead takes down straight pieces of wire, to a point 3 along and 1 down."""
    depth = np.array([0, *depths, 1])
    speed, lengths = np.sqrt(19.62 * depth), np.hypot(3 / (len(depth) - 1), np.diff(depth))
    return (2 * lengths / (speed[1:] + speed[:-1])).sum()


def spring(wire, coil, turns):
    """The mass of a coil spring, then its stiffness, shear stress, surge and diameter against their limits."""
    shear = (4 * coil**2 - wire * coil) / (12566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2)
    stiffness, surge = 71785 * wire**4 / (coil**3 * turns), coil**2 * turns / (140.45 * wire)
    return (turns + 2) * coil * wire**2, stiffness, shear, surge, wire + coil


def vessel(shell, head, radius, length):
    """The cost of a pressure vessel with plates in sixteenths of an inch, its two stresses, and its volume."""
    shell, head = shell / 16, head / 16
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += shell**2 * (3.1661 * length + 19.84 * radius)
    volume = np.pi * radius**2 * (length + 4 / 3 * radius)
    return cost, 0.0193 * radius / shell, 0.00954 * radius / head, -volume


def weld(size, length, height, width):
    """The cost of a welded cantilever, its deflection, two stresses, its buckling load and the weld's fit."""
    direct, arm = 6000 / (2**0.5 * size * length), np.hypot(length, size + height) / 2
    inertia = 8**0.5 * size * length * (length**2 / 12 + (size + height) ** 2 / 4)
    twist = 6000 * (14 + length / 2) * arm / inertia
    shear = np.sqrt(direct**2 + direct * twist * length / arm + twist**2)
    buckling = 4.013 * 30e6 * height * width**3 / (6 * 196) * (1 - height / 28 * (30 / 48) ** 0.5)
    cost = 1.10471 * size**2 * length + 0.04811 * height * width * (14 + length)
    return cost, 2.1952 / (height**3 * width), shear, 504000 / (width * height**2), -buckling, size - width


def truss(*areas):
    """The ten-bar truss by finite elements: its mass, greatest deflection and greatest stress."""
    volumes = np.array(areas) * TRUSS_LENGTHS
    moves = np.linalg.solve(1e4 * TRUSS_STRAINS.T * volumes @ TRUSS_STRAINS, [0, 0, 0, -100, 0, 0, 0, -100])
    return 0.1 * volumes.sum(), np.abs(moves).max(), 1e4 * np.abs(TRUSS_STRAINS @ moves).max()


def exchangers(first, second, third, warm, hot):
    """Three heat exchangers take a stream from 100 to 500 degrees: their area, and each one's shortfall."""
    gains = 1.2e-3 * first * (300 - warm), 8e-4 * second * (400 - hot), 0.04 * third
    return first + second + third, *(np.diff([100, warm, hot, 500]) - gains)


def tube(material, cells, width, height, wall):
    """A box girder of 2 m under 20 kN: its cost and mass together, deflection, stress and wall buckling."""
    modulus, density, strength, price = MATERIALS[int(material)]
    inertia = wall * height**2 * (width / 2 + (cells + 1) * height / 12)
    mass, stress = 2 * density * wall * (2 * width + (cells + 1) * height), 2e4 * height / inertia
    buckling = 3.6 * modulus * (wall * cells / width) ** 2
    return mass * (4 + price), 1.6e8 / (3 * modulus * inertia), stress / strength, stress / buckling


HARTMANN = Model("hartmann", hartmann, (real(0, 1),) * 6)
OSCILLATOR = Model(
    "oscillator", oscillator, (real(0.2, 3), log(0.05, 2), real(1, 6), real(-1.5, 1.5), real(-1, 1))
)
AMPLIFIER = Model(
    "amplifier", amplifier, (real(50, 150), real(25, 70), real(0.5, 3), real(1.2, 2.5), real(0.25, 1.2))
)
_PISTON = (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4), (290, 296), (340, 360)
PISTON = Model("piston", piston, tuple(real(*span) for span in _PISTON))
_WING = (150, 200), (220, 300), (6, 10), (-10, 25), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500)
WING = Model("wing", wing, tuple(real(*span) for span in (*_WING, (0.025, 0.08))))
_DEPTHS = (real(0.05, 1.4), real(0.3, 4)) * 8
SLIDE = Model("slide", slide, _DEPTHS[:7])
SPRING = Model("spring", spring, (log(0.05, 0.2), real(0.25, 1.3), real(2, 15)), (1, 1, 1, 1.5))
VESSEL = Model("vessel", vessel, (whole(4, 32), whole(4, 32), real(10, 100), real(10, 200)), (1, 1, -1296000))
_WELD = real(0.1, 2), real(0.1, 10), real(0.1, 10), real(0.1, 2)
WELD = Model("weld", weld, _WELD, (0.25, 13600, 30000, -6000, 0))
TRUSS = Model("truss", truss, (real(0.1, 35),) * 10, (2, 25))
_AREAS = log(100, 10000), log(1000, 10000), log(1000, 10000)
EXCHANGERS = Model("exchangers", exchangers, (*_AREAS, real(100, 300), real(100, 400)), (0, 0, 0))
_TUBE = choice(4), whole(1, 5), real(0.05, 0.4), real(0.05, 0.4), log(0.001, 0.012)
ROSENBROCK, ELLIPSOID = bbob("rosenbrock", 8, 5), bbob("ellipsoid", 10, 5)
GALLAGHER, POWERS = bbob("gallagher", 21, 5), bbob("powers", 14, 6)

PROBLEMS = [
    Problem("box", ROSENBROCK, 50),
    Problem("box", ELLIPSOID, 50),
    Problem("box", bbob("step", 7, 6), 40),
    Problem("box", bbob("rastrigin", 15, 5), 40),
    Problem("box", GALLAGHER, 50),
    Problem("box", HARTMANN, 50),
    Problem("box", OSCILLATOR, 40),
    Problem("box", AMPLIFIER, 30),
    Problem("box", SLIDE, 80),
    Problem("batch", HARTMANN, 48),
    Problem("batch", OSCILLATOR, 40),
    Problem("batch", POWERS, 40),
    Problem("batch", PISTON, 32),
    Problem("noise", HARTMANN, 50),
    Problem("noise", OSCILLATOR, 50),
    Problem("noise", POWERS, 50),
    Problem("noise", SLIDE, 50),
    Problem("noise", WING, 40),
    Problem("noise", EXCHANGERS, 40),
    Problem("limits", SPRING, 30),
    Problem("limits", WELD, 40),
    Problem("limits", TRUSS, 50),
    Problem("limits", EXCHANGERS, 30),
    Problem("limits", replace(pymoo("g9"), inputs=(real(-6, 14),) * 7), 40),
    Problem("mixed", VESSEL, 30),
    Problem("mixed", Model("tube", tube, _TUBE, (12, 1, 1)), 40),
    Problem("mixed", coarsened(HARTMANN, {0: choice(4), 2: whole(0, 8), 4: choice(5)}), 50),
    Problem("mixed", coarsened(OSCILLATOR, {0: whole(0, 9), 3: choice(5)}), 40, crashes=True),
    Problem("mixed", ROSENBROCK, 40, crashes=True),
    Problem("wide", HARTMANN, 60, idle=14),
    Problem("wide", OSCILLATOR, 50, idle=19),
    Problem("wide", Model("slide-16", slide, _DEPTHS), 60),
    Problem("wide", bbob("powers-20", 14, 20), 60),
    Problem("front", pymoo("zdt-1", n_var=6), 30),
    Problem("front", pymoo("zdt-3", n_var=5), 40),
    Problem("front", Model("weld-front", weld, _WELD, (13600, 30000, -6000, 0), targets=2), 40),
    Problem("front", Model("truss-front", truss, TRUSS.inputs, (25,), targets=2), 40),
    Problem("three", pymoo("dtlz-2", Bent, n_var=6), 40),
    Problem("three", pymoo("dtlz-7", n_var=5), 30),
    Problem("three", Model("tube-front", tube, _TUBE, (1,), targets=3), 30),
    Problem("fidelity", HARTMANN, 20),
    Problem("fidelity", OSCILLATOR, 20),
    Problem("fidelity", SLIDE, 20),
    Problem("fidelity", WELD, 16),
    Problem("fidelity", TRUSS, 20),
]
