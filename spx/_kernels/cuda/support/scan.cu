// Running sums. CuPy's own take several times as long to launch, and cannot report their total.

template <class C> __device__ Size block_sum(const C* counts, Size start, Size stop) {
  Size sum = 0, total;
  for (Size p = start + threadIdx.x; p < stop; p += BLOCK) sum += counts[p];
  sum_before(sum, total);
  return total;
}

// totals[t] = the sum of the t-th TILE of counts.
template <class C> __global__ void tile_sums(const C* counts, Size n, Size* totals) {
  Size start = (Size)blockIdx.x * TILE, total = block_sum(counts, start, lesser(start + TILE, n));
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// sums[p] = counts[0] + ... + counts[p - 1], for p in 0..n. `bases`, if given, holds that for each tile's start.
template <class C> __global__ void running_sums(const C* counts, Size n, const Size* bases, Size* sums, Size* report) {
  Size start = (Size)blockIdx.x * TILE, base = bases ? bases[blockIdx.x] : block_sum(counts, 0, start);
  Size first = start + threadIdx.x * ITEMS, own[ITEMS], sum = 0, total;
  for (int k = 0; k < ITEMS; k++) own[k] = first + k < n ? counts[first + k] : 0;
  for (Size count : own) sum += count;
  sum = base + sum_before(sum, total);
  for (int k = 0; k < ITEMS; sum += own[k++]) {
    if (first + k <= n) sums[first + k] = sum;
    if (first + k == n) tell(report, TOTAL, sum);
  }
}
