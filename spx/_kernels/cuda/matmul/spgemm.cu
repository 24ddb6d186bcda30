// The products of two checked, compressed matrices, shared evenly among threads.
//
// Row i of the result gathers in slots table[i]..table[i + 1]. If those are n, column j has slot j. Otherwise
// they are a hash table, in which the lesser of two columns keeps a slot, so that its layout is the same
// whichever thread comes first (Shun and Blelloch's phase-concurrent table).

template <class I, class T> struct Factors {
  const I *A_rows, *B_cols;
  const T *A_data, *B_data;
  const Size* starts;  // for each entry of A, its first partner in B
};

template <class I, class T> struct Table {
  const Size* pointers;
  Word<I>* keys;  // all ones if free
  T* sums;
  Size n;
};

// The rows of `products` are A's entries. The first run is `placing` columns, and the second adds up values.
template <class I, class T>
__global__ void gather_products(Pattern<Size> products, Factors<I, T> factors, Table<I, T> table, bool placing) {
  Tile tile(products);
  Entries<Size> e(products, tile);
  if (!e.any()) return;
  constexpr Word<I> FREE = ~Word<I>(0);
  Size firsts[ITEMS];
  Word<I> keys[ITEMS], places[ITEMS], sizes[ITEMS];
  T values[ITEMS];
  unsigned seeking = 0, longest = 0;
  for (int k = 0; k < ITEMS; k++) {
    Size p = e.row[k], q = factors.starts[p] + (tile.position(k) - products.indptr[p]), i = factors.A_rows[p];
    firsts[k] = table.pointers[i], sizes[k] = table.pointers[i + 1] - firsts[k], keys[k] = factors.B_cols[q];
    values[k] = placing ? T(0) : T(factors.A_data[p] * factors.B_data[q]);
    bool hashed = sizes[k] < table.n;
    places[k] = hashed ? (keys[k] * 0x9E3779B97F4A7C15ull >> 32) * sizes[k] >> 32 : keys[k];
    if (!e.live(k) || places[k] >= sizes[k]) firsts[k] = -1;
    else if (hashed) seeking |= 1 << k, longest = greater<Size>(longest, sizes[k]);
    else if (placing) table.keys[firsts[k] + places[k]] = keys[k];
  }
  // A thread's products probe in step, so that their waits overlap.
  while (seeking && longest--) {
    Word<I> held[ITEMS];
    for (int k = 0; k < ITEMS; k++) {
      Word<I>* place = table.keys + firsts[k] + places[k];
      if (seeking >> k & 1) held[k] = placing ? atomicMin(place, keys[k]) : *place;
    }
    for (int k = 0; k < ITEMS; k++) {
      if (!(seeking >> k & 1)) continue;
      if (held[k] == keys[k] || held[k] == FREE) seeking ^= 1 << k;
      else keys[k] = greater(held[k], keys[k]), places[k] = places[k] + 1 < sizes[k] ? places[k] + 1 : 0;
    }
  }
  if (placing) return;
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    Size place = firsts[k] < 0 ? -1 : firsts[k] + places[k];
    if (add_neighbours(place, values[k])) add_to(table.sums + place, values[k]);
  }
}
