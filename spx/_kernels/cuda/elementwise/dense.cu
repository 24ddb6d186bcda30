// Where a sparse matrix meets a dense one, whose strides count elements and may be 0.

template <class T> struct Dense {
  T* cells;
  Size row_stride, column_stride;
  __device__ T* at(Size i, Size j) const { return cells + i * row_stride + j * column_stride; }
};

// X[i, j] += value, -= value if `negated`, or = value if `assigned`, for each entry.
template <class I, class T>
__global__ void spread(Pattern<I> M, const T* data, Dense<T> X, bool negated, bool assigned) {
  Tile tile(M);
  T values[ITEMS];
  tile.load(data, values);
  Entries<I> e(M, tile);
  for (int k = 0; k < ITEMS; k++) {
    if (!e.live(k)) continue;
    if (assigned) *X.at(e.row[k], e.col[k]) = values[k];
    else add_to(X.at(e.row[k], e.col[k]), negated ? T(-values[k]) : values[k]);
  }
}

// out[p] = X[i, j] * factors[p] for each entry; with no `factors`, X[i, j].
template <class I, class T> __global__ void sample(Pattern<I> M, const T* factors, Dense<T> X, T* out) {
  Tile tile(M);
  T own[ITEMS], found[ITEMS];
  tile.load(factors, own);
  Entries<I> e(M, tile);
  if (!e.any()) return;
  for (int k = 0; k < ITEMS; k++) found[k] = *X.at(e.row[k], e.col[k]);
  for (int k = 0; k < ITEMS && factors; k++) found[k] = T(own[k] * found[k]);
  tile.store(out, found);
}
