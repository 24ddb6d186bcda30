portable += [
  'support/buffers',
  'support/casts',
  'support/column_partition',
  'support/entry_iterator',
  'support/numpy_loops',
  'support/row_partition',
]
