// Device functions that the kernels share.

constexpr unsigned WHOLE_WARP = 0xffffffffu;

__device__ inline bool outside(long long index, long long length) {
  return (unsigned long long)index >= (unsigned long long)length;
}

// The last row in low..high that starts at or before position p.
template <class Pointers>
__device__ long long row_of(const Pointers& indptr, long long p, long long low, long long high) {
  while (low < high) {
    long long middle = (low + high + 1) / 2;
    if (indptr[middle] <= p) low = middle; else high = middle - 1;
  }
  return low;
}

// The first position in start..stop whose column is at least j.
template <class Columns>
__device__ long long first_at_least(const Columns& cols, long long j, long long start, long long stop) {
  while (start < stop) {
    long long middle = (start + stop) / 2;
    if (cols[middle] < j) start = middle + 1; else stop = middle;
  }
  return start;
}

template <class T> __device__ T shuffle_down(T value, int step) { return __shfl_down_sync(WHOLE_WARP, value, step); }
template <class T> __device__ complex<T> shuffle_down(complex<T> value, int step) {
  return complex<T>(shuffle_down(value.real(), step), shuffle_down(value.imag(), step));
}

// *sum += value, atomically. What the sum loses to rounding is added to *error, if there is one.
template <class T> __device__ void add_to(T* sum, T value, T* error = nullptr) {
  T before = atomicAdd(sum, value);
  if (error) {
    T after = before + value, taken = after - before, lost = (before - (after - taken)) + (value - taken);
    if (lost != 0 && lost == lost) atomicAdd(error, lost);  // an infinite sum loses NaN
  }
}
__device__ inline void add_to(long long* sum, long long value, long long* error = nullptr) {
  atomicAdd((unsigned long long*)sum, (unsigned long long)value);
}
template <class T> __device__ void add_to(complex<T>* sum, complex<T> value, complex<T>* error = nullptr) {
  add_to((T*)sum, value.real(), (T*)error);
  add_to((T*)sum + 1, value.imag(), error ? (T*)error + 1 : nullptr);
}
