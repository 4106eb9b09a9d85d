# How much stiffness each kilogram buys.
function: solve.py:solve
inputs:
  root_height: [0.15, 0.5]
  tip_height: [0.05, 0.3]
  taper: [0.3, 2.0]
  webs: {low: 1, high: 4, integer: true}
  material: {levels: [steel, aluminium]}
target: [mass, deflection]
