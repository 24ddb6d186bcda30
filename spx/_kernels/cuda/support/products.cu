// Products with dense operands. Values of type V are cast to T, in which all else is.

template <class T> struct Sum {
  typedef T State;
  T* y;
  __device__ T of(T value, Size) const { return value; }
  __device__ T join(T a, T b) const { return a + b; }
  template <class I> __device__ void finish(const Pattern<I>&, Size i, T total) const { y[i] = total; }
};

// y = A @ x for a compressed A; with no x, its row sums. `finish_rows` must follow.
template <class I, class V, class T>
__global__ void multiply_rows(Pattern<I> M, Sum<T> sum, Carry<T>* carries, const V* data, const T* x) {
  Tile tile(M);
  T values[ITEMS];
  I cols[ITEMS];
  tile.load(data, values);
  if (tile.load(M.cols, cols, M.n, M.report) && M.cols && tile.entries) {
    for (int k = 0; k < ITEMS; k++) values[k] *= x[cols[k]];
  }
  reduce_tile(M, tile, values, sum, carries);
}

// *error += what before + value lost to rounding. A few units in the value's own last place are let go.
template <class T> __device__ void keep_loss(T* error, T before, T value) {
  if constexpr (T(0.5) != 0) {
    T lost = value - ((before + value) - before);
    if (fabs(before) > 32 * fabs(value) && lost != 0 && isfinite(lost)) add_to(error, lost);
  }
}
template <class T> __device__ void keep_loss(complex<T>* error, complex<T> before, complex<T> value) {
  keep_loss((T*)error, before.real(), value.real());
  keep_loss((T*)error + 1, before.imag(), value.imag());
}

// y += A.T @ x; with no x, the column sums. Tiles take turns among `copies` of y, so that fewer wait at a
// common column. If `exact`, as many again follow, for what the additions lose.
template <class I, class V, class T>
__global__ void multiply_columns(Pattern<I> M, const V* data, const T* x, T* y, Size copies, bool exact) {
  Tile tile(M);
  T values[ITEMS];
  tile.load(data, values);
  Entries<I> e(M, tile, x);
  if (x && e.any()) {
    for (int k = 0; k < ITEMS; k++) values[k] *= x[e.row[k]];
  }
  y += blockIdx.x % (unsigned)copies * M.n;
  bool adds[ITEMS];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) adds[k] = add_neighbours(e.live(k) ? e.col[k] : I(-1), values[k]);
  if (!exact) {
    for (int k = 0; k < ITEMS; k++) {
      if (adds[k]) add_to(y + e.col[k], values[k]);
    }
    return;
  }
  T before[ITEMS];
  for (int k = 0; k < ITEMS; k++) before[k] = adds[k] ? add_to(y + e.col[k], values[k]) : T(0);
  for (int k = 0; k < ITEMS; k++) keep_loss(y + copies * M.n + e.col[k], before[k], values[k]);
}

template <class T, int N> struct alignas(N * sizeof(T)) Pack { T parts[N]; };

// Y += A @ X, or A.T @ X if `transposed`, where Y starts as zeros. X and Y are in C order, `width` packs wide.
//
// Each group of `lanes` threads takes a stretch of the tile's entries, with a pack of columns for each
// thread. It adds to Y atomically, except for a row that it knows to be wholly its own.
template <class I, class V, class T, int N>
__global__ void multiply_wide(
    Pattern<I> M, const V* data, const Pack<T, N>* X, Pack<T, N>* Y, Size width, Size lanes, bool transposed) {
  constexpr int BATCH = 4;
  struct alignas(2 * sizeof(I)) Step { I source, target; };
  __shared__ Step steps[TILE];
  __shared__ Storage<V, sizeof(V) + sizeof(Step) <= 16 ? TILE : 1> staged;
  constexpr bool STAGED = sizeof(staged) >= TILE * sizeof(V);  // wider ones would not fit
  Tile tile(M);
  V values[ITEMS];
  tile.load(STAGED ? data : nullptr, values);
  Entries<I> e(M, tile);
  for (int k = 0; k < ITEMS; k++) {
    steps[slot(k)] = transposed ? Step{e.row[k], e.col[k]} : Step{e.col[k], e.row[k]};
    if (STAGED) staged[slot(k)] = values[k];
  }
  if (__syncthreads_or(!e.any())) return;

  int groups = BLOCK / (int)lanes, group = threadIdx.x / (int)lanes;
  int start = tile.entries * group / groups, stop = tile.entries * (group + 1) / groups;
  if (start == stop) return;
  for (Size c = blockIdx.y * lanes + threadIdx.x % (int)lanes; c < width; c += gridDim.y * lanes) {
    Pack<T, N> total{};
    I target = steps[start].target;
    bool whole = false;
    auto flush = [&] {
      Pack<T, N>* place = Y + target * width + c;
      if (whole) *place = total;
      else for (int part = 0; part < N; part++) add_to(place->parts + part, total.parts[part]);
      total = {};
    };
    for (int s = start; s < stop; s += BATCH) {
      Step batch[BATCH];
      Pack<T, N> factors[BATCH];
      for (int k = 0; k < BATCH; k++) batch[k] = steps[lesser(s + k, stop - 1)];
      for (int k = 0; k < BATCH; k++) factors[k] = X[batch[k].source * width + c];
#pragma unroll
      for (int k = 0; k < BATCH; k++) {
        if (s + k >= stop) break;
        if (batch[k].target != target) flush(), target = batch[k].target, whole = M.indptr && !transposed;
        T value = T(STAGED ? staged[s + k] : data[tile.first_entry + s + k]);
        for (int part = 0; part < N; part++) total.parts[part] += value * factors[k].parts[part];
      }
    }
    whole = false;
    flush();
  }
}

// out[p] = U[rows[p], :] . V[cols[p], :], for checked indices. Eight lanes share an entry.
template <class I, class T>
__global__ void sample_products(const I* rows, const I* cols, const T* U, const T* V, T* out, Size count, Size width) {
  Size p = thread_number() / 8;
  T total = T(0);
  if (p < count) {
    const T *u = U + rows[p] * width, *v = V + cols[p] * width;
    for (Size c = lane() % 8; c < width; c += 8) total += u[c] * v[c];
  }
  for (int step = 4; step; step /= 2) total += from_lane(total, lane() + step);
  if (p < count && lane() % 8 == 0) out[p] = total;
}
