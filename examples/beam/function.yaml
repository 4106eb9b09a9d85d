# The stiffest beam of at most 8.5 kg.
function: solve.py:solve
low: {function: solve.py:coarse, cost: 0.05}
inputs:
  root_height: [0.15, 0.5]
  tip_height: [0.05, 0.3]
  taper: [0.3, 2.0]
  webs: {low: 1, high: 4, integer: true}
  material: {levels: [steel, aluminium]}
target: deflection
limits: {mass: {max: 8.5}}
