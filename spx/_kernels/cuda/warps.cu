// The kernels in which a warp cooperates. Blocks are whole warps.

// y[i] += Ax[p] * x[j] for each entry (i, j), or y[j] += Ax[p] * x[i] if `transposed`; with no x, the sums.
//
// Each warp takes `span` entries, whatever their rows, so a huge row is shared like any other. Neighbours
// with one target are added up within the warp, and the first of them adds that to y, which starts as the
// sum to add to. `major` holds row pointers if `compressed`, and otherwise rows. A bad index sets *damaged.
template <class V, class T, class I>
__global__ void add_products(
    const I* major, const I* cols, const V* Ax, const T* x, T* y, T* errors, int* damaged,
    long long m, long long n, long long nnz, long long span, int compressed, int transposed) {
  int lane = threadIdx.x % 32;
  long long start = ((long long)blockIdx.x * blockDim.x + threadIdx.x) / 32 * span;
  if (start >= nnz) return;
  long long stop = start + span < nnz ? start + span : nnz, i = 0, last = 0;
  if (compressed) {
    i = row_of(major, start, 0, m - 1);
    last = row_of(major, stop - 1, i, m - 1);
  }
  for (long long base = start; base < stop; base += 32) {
    long long p = base + lane, target = -1;
    T total = T(0);
    if (p < stop) {
      i = compressed ? row_of(major, p, i, last) : major[p];
      long long j = cols[p];
      if (outside(i, m) || outside(j, n)) {
        *damaged = 1;
      } else {
        target = transposed ? j : i;
        total = x ? T(Ax[p]) * x[transposed ? i : j] : T(Ax[p]);
      }
    }
    long long previous = __shfl_up_sync(WHOLE_WARP, target, 1);
    bool leads = lane == 0 || previous != target;
    unsigned later_leaders = __ballot_sync(WHOLE_WARP, leads) >> lane >> 1;
    int run = later_leaders ? __ffs(later_leaders) : 32 - lane;
    for (int step = 1; step < 32; step *= 2) {
      T other = shuffle_down(total, step);
      if (step < run) total += other;
    }
    if (leads && target >= 0) add_to(y + target, total, errors ? errors + target : nullptr);
  }
}

// out[p] = U[rows[p], :] . V[cols[p], :], for checked indices. Eight lanes share an entry.
template <class T, class I>
__global__ void sample_products(
    const I* rows, const I* cols, const T* U, const T* V, T* out, long long nnz, long long width) {
  long long p = ((long long)blockIdx.x * blockDim.x + threadIdx.x) / 8;
  int lane = threadIdx.x % 8;
  T total = T(0);
  if (p < nnz) {
    for (long long c = lane; c < width; c += 8) total += U[rows[p] * width + c] * V[cols[p] * width + c];
  }
  for (int step = 4; step; step /= 2) total += shuffle_down(total, step);
  if (p < nnz && lane == 0) out[p] = total;
}
