tuned += [
  'matmul/sddmm',
  'matmul/sell_build',
  'matmul/sell_spmv',
  'matmul/spmm',
  'matmul/spmm_transposed',
]
portable += [
  'matmul/dense_operands',
  'matmul/spgemm',
  'matmul/spgemm_dense',
  'matmul/spgemm_topk',
]
