// The greatest or least elements of a canonical matrix. Complex numbers compare by their parts in turn.

template <class T> __device__ bool precedes(T a, T b) { return a < b; }
template <class T> __device__ bool precedes(complex<T> a, complex<T> b) {
  return a.real() < b.real() || (a.real() == b.real() && a.imag() < b.imag());
}

template <bool LARGEST, bool NAN_WINS> struct Ranking {
  template <class T> __device__ static bool beats(T a, T b) {
    bool a_nan = a != a, b_nan = b != b;
    return a_nan || b_nan ? a_nan != b_nan && a_nan == NAN_WINS : LARGEST ? precedes(b, a) : precedes(a, b);
  }
};

// Each row's first best element, as one of `values` or of `columns`. Unstored zeros compete if `implicit`.
template <class Rank, class I, class T> struct Best {
  struct State { T value; Size after; };  // the position counted from 1
  const I* cols;
  T* values;
  Size *columns, implicit;

  __device__ State of(T value, Size p) const { return {value, p + 1}; }

  __device__ State join(State a, State b) const {
    if (!a.after || !b.after) return a.after ? a : b;
    return (a.after < b.after ? Rank::beats(b.value, a.value) : !Rank::beats(a.value, b.value)) ? b : a;
  }

  __device__ void finish(const Pattern<I>& M, Size i, State best) const {
    bool contested = best.after && implicit && !Rank::beats(best.value, T(0)) && M.indptr[i + 1] - M.indptr[i] < M.n;
    bool beaten = contested && Rank::beats(T(0), best.value);
    if (values) {
      values[i] = beaten ? T(0) : best.value;
      return;
    }
    Size column = best.after ? cols[best.after - 1] : 0;
    if (contested) {
      // A sorted row's first gap comes after the entries whose column is their rank.
      Size start = M.indptr[i], gap = 0, stop = M.indptr[i + 1] - start;
      while (gap < stop) {
        Size middle = (gap + stop) / 2;
        if (cols[start + middle] == middle) gap = middle + 1; else stop = middle;
      }
      if (beaten || gap < column) column = gap;
    }
    columns[i] = column;
  }
};

// `finish_rows` must follow.
template <class Rank, class I, class T>
__global__ void best_in_rows(
    Pattern<I> M, Best<Rank, I, T> best, Carry<typename Best<Rank, I, T>::State>* carries, const T* data) {
  Tile tile(M);
  T values[ITEMS];
  tile.load(data, values);
  reduce_tile(M, tile, values, best, carries);
}

// *best = the better of itself and `value`, atomically. `held` is what it was not long ago.
template <class Rank, class T> __device__ void improve(T* best, T held, T value) {
  Word<T> expected, wanted;
  memcpy(&expected, &held, sizeof(T)), memcpy(&wanted, &value, sizeof(T));
  while (Rank::beats(value, held)) {
    Word<T> seen = atomicCAS((Word<T>*)best, expected, wanted);
    if (seen == expected) return;
    memcpy(&held, &(expected = seen), sizeof(T));
  }
}

// best[j] = the best of itself and column j's entries. If there are `losers`, they count the entries that
// zero beats. With `any`, best[j] instead becomes any one of the entries.
template <class Rank, class I, class T>
__global__ void best_in_columns(Pattern<I> M, const T* data, T* best, I* losers, bool any) {
  Tile tile(M);
  T values[ITEMS], held[ITEMS];
  tile.load(data, values);
  Entries<I> e(M, tile, false);
  if (!e.any()) return;
  for (int k = 0; k < ITEMS; k++) held[k] = best[e.col[k]];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    T value = values[k];
    if (!e.live(k)) continue;
    if (any) {
      best[e.col[k]] = value;
    } else if (losers && Rank::beats(T(0), value)) {
      if (atomicAdd((Word<I>*)losers + e.col[k], 1) + 1 == M.m) tell(M.report, TOTAL);
    } else {
      improve<Rank>(best + e.col[k], held[k], value);
    }
  }
}
