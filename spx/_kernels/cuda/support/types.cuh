// Device functions that the kernels share. BLOCK, ITEMS and the report's slots come from launch.py.

typedef long long Size;

constexpr unsigned WHOLE_WARP = 0xffffffffu;
constexpr int WARPS = BLOCK / 32;

template <class N> __device__ N lesser(N a, N b) { return a < b ? a : b; }
template <class N> __device__ N greater(N a, N b) { return a > b ? a : b; }
__device__ inline int lane() { return threadIdx.x % 32; }
__device__ inline int warp() { return threadIdx.x / 32; }
__device__ inline Size thread_number() { return (Size)blockIdx.x * BLOCK + threadIdx.x; }

__device__ inline bool outside(Size index, Size length) {
  return (unsigned long long)index >= (unsigned long long)length;
}

// Tell the host something, if it is listening.
__device__ inline void tell(Size* report, int slot, Size value = 1) {
  if (report) report[slot] = value;
}

// Shared memory cannot hold a type that has a constructor, as complex numbers do.
template <class T, int N> struct Storage {
  alignas(16) char bytes[N * sizeof(T)];
  __device__ T& operator[](int k) { return ((T*)bytes)[k]; }
};

template <int BYTES> struct WordOf { typedef unsigned Type; };
template <> struct WordOf<8> { typedef unsigned long long Type; };
template <class T> using Word = typename WordOf<sizeof(T)>::Type;

// A load that leaves the caches to the dense operand.
template <class T> __device__ T read_once(const T* place) {
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) return __ldcs(place);
  else return *place;
}
template <class T> __device__ complex<T> read_once(const complex<T>* place) { return *place; }

// The first position in start..stop whose column is at least j.
template <class Columns> __device__ Size first_at_least(const Columns& cols, Size j, Size start, Size stop) {
  while (start < stop) {
    Size middle = (start + stop) / 2;
    if (cols[middle] < j) start = middle + 1; else stop = middle;
  }
  return start;
}

// The `value` of another lane, counted modulo 32. The whole warp must call it.
template <class T> __device__ T from_lane(T value, int source) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  for (unsigned& word : words) word = __shfl_sync(WHOLE_WARP, word, source);
  memcpy(&value, words, sizeof(T));
  return value;
}

// The sum of `value` over the block's earlier threads, and its `total`. The whole block must call it.
template <class N> __device__ N sum_before(N value, N& total) {
  __shared__ N totals[WARPS];
  N sum = value;
  for (int step = 1; step < 32; step *= 2) {
    N other = from_lane(sum, lane() - step);
    if (lane() >= step) sum += other;
  }
  if (lane() == 31) totals[warp()] = sum;
  __syncthreads();
  total = 0;
  for (int w = 0; w < WARPS; w++) {
    total += totals[w];
    if (w < warp()) sum += totals[w];
  }
  __syncthreads();
  return sum - value;
}

// Of neighbouring lanes with one target, the first takes in the others' values, which spares atomic additions.
// True for that lane, unless its target is negative. The whole warp must call it.
template <class I, class T> __device__ bool add_neighbours(I target, T& value) {
  bool leads = from_lane(target, lane() - 1) != target || lane() == 0 || target < 0;
  unsigned leaders = __ballot_sync(WHOLE_WARP, leads), later = leaders >> lane() >> 1;
  if (leaders != WHOLE_WARP) {
    int run = later ? __ffs(later) : 32 - lane();
    for (int step = 1; step < 32; step *= 2) {
      T other = from_lane(value, lane() + step);
      if (step < run) value += other;
    }
  }
  return leads && target >= 0;
}

// *sum += value, which gives what *sum was. It is atomic, except for integers of 8 and 16 bits.
template <class T> __device__ T add_to(T* sum, T value) {
  if constexpr (sizeof(T) < 4) return (*sum += value) - value;
  else if constexpr (T(0.5) == 0) return atomicAdd((Word<T>*)sum, (Word<T>)value);
  else return atomicAdd(sum, value);
}
template <class T> __device__ complex<T> add_to(complex<T>* sum, complex<T> value) {
  return complex<T>(add_to((T*)sum, value.real()), add_to((T*)sum + 1, value.imag()));
}
__device__ inline void add_to(bool* sum, bool value) {
  if (value) *sum = true;
}
