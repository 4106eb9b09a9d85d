"""The problems on which the engine is reported. No family here is among those on which it is tuned."""

import numpy as np
from arena_models import Model, Problem, bbob, choice, log, real, whole

HOURS, KELVINS = np.linspace(0.25, 6, 12), np.array([[300], [330], [360]])
FREQUENCIES, FORCING = np.geomspace(0.2, 3, 30), np.linspace(0.6, 1.4, 161)
WAVELENGTHS, INDICES = np.linspace(420, 700, 15), np.array([1.38, 1.46, 1.65, 2.05, 2.35])
METALS = [(205, 2700), (390, 8960), (110, 8500), (150, 1800)]  # conductivity and density


def concentrations(first, second, first_energy, second_energy, start):
    one, two = (
        rate * np.exp(-energy / 8.314e-3 * (1 / KELVINS - 1 / 330))
        for rate, energy in ((first, first_energy), (second, second_energy))
    )
    gap = np.where(np.abs(two - one) < 1e-9, 1e-9, two - one)
    return start * np.array(
        [np.exp(-one * HOURS), one / gap * (np.exp(-one * HOURS) - np.exp(-(one + gap) * HOURS))]
    )


def kinetics(*x):
    """The error of two reactions in series, with Arrhenius rates, against a record at three temperatures."""
    record = concentrations(1.3, 0.21, 31, 58, 1.25) + 0.02 * np.cos(9 * HOURS + KELVINS)
    return np.sqrt(np.mean((concentrations(*x) - record) ** 2))


def ladder(*parts):
    """The squared error, in decibels, of a ladder of coils and capacitors against a Butterworth filter."""
    volts, amps = np.ones(len(FREQUENCIES), complex), np.ones(len(FREQUENCIES), complex)
    for k, part in enumerate(parts):
        if k % 2:
            volts = volts + 1j * FREQUENCIES * part * amps
        else:
            amps = amps + 1j * FREQUENCIES * part * volts
    gain = 20 * np.log10(2 / np.abs(volts + amps))
    return np.mean((gain + 10 * np.log10(1 + FREQUENCIES ** (2 * len(parts)))) ** 2)


def damper(share, first, second, first_damping, second_damping):
    """The highest resonance of a structure with two tuned dampers, which share 6 % of its mass."""
    stiffness = 1 - FORCING**2 + 0.02j * FORCING
    for mass, tuning, damping in ((share, first, first_damping), (1 - share, second, second_damping)):
        link = tuning**2 + 2j * damping * tuning * FORCING
        stiffness = stiffness - 0.06 * mass * FORCING**2 * link / (link - FORCING**2)
    return 1 / np.abs(stiffness).min()


def coating(*x):
    """The mean reflectance, in per cent, of glass under three layers: their materials, then their thicknesses."""
    admittance = np.full(len(WAVELENGTHS), 1.52 + 0j)
    for material, thickness in zip(x[:3], x[3:], strict=True):
        index = INDICES[int(material)]
        phase = 2 * np.pi * index * thickness / WAVELENGTHS
        cosine, sine = np.cos(phase), 1j * np.sin(phase)
        admittance = (admittance * cosine + index * sine) / (cosine + admittance * sine / index)
    return 100 * np.mean(np.abs((1 - admittance) / (1 + admittance)) ** 2)


def reducer(face, module, teeth, first_span, second_span, first, second):
    """Golinski's gearbox: its mass, the stresses of its teeth and shafts, and three rules of proportion."""
    mass = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    mass += 7.4777 * (first**3 + second**3) - 1.508 * face * (first**2 + second**2)
    mass += 0.7854 * (first_span * first**2 + second_span * second**2)
    shafts = (
        np.sqrt((745 * span / (module * teeth)) ** 2 + torque) / (0.1 * diameter**3)
        for span, torque, diameter in ((first_span, 16.9e6, first), (second_span, 157.5e6, second))
    )
    fits = (1.5 * first + 1.9) / first_span, (1.1 * second + 1.9) / second_span
    return mass, 27 / (face * module**2 * teeth), *shafts, 5 * module / face, *fits


def cantilever(*x):
    """A stepped beam of 500 cm, by widths and then heights: its volume, deflection, stress and slenderness."""
    width, height = np.reshape(x, (2, -1))
    arms = np.linspace(500, 0, len(width) + 1)
    deflection = (5e4 * -np.diff(arms**3) / (3 * 2e7 * width * height**3 / 12)).sum()
    stress = (3e5 * arms[:-1] / (width * height**2)).max()
    return 500 * np.mean(width * height), deflection, stress, (height / width).max()


def taper(*heights):
    """A stepped beam of one width: its volume and its deflection, weighed together."""
    volume, deflection, *_ = cantilever(*[3] * len(heights), *heights)
    return volume / 1e4 + deflection


def heat_sink(metal, fins, height, thickness, length, speed):
    """Plate fins on a base 0.1 m wide: the thermal resistance, the mass and the fan's power."""
    (conductivity, density), gap = METALS[int(metal)], (0.1 - fins * thickness) / (fins - 1)
    reynolds = speed * gap**2 / (1.6e-5 * length)
    developing = 0.664 * reynolds**0.5 * 0.89 * (1 + 3.65 / reynolds**0.5) ** 0.5
    transfer = 0.026 / gap * ((0.35 * reynolds) ** -3 + developing**-3) ** (-1 / 3)
    fin = height * np.sqrt(2 * transfer / (conductivity * thickness))
    resistance = fin / (np.tanh(fin) * 2 * transfer * fins * height * length) + 0.05 / (conductivity * length)
    drop = 12 * 1.9e-5 * speed * length / gap**2 + 0.9 * speed**2
    mass = density * length * (fins * thickness * height + 5e-4)
    return resistance, mass, drop * speed * gap * (fins - 1) * height


def cooling_cost(*x):
    return np.dot([4, 1, 0.5], heat_sink(*x))


def brake(inner, width, force, surfaces):
    """A disc brake: its mass and stopping time, then its pressure, heating and torque."""
    squares, cubes = (inner + width) ** 2 - inner**2, (inner + width) ** 3 - inner**3
    mass, time = 4.9e-5 * squares * (surfaces - 1), 9.82e6 * squares / (force * surfaces * cubes)
    torque = 0.0266 * force * surfaces * cubes / squares
    return mass, time, force / (3.14 * squares), 2.22e-3 * force * cubes / squares**2, -torque


def vehicle(a, b, c, d, e):
    """Liao's response surfaces for a frontal crash, from five thicknesses: mass, deceleration and intrusion."""
    mass = 1640.2823 + 2.3573285 * a + 2.3220035 * b + 4.5688768 * c + 7.7213633 * d + 4.4559504 * e
    pulse = 6.5856 + 1.15 * a - 1.0427 * b + 0.9738 * c + 0.8364 * d - 0.3695 * a * d + 0.0861 * a * e
    pulse += 0.3628 * b * d - 0.1106 * a**2 - 0.3437 * c**2 + 0.1764 * d**2
    intrusion = (
        -0.0551 + 0.0181 * a + 0.1024 * b + 0.0421 * c - 0.0073 * a * b + 0.024 * b * c - 0.0118 * b * d
    )
    intrusion += -0.0204 * c * d - 0.008 * c * e - 0.0241 * b**2 + 0.0109 * d**2
    return mass, pulse, intrusion


KINETICS = Model(
    "kinetics", kinetics, (log(0.03, 5), log(0.03, 5), real(10, 90), real(10, 90), real(0.5, 1.6))
)
LADDER = Model("ladder", ladder, (log(0.2, 4),) * 6)
DAMPER = Model("damper", damper, (real(0.1, 0.7), real(0.6, 0.95), real(0.95, 1.4), *[log(0.01, 0.2)] * 2))
_REDUCER = (2.6, 3.6), (0.7, 0.8), (17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)
REDUCER = Model("reducer", reducer, tuple(real(*span) for span in _REDUCER), (1, 1100, 850, 1, 1, 1))
_STEPS = (*[real(1, 5)] * 4, *[real(25, 70)] * 4)
CANTILEVER = Model("cantilever", cantilever, _STEPS, (2.7, 14000, 20))
_FINS = real(0.01, 0.08), log(3e-4, 2e-3), real(0.04, 0.2), real(0.5, 8)
_SINK = choice(4), whole(6, 40), *_FINS
_BRAKE = real(55, 80), real(20, 50), real(1000, 3000), whole(2, 11)
RIDGE, SECTOR, SCHAFFER = bbob("ridge", 13, 5), bbob("sector", 6, 6), bbob("schaffer", 17, 5)

PROBLEMS = [
    Problem("box", KINETICS, 30),
    Problem("box", LADDER, 40),
    Problem("box", RIDGE, 50),
    Problem("box", SCHAFFER, 40),
    Problem("batch", KINETICS, 32),
    Problem("batch", DAMPER, 40),
    Problem("batch", SECTOR, 40),
    Problem("noise", KINETICS, 40),
    Problem("noise", DAMPER, 50),
    Problem("noise", RIDGE, 50),
    Problem("limits", REDUCER, 30),
    Problem("limits", CANTILEVER, 40),
    Problem("limits", Model("sink", lambda *x: heat_sink(0, *x), (real(6, 40), *_FINS), (0.3, 0.2)), 30),
    Problem("mixed", Model("coating", coating, (*[choice(5)] * 3, *[real(10, 160)] * 3)), 40),
    Problem("mixed", Model("sink-cost", cooling_cost, _SINK), 30, crashes=True),
    Problem("mixed", LADDER, 40, crashes=True),
    Problem("wide", KINETICS, 40, idle=15),
    Problem("wide", Model("cantilever-16", taper, (real(15, 90),) * 16), 50),
    Problem("front", Model("brake", brake, _BRAKE, (0.4, 1, -900), targets=2), 30),
    Problem("front", Model("cantilever-front", cantilever, _STEPS, (14000, 20), targets=2), 40),
    Problem("three", Model("vehicle", vehicle, (real(1, 3),) * 5, targets=3), 30),
    Problem("three", Model("sink-front", heat_sink, _SINK, targets=3), 30),
    Problem("fidelity", KINETICS, 16),
    Problem("fidelity", LADDER, 20),
    Problem("fidelity", REDUCER, 16),
    Problem("fidelity", CANTILEVER, 20),
]
