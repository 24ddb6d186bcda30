portable += [
  'runtime/affinity',
  'runtime/allocator',
  'runtime/isa',
  'runtime/threads',
]
