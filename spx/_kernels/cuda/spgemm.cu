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
  if (!e.live[0]) return;
  I rows[ITEMS], cols[ITEMS];
  T values[ITEMS];
  for (int k = 0; k < ITEMS; k++) {
    Size p = e.live[k] ? e.row[k] : e.row[0];
    Size q = factors.starts[p] + (tile.position(e.live[k] ? k : 0) - products.indptr[p]);
    rows[k] = factors.A_rows[p], cols[k] = factors.B_cols[q];
    values[k] = placing ? T(0) : T(factors.A_data[p] * factors.B_data[q]);
  }
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    if (!e.live[k] || outside(cols[k], table.n)) continue;
    Size first = table.pointers[rows[k]], size = table.pointers[rows[k] + 1] - first, place = cols[k];
    Word<I> key = cols[k], *keys = table.keys + first;
    if (size < table.n) {
      place = (key * 0x9E3779B97F4A7C15ull >> 32) * size >> 32;
      for (Size probes = size; probes-- && keys[place] != key; place = place + 1 < size ? place + 1 : 0) {
        if (!placing) continue;
        Word<I> held = atomicMin(keys + place, key);
        if (held == key || held == ~Word<I>(0)) break;
        key = greater(held, key);
      }
    } else if (placing) {
      keys[place] = key;
    }
    if (!placing) add_to(table.sums + first + place, values[k]);
  }
}
