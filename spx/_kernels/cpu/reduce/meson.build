tuned += [
  'reduce/row_norms',
  'reduce/row_sums',
]
portable += [
  'reduce/columns',
  'reduce/row_extremes',
]
