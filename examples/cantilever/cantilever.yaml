# The lightest tapered steel cantilever, on CalculiX (apt install calculix-ccx). Units: mm, N, MPa, kg.
command: [ccx, cantilever]
templates: [cantilever.inp]
outputs:
  mass: {file: cantilever.dat, pattern: 'total mass for set.*\s+(\S+)'}
  # The .dat file has a row for each node of the tip: its number, then how far it moves in x, y and z.
  deflection: {file: cantilever.dat, pattern: '^ +\d+ +\S+ +\S+ +(\S+)$', take: max_abs}
  # The .frd file has a row of six stresses for each node, in fields of 12 characters. The first is along the beam.
  stress: {file: cantilever.frd, pattern: '^ -1.{10}(.{12}).{60}$', take: max_abs}
inputs:
  width: [15, 50]
  root_height: [60, 180]
  middle_height: [40, 150]
  tip_height: [20, 100]
target: mass
limits:
  stress: {max: 200}
  deflection: {max: 4}
low: {name: coarse, cost: 0.2}   # the template chooses its mesh by `fidelity`
timeout: 60
