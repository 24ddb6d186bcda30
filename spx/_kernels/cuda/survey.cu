// Check a matrix. If it has columns, report where an entry comes before the previous one or ties with it.
// If there are `rows`, write each entry's row there.
template <class I> __global__ void survey(Pattern<I> M, I* rows) {
  Tile tile(M);
  if (M.indptr && !M.cols && !rows) return tile.load_starts(M);
  Entries<I> e(M, tile);
  for (int k = 0; k < ITEMS; k++) {
    if (rows && e.live[k]) rows[tile.position(k)] = e.row[k];
  }
  if (!M.cols || !tile.entries) return;
  bool falls = false, rows_fall = false, ties = false;
  for (int k = 0; k < ITEMS; k++) {
    Size p = tile.position(k), previous = greater<Size>(p - 1, 0);
    I col = M.cols[previous], row = M.rows ? M.rows[previous] : e.row[k];
    bool follows = e.live[k] && (M.rows ? p > 0 : slot(k) > tile.starts[e.row[k] - tile.first_row]);
    rows_fall |= follows && e.row[k] < row;
    falls |= follows && e.row[k] == row && e.col[k] < col;
    ties |= follows && e.row[k] == row && e.col[k] == col;
  }
  // One thread speaks for the block, since each write crosses to the host.
  if (!__syncthreads_or(falls || rows_fall || ties)) return;
  rows_fall = __syncthreads_or(rows_fall), falls = __syncthreads_or(falls);
  if (threadIdx.x == 0) tell(M.report, rows_fall ? ROWS_FALL : falls ? FALLS : TIES);
}
