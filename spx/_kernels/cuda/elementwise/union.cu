// C = A + B, A - B or A * B where either has an entry, for checked, canonical matrices.
//
// The path of tiles.cuh runs through the entries of both in their merged order. No cut parts two entries
// of one cell, so a tile may get one step more than its share.

enum { ADD, SUBTRACT, MULTIPLY };

template <class P, class N> struct SummedPointers {
  const P *first, *second;
  __device__ N operator[](N r) const { return (N)first[r] + second[r]; }
};

// The place that `steps` reach: in row r, at entry a of A and b of B. It serves for a matrix and for a tile.
template <class P, class I, class N>
__device__ void follow(const P* Ap, const I* Aj, const P* Bp, const I* Bj, N m, N entries, N steps, N& r, N& a, N& b) {
  steps = lesser(steps, m + entries);
  r = rows_ended(SummedPointers<P, N>{Ap, Bp}, m, entries, steps), a = Ap[r], b = Bp[r];
  N taken = steps - r - a - b;
  if (taken == 0) return;
  N b_end = Bp[r + 1], low = greater<N>(taken - (b_end - b), 0), high = lesser<N>(taken, Ap[r + 1] - a);
  while (low < high) {
    N middle = (low + high) / 2;
    if (Aj[a + middle] <= Bj[b + taken - 1 - middle]) low = middle + 1; else high = middle;
  }
  a += low, b += taken - low;
  if (low > 0 && b < b_end && Aj[a - 1] == Bj[b]) b++;
}

template <class I> struct Pair {
  const I *Ap, *Aj, *Bp, *Bj;
  Size m, room;
  const Cut* cuts;
  Size* report;

  __device__ Cut cut(Size tile) const {
    Cut at;
    follow(Ap, Aj, Bp, Bj, m, (Size)Ap[m] + Bp[m], tile * (TILE - 1), at.row, at.entry, at.other);
    return at;
  }
};

template <class I, class T>
__global__ void merge(Pair<I> pair, const T* Ax, const T* Bx, Size operation, bool keep_zeros, Output<I, T> out) {
  struct alignas(4) Sources { short a, b; };  // places in `cols`; -1 for none
  __shared__ I cols[TILE];
  __shared__ short Ap[TILE + 2], Bp[TILE + 2];
  __shared__ Sources sources[TILE];
  Cut first, last;
  find_bounds(pair, first, last);
  int rows = last.row - first.row, from_A = last.entry - first.entry, entries = from_A + (last.other - first.other);

  // The tile becomes two small matrices, whose columns lie end to end in `cols`.
  if (entries) {
    I own[ITEMS];
    for (int k = 0; k < ITEMS; k++) {
      int s = lesser(slot(k), entries - 1);
      own[k] = *(s < from_A ? pair.Aj + first.entry + s : pair.Bj + first.other + (s - from_A));
    }
    for (int k = 0; k < ITEMS; k++) cols[slot(k)] = own[k];
  }
  for (int k = 0; k < ITEMS; k++) sources[slot(k)] = {-1, -1};
  for (int r = threadIdx.x; r <= rows + 1; r += BLOCK) {
    Ap[r] = r == 0 ? 0 : r > rows ? from_A : pair.Ap[first.row + r] - first.entry;
    Bp[r] = r == 0 ? 0 : r > rows ? entries - from_A : pair.Bp[first.row + r] - first.other;
  }
  __syncthreads();

  int r, a, b, stop = lesser<int>((threadIdx.x + 1) * ITEMS, rows + entries);
  follow(Ap, cols, Bp, cols + from_A, rows, entries, (int)threadIdx.x * ITEMS, r, a, b);
  while (r + a + b < stop) {
    bool in_A = a < Ap[r + 1], in_B = b < Bp[r + 1];
    if (in_A && in_B) {
      I left = cols[a], right = cols[from_A + b];
      in_A = left <= right, in_B = right <= left;
    }
    if (in_A || in_B) sources[a + b] = {short(in_A ? a : -1), short(in_B ? from_A + b : -1)};
    a += in_A, b += in_B, r += !in_A && !in_B;
  }
  __syncthreads();

  T values[ITEMS], others[ITEMS];
  bool keep[ITEMS];
  for (int k = 0; k < ITEMS; k++) {
    Sources at = sources[slot(k)];
    keep[k] = at.a >= 0 || at.b >= 0;
    values[k] = at.a >= 0 ? Ax[first.entry + at.a] : T(0);
    others[k] = at.b >= 0 ? Bx[first.other + (at.b - from_A)] : T(0);
  }
  for (int k = 0; k < ITEMS; k++) {
    T x = values[k], y = others[k];
    values[k] = T(operation == ADD ? x + y : operation == SUBTRACT ? x - y : x * y);
    keep[k] &= keep_zeros || values[k] != T(0);
  }
  Places places(out, keep);
  if (!places.ready) return;
  places.point(out.indptr, first.row, rows, SummedPointers<short, int>{Ap, Bp});
  for (int k = 0; k < ITEMS; k++) {
    if (!keep[k]) continue;
    Size place = places[slot(k)];
    out.cols[place] = cols[greater(sources[slot(k)].a, sources[slot(k)].b)], out.data[place] = values[k];
  }
}
