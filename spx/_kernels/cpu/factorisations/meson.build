tuned += [
  'factorisations/supernodal_factor',
]
portable += [
  'factorisations/aggregation',
  'factorisations/dissection',
  'factorisations/elimination_tree',
  'factorisations/galerkin',
  'factorisations/gauss_seidel',
  'factorisations/incomplete_lu',
  'factorisations/minimum_degree',
  'factorisations/ordering_graph',
  'factorisations/separator',
  'factorisations/structure_survey',
  'factorisations/supernodal_read',
  'factorisations/supernodal_solve',
  'factorisations/supernodes',
]
