"""A tapered box cantilever under a tip load and its own weight, by Timoshenko's beam theory.

As a command it reads input.json and writes output.json. With --coarse it uses 4 nodes in place of 2001.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.integrate import cumulative_trapezoid, trapezoid

LENGTH, WIDTH, FLANGE, WEB, LOAD = 3.0, 0.08, 0.004, 0.001, 10_000.0  # in m and N
MATERIALS = {"steel": (210e9, 81e9, 7850.0), "aluminium": (70e9, 26e9, 2700.0)}  # E, G and density


def solve(root_height, tip_height, taper, webs, material, nodes=2001):
    young, shear_modulus, density = MATERIALS[material]
    x = np.linspace(0, LENGTH, nodes)  # from the tip
    height = tip_height + (root_height - tip_height) * (x / LENGTH) ** taper
    web_area = webs * WEB * height
    mass_per_length = density * (2 * WIDTH * FLANGE + web_area)
    inertia = WIDTH * FLANGE * height**2 / 2 + web_area * height**2 / 12
    shear = LOAD + 9.81 * cumulative_trapezoid(mass_per_length, x, initial=0)
    moment = cumulative_trapezoid(shear, x, initial=0)
    deflection = trapezoid(moment * x / (young * inertia) + shear / (shear_modulus * web_area), x)
    return {"deflection": 1000 * deflection, "mass": trapezoid(mass_per_length, x)}  # in mm and kg


def coarse(**inputs):
    return solve(**inputs, nodes=4)


if __name__ == "__main__":
    inputs = json.loads(Path("input.json").read_text())
    outputs = coarse(**inputs) if "--coarse" in sys.argv else solve(**inputs)
    Path("output.json").write_text(json.dumps(outputs))
