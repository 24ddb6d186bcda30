tuned += [
  'solvers/bases',
  'solvers/vectors',
]
portable += [
  'solvers/triangular',
]
