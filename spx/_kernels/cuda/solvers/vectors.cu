// out = a x + b y + c z, and each block's share of <against, out>. W is T in double precision.

__device__ inline double conjugate(double x) { return x; }
__device__ inline complex<double> conjugate(complex<double> x) { return conj(x); }

// A null y or z is left out, a null `out` is not written, and a null `against` stands for the result.
template <class T, class W>
__global__ void combine(T* out, W a, const T* x, W b, const T* y, W c, const T* z, const T* against, Size n, W* sums) {
  __shared__ Storage<W, WARPS> warp_sums;
  W sum = W(0);
  for (Size p = thread_number(); p < n; p += (Size)gridDim.x * BLOCK) {
    W total = a * W(x[p]);
    if (y) total += b * W(y[p]);
    if (z) total += c * W(z[p]);
    sum += conjugate(against ? W(against[p]) : total) * total;
    if (out) out[p] = T(total);
  }
  for (int step = 16; step; step /= 2) sum += from_lane(sum, lane() + step);
  if (lane() == 0) warp_sums[warp()] = sum;
  __syncthreads();
  if (threadIdx.x) return;
  for (int w = 1; w < WARPS; w++) sum += warp_sums[w];
  sums[blockIdx.x] = sum;
}
