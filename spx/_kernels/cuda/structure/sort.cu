// One pass of a stable radix sort, on the digit of `bits` bits at `shift`. A digit has at most BLOCK values.
// Tables of digits and tiles are laid out digit by digit, so that their running sums are places in the result.

template <class I> __device__ int digit_of(I key, int shift, int bits) { return key >> shift & ((1 << bits) - 1); }

// counts[d, t] = how many keys of tile t have digit d.
template <class I, int KEYS> __global__ void count_digits(const I* keys, Size n, Size shift, Size bits, int* counts) {
  __shared__ int tally[BLOCK];
  tally[threadIdx.x] = 0;
  Size first = (Size)blockIdx.x * BLOCK * KEYS;
  I own[KEYS];
  for (int k = 0; k < KEYS; k++) own[k] = keys[lesser(first + slot(k), n - 1)];
  __syncthreads();
  for (int k = 0; k < KEYS; k++) {
    if (first + slot(k) < n) atomicAdd(&tally[digit_of(own[k], shift, bits)], 1);
  }
  __syncthreads();
  if (threadIdx.x < 1 << bits) counts[(Size)threadIdx.x * gridDim.x + blockIdx.x] = tally[threadIdx.x];
}

// The lanes among `candidates` that have this lane's digit.
__device__ inline unsigned lanes_alike(int digit, unsigned candidates) {
  for (int bit = 1; bit < BLOCK; bit *= 2) {
    unsigned set = __ballot_sync(WHOLE_WARP, digit & bit);
    candidates &= digit & bit ? set : ~set;
  }
  return candidates;
}

template <class I, class V> struct Records { I *keys, *others; V* data; };

// Move each record to its place. A value is `parts` of type V. The tile is put in order in shared memory
// first, so that records with one digit are written together.
template <class I, class V, int KEYS>
__global__ void __launch_bounds__(BLOCK, 2) move_by_digit(
    Records<I, V> from, Records<I, V> to, Size parts, Size n, Size shift, Size bits, const Size* offsets) {
  __shared__ Storage<char, BLOCK * KEYS * (sizeof(V) > sizeof(I) ? sizeof(V) : sizeof(I))> staging;
  __shared__ unsigned char digits[BLOCK * KEYS];
  __shared__ short before[WARPS][BLOCK];
  __shared__ Size bases[BLOCK];
  Size first = (Size)blockIdx.x * BLOCK * KEYS;
  Size offset = threadIdx.x < 1 << bits ? offsets[(Size)threadIdx.x * gridDim.x + blockIdx.x] : 0;
  int count = lesser<Size>(n - first, BLOCK * KEYS), own = warp() * 32 * KEYS + lane(), ranks[KEYS];
  auto position = [&](int k) { return first + lesser(own + 32 * k, count - 1); };

  I keys[KEYS];
  for (int k = 0; k < KEYS; k++) keys[k] = from.keys[position(k)];
  for (int d = lane(); d < BLOCK; d += 32) before[warp()][d] = 0;
  if (own - lane() < count) {
#pragma unroll
    for (int k = 0; k < KEYS; k++) {
      int digit = digit_of(keys[k], shift, bits);
      unsigned alike = lanes_alike(digit, __ballot_sync(WHOLE_WARP, own + 32 * k < count));
      __syncwarp();
      ranks[k] = before[warp()][digit] + __popc(alike & ((1u << lane()) - 1));
      __syncwarp();
      if (alike >> lane() == 1) before[warp()][digit] = ranks[k] + 1;
    }
  }
  __syncthreads();

  int with_digit = 0, total;
  for (int w = 0; w < WARPS; w++) with_digit += before[w][threadIdx.x];
  int start = sum_before(with_digit, total);
  bases[threadIdx.x] = offset - start;
  for (int w = 0; w < WARPS; w++) {
    int in_warp = before[w][threadIdx.x];
    before[w][threadIdx.x] = start;
    start += in_warp;
  }
  __syncthreads();
  for (int k = 0; k < KEYS; k++) {
    int digit = digit_of(keys[k], shift, bits);
    if (own + 32 * k < count) digits[ranks[k] += before[warp()][digit]] = digit;
  }

  auto move = [&](auto& values, auto* target, Size stride) {
    auto* staged = (decltype(target))staging.bytes;
    for (int k = 0; k < KEYS; k++) {
      if (own + 32 * k < count) staged[ranks[k]] = values[k];
    }
    __syncthreads();
    for (int k = 0; k < KEYS; k++) {
      Size place = slot(k) < count ? bases[digits[slot(k)]] + slot(k) : n;
      if (place < n) target[place * stride] = staged[slot(k)];
    }
    __syncthreads();
  };
  I others[KEYS];
  for (int k = 0; k < KEYS; k++) others[k] = from.others[position(k)];
  move(keys, to.keys, 1);
  for (int part = 0; part < parts; part++) {
    V values[KEYS];
    for (int k = 0; k < KEYS; k++) values[k] = from.data[position(k) * parts + part];
    if (part == 0) move(others, to.others, 1);
    move(values, to.data + part, parts);
  }
}
