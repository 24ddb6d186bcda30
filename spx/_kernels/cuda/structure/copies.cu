// Copying runs of entries.

// Row r of `ranges` is filled from the entries that start at starts[r]. The columns become type O.
template <class I, class O, class V>
__global__ void copy_ranges(
    Pattern<Size> ranges, const Size* starts, const I* cols, const V* data, O* new_cols, V* new_data) {
  Tile tile(ranges);
  Entries<Size> e(ranges, tile);
  if (!e.any()) return;
  O js[ITEMS];
  V values[ITEMS];
  for (int k = 0; k < ITEMS; k++) {
    Size p = starts[e.row[k]] + (tile.position(k) - ranges.indptr[e.row[k]]);
    js[k] = cols[p], values[k] = data[p];
  }
  tile.store(new_cols, js), tile.store(new_data, values);
}

template <class I, class V> struct Target { I *rows, *cols; V* data; Size room, top, left; };

// Copy M to its corner of a larger matrix. Entry p of row i goes to position p + shift, plus shifts[i] if given.
template <class I, class V>
__global__ void copy_block(Pattern<I> M, const V* data, Target<I, V> to, Size shift, const I* shifts) {
  Tile tile(M);
  V values[ITEMS];
  I more[ITEMS];
  tile.load(data, values);
  Entries<I> e(M, tile, shifts || to.rows);
  for (int k = 0; k < ITEMS; k++) more[k] = shifts && e.any() ? shifts[e.row[k]] : 0;
  for (int k = 0; k < ITEMS; k++) {
    Size place = tile.position(k) + shift + more[k];
    if (!e.live(k) || outside(place, to.room)) continue;
    to.cols[place] = e.col[k] + to.left, to.data[place] = values[k];
    if (to.rows) to.rows[place] = e.row[k] + to.top;
  }
}
