tuned += [
  'elementwise/union',
]
portable += [
  'elementwise/copies',
  'elementwise/gather_dense',
  'elementwise/scatter_dense',
  'elementwise/ufuncs',
]
