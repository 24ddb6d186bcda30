// Forward or back substitution on compressed rows whose indices have been checked. Each block solves one column of x.
//
// A block takes BLOCK rows at a time. In each round every thread uses what unknowns are ready, and a thread that has
// reached the end of its row publishes its own. No block waits for another, so none can wait for ever.
template <class I, class T>
__global__ void sweep(const I* Ap, const I* Aj, const T* Ax, T* x, Size n, bool forward, bool unit, bool* singular) {
  __shared__ bool ready[BLOCK];
  const Size width = gridDim.x;
  x += blockIdx.x;
  for (Size start = 0; start < n; start += BLOCK) {
    Size step = start + threadIdx.x, i = forward ? step : n - 1 - step;
    bool pending = step < n;
    Size p = pending ? Ap[i] : 0, end = pending ? Ap[i + 1] : 0;
    T total = pending ? x[i * width] : T(0), diagonal = T(0);
    ready[threadIdx.x] = false;
    while (__syncthreads_or(pending)) {
      for (; p < end; p++) {
        Size j = Aj[p], needed = forward ? j : n - 1 - j;
        if (needed == step) diagonal += Ax[p];
        if (needed >= step) continue;
        if (needed >= start && !ready[needed - start]) break;
        total -= Ax[p] * x[j * width];
      }
      __syncthreads();
      if (!pending || p < end) continue;
      if (!unit && diagonal == T(0)) *singular = true;
      x[i * width] = unit ? total : total / diagonal;
      ready[threadIdx.x] = true;
      pending = false;
    }
  }
}
