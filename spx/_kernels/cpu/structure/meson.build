tuned += [
  'structure/bcoo_slots',
  'structure/filter',
  'structure/ravel',
  'structure/sort',
]
portable += [
  'structure/convert',
  'structure/diagonal',
  'structure/dok',
  'structure/lil',
  'structure/stack',
  'structure/take',
]
