// Sharing a matrix evenly among blocks, whatever its rows are like.
//
// A compressed matrix is a path of steps: one for each entry, and one for each row's end. Each block takes a
// tile of TILE steps (Merrill and Garland's merge path). It checks the row pointers and indices that it reads,
// reports any damage, and then does without them.

// A place on the path. A path through two matrices is at entry `other` of the second.
struct Cut { Size row, entry, other; };

// How many rows end within the first `steps` of a path.
template <class Pointers, class N> __device__ N rows_ended(const Pointers& indptr, N m, N entries, N steps) {
  N low = greater<N>(steps - entries, 0), high = lesser(steps, m);
  while (low < high) {
    N middle = (low + high + 1) / 2;
    if (indptr[middle] <= steps - middle) low = middle; else high = middle - 1;
  }
  return low;
}

// As in tiles.py. Any of the three index buffers may be missing.
template <class I> struct Pattern {
  const I *indptr, *rows, *cols;
  Size m, n, room;
  const Cut* cuts;
  Size* report;

  __device__ Cut cut(Size tile) const {
    if (!indptr) return {0, lesser(tile * TILE, room)};
    Size entries = indptr[m];
    if (indptr[0] != 0 || outside(entries, room + 1)) tell(report, DAMAGED), entries = 0;
    if (tile == 0) tell(report, ENTRIES, entries);
    Size steps = lesser(tile * TILE, m + entries), row = rows_ended(indptr, m, entries, steps);
    return {row, steps - row};
  }
};

template <class Path> __global__ void find_cuts(Path path, Size count, Cut* cuts) {
  if (thread_number() < count) cuts[thread_number()] = path.cut(thread_number());
}

template <class Path> __device__ void find_bounds(const Path& path, Cut& first, Cut& last) {
  __shared__ Cut found[2];
  if (path.cuts) {
    first = path.cuts[blockIdx.x], last = path.cuts[blockIdx.x + 1];
  } else {
    if (threadIdx.x < 2) found[threadIdx.x] = path.cut(blockIdx.x + threadIdx.x);
    __syncthreads();
    first = found[0], last = found[1];
  }
}

// The place in its tile of a thread's k-th entry. Neighbouring threads have neighbouring entries.
__device__ inline int slot(int k) { return k * BLOCK + threadIdx.x; }

struct Tile {
  Size first_row, first_entry;
  int rows, entries;    // `rows` counts those that end here
  const short* starts;  // the slot at which each row starts: -1 if before the tile

  template <class I> __device__ Tile(const Pattern<I>& M) {
    Cut first, last;
    find_bounds(M, first, last);
    bool sound = first.row <= last.row && first.entry <= last.entry;
    if (!sound) tell(M.report, DAMAGED);
    first_row = first.row, rows = sound ? last.row - first.row : 0;
    first_entry = first.entry, entries = sound ? last.entry - first.entry : 0;
  }

  // Slots past the end stand for the last entry, so that loads need no branch and are all in flight at once.
  __device__ unsigned offset(int k) const { return lesser(slot(k), entries - 1); }
  __device__ Size position(int k) const { return first_entry + offset(k); }

  template <class V, class T> __device__ void load(const V* buffer, T (&values)[ITEMS]) const {
    for (T& value : values) value = T(0);
    if (!buffer || !entries) return;
    const V* own = buffer + first_entry;
    for (int k = 0; k < ITEMS; k++) values[k] = T(read_once(own + offset(k)));
  }

  template <class T> __device__ void store(T* buffer, const T (&values)[ITEMS]) const {
    T* own = buffer + first_entry + threadIdx.x;
    for (int k = 0; k < ITEMS; k++) {
      if (slot(k) < entries) own[k * BLOCK] = values[k];
    }
  }

  // Load indices. False if one is not in 0..length.
  template <class I> __device__ bool load(const I* buffer, I (&indices)[ITEMS], Size length, Size* report) const {
    load(buffer, indices);
    Word<I> highest = 0;
    for (I index : indices) highest = greater<Word<I>>(highest, index);
    bool sound = !buffer || !entries || highest < Word<I>(length);
    if (!sound) tell(report, DAMAGED);
    return sound;
  }

  template <class I> __device__ void load_starts(const Pattern<I>& M) {
    __shared__ short offsets[TILE + 2];
    load_starts(M, offsets);
  }

  // `offsets` is shared memory for rows + 2.
  template <class I> __device__ void load_starts(const Pattern<I>& M, short* offsets) {
    bool damaged = false;
    for (int r = threadIdx.x; r <= rows; r += BLOCK) {
      const I* pointer = M.indptr + first_row + r;
      Size offset = *pointer - first_entry;
      damaged |= r ? outside(offset, entries + 1) || *pointer < pointer[-1] : outside(*pointer, first_entry + 1);
      offsets[r] = greater<Size>(offset, -1);
    }
    if (threadIdx.x == 0) offsets[rows + 1] = entries;
    if (__syncthreads_or(damaged)) tell(M.report, DAMAGED), rows = entries = 0;
    starts = offsets;
  }

  // Take this thread's ITEMS steps in turn: on_entry(slot, r) or on_end(r), where r counts from `first_row`.
  template <class OnEntry, class OnEnd> __device__ void walk(OnEntry on_entry, OnEnd on_end) const {
    int first = threadIdx.x * ITEMS, steps = rows + entries - first;
    if (steps <= 0) return;
    int r = rows_ended(starts, rows, entries, first), s = first - r, end = starts[r + 1];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
      if (k >= steps) break;
      if (s < end) on_entry(s++, r);
      else on_end(r++), end = starts[r + 1];
    }
  }
};

// The rows and columns of a thread's entries. All are in range if it has `any`.
template <class I> struct Entries {
  I row[ITEMS], col[ITEMS];
  int limit;

  __device__ Entries(const Pattern<I>& M, Tile& tile, bool with_rows = true) {
    __shared__ short owners[TILE];
    bool sound = tile.load(M.cols, col, M.n, M.report) & tile.load(M.rows, row, M.m, M.report);
    if (M.indptr) {
      tile.load_starts(M);
      for (I& i : row) i = tile.first_row;
      if (with_rows && tile.rows && tile.entries) {
        tile.walk([&](int s, int r) { owners[s] = r; }, [](int) {});
        __syncthreads();
        for (int k = 0; k < ITEMS; k++) row[k] += owners[tile.offset(k)];
      }
    }
    limit = sound ? tile.entries : 0;
  }

  __device__ bool any() const { return limit; }
  __device__ bool live(int k) const { return slot(k) < limit; }
};

// A kernel that keeps some entries runs twice: to fill `counts`, one for each tile, and then with their running sums.
template <class I, class V> struct Output {
  int* counts;
  const Size* offsets;
  I *indptr, *rows, *cols;
  V* data;
};

// Where in an Output the kept entries go.
struct Places {
  const unsigned* kept;
  const int* before;
  Size base;
  bool ready;  // to be filled; not so on the first run, or if the operands have changed since

  template <class Out> __device__ Places(const Out& out, const bool (&keep)[ITEMS]) {
    __shared__ unsigned masks[TILE / 32];
    __shared__ int sums[BLOCK];
    for (int k = 0; k < ITEMS; k++) {
      unsigned mask = __ballot_sync(WHOLE_WARP, keep[k]);
      if (lane() == 0) masks[slot(k) / 32] = mask;
    }
    __syncthreads();
    int total;
    sums[threadIdx.x] = sum_before(threadIdx.x < TILE / 32 ? __popc(masks[threadIdx.x]) : 0, total);
    __syncthreads();
    if (!out.offsets && threadIdx.x == 0) out.counts[blockIdx.x] = total;
    kept = masks, before = sums, base = out.offsets ? out.offsets[blockIdx.x] : 0;
    ready = out.offsets && out.offsets[blockIdx.x + 1] == base + total;
  }

  __device__ Size operator[](int s) const {
    return base + before[s / 32] + (s % 32 ? __popc(kept[s / 32] << (32 - s % 32)) : 0);
  }

  // The pointers of the rows that end in this tile. Row r starts at slot starts[r].
  template <class I, class Starts>
  __device__ void point(I* indptr, Size first_row, int rows, const Starts& starts) const {
    if (thread_number() == 0) indptr[0] = 0;
    for (int r = threadIdx.x + 1; r <= rows; r += BLOCK) indptr[first_row + r] = (*this)[starts[r]];
  }
};
