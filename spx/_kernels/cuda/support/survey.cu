// Report where an entry comes before the previous one, or ties with it.
template <class I> __device__ void check_order(const Pattern<I>& M, Tile& tile) {
  __shared__ bool opens_row[TILE + 1];
  I cols[ITEMS], rows[ITEMS];
  tile.load(M.cols, cols, M.n, M.report), tile.load(M.rows, rows, M.m, M.report);
  for (int k = 0; k < ITEMS; k++) opens_row[slot(k)] = tile.first_entry == 0 && slot(k) == 0;
  if (M.indptr) {
    tile.load_starts(M);
    for (int r = threadIdx.x; r <= tile.rows && tile.entries; r += BLOCK) {
      if (tile.starts[r] >= 0) opens_row[tile.starts[r]] = true;
    }
  }
  __syncthreads();
  if (!tile.entries) return;

  enum { TIE = 1, FALL = 2, ROW_FALL = 3 };
  int worst = 0;
  unsigned least = tile.first_entry == 0;
  for (int k = 0; k < ITEMS; k++) {
    unsigned s = tile.offset(k), previous = greater(s, least);
    I col = (M.cols + tile.first_entry - 1)[previous], row = M.rows ? (M.rows + tile.first_entry - 1)[previous] : 0;
    int fault = rows[k] != row ? ROW_FALL * (rows[k] < row) : (cols[k] <= col) + (cols[k] < col);
    worst = greater(worst, opens_row[s] ? 0 : fault);
  }
  // One thread speaks for the block, since each write crosses to the host.
  if (!__syncthreads_or(worst)) return;
  bool rows_fall = __syncthreads_or(worst == ROW_FALL), falls = __syncthreads_or(worst == FALL);
  if (threadIdx.x == 0) tell(M.report, rows_fall ? ROWS_FALL : falls ? FALLS : TIES);
}

// Check a matrix, and its order if it has columns. If there are `rows`, write each entry's row there.
template <class I> __global__ void survey(Pattern<I> M, I* rows) {
  Tile tile(M);
  if (M.cols) check_order(M, tile);
  else if (M.indptr && !rows) tile.load_starts(M);
  if (!rows) return;
  __syncthreads();
  M.cols = nullptr;
  Entries<I> e(M, tile);
  tile.store(rows, e.row);
}
