tuned += [
  'formats/block_gemm',
  'formats/bsr_spmm',
]
portable += [
  'formats/bsr_convert',
  'formats/bsr_spgemm',
  'formats/bsr_take',
  'formats/bsr_union',
  'formats/dia_arithmetic',
  'formats/dia_convert',
]
