// Keeping some entries. A rule says which, and in what column, from an entry's position, row and column.

// A rule that does not read rows spares a compressed matrix the search for them.
template <bool ROWS> struct Reading { static constexpr bool READS_ROWS = ROWS; };

template <class I, class K> struct Marked : Reading<false> {
  const K* marks;
  const I* cols;
  __device__ bool keeps(Size p, I, I) const { return marks[p] != K(0); }
  __device__ I column(Size p, I, I) const { return cols[p]; }
};

// For a matrix that stores every cell, and so needs no columns.
template <class I, class K> struct NonzeroCells : Reading<true> {
  const K* cells;
  Size n;
  __device__ bool keeps(Size p, I, I) const { return cells[p] != K(0); }
  __device__ I column(Size p, I i, I) const { return p - i * n; }
};

template <class I> struct InRange : Reading<false> {
  Size start, step, count;
  __device__ bool keeps(Size p, I i, I j) const {
    return !outside(column(p, i, j), count) && column(p, i, j) * step == j - start;
  }
  __device__ Size column(Size, I, I j) const { return step == 1 ? j - start : (j - start) / step; }
};

template <class I> struct OnDiagonals : Reading<true> {
  Size least, greatest;
  __device__ bool keeps(Size, I i, I j) const { return least <= (Size)j - i && (Size)j - i <= greatest; }
  __device__ I column(Size, I, I j) const { return j; }
};

// Column j becomes column numbers[j] - 1, unless that is -1.
template <class I> struct Renumbered : Reading<false> {
  const I* numbers;
  __device__ bool keeps(Size, I, I j) const { return numbers[j]; }
  __device__ I column(Size, I, I j) const { return numbers[j] - 1; }
};

template <class I> struct LastOfCell : Reading<true> {
  const I *rows, *cols;
  Size last;
  __device__ bool keeps(Size p, I i, I j) const {
    return (p == last) | (rows[lesser(p + 1, last)] != i) | (cols[lesser(p + 1, last)] != j);
  }
  __device__ I column(Size, I, I j) const { return j; }
};

// With no `data`, an entry's value is its position counted from 1, which as a bool is true.
template <class Rule, class I, class V>
__global__ void select_entries(Pattern<I> M, Rule rule, const V* data, Output<I, V> out) {
  Tile tile(M);
  Entries<I> e(M, tile, Rule::READS_ROWS || out.rows);
  bool keep[ITEMS] = {};
  if (e.any()) {
    for (int k = 0; k < ITEMS; k++) keep[k] = rule.keeps(tile.position(k), e.row[k], e.col[k]) & e.live(k);
  }
  Places places(out, keep);
  if (!places.ready) return;
  if (out.indptr) places.point(out.indptr, tile.first_row, tile.rows, tile.starts);
  if (!e.any()) return;
  V values[ITEMS];
  tile.load(data, values);
  for (int k = 0; k < ITEMS; k++) {
    if (!data) values[k] = V(tile.position(k) + 1);
    e.col[k] = rule.column(tile.position(k), e.row[k], e.col[k]);
  }
  for (int k = 0; k < ITEMS; k++) {
    if (!keep[k]) continue;
    Size place = places[slot(k)];
    out.cols[place] = e.col[k], out.data[place] = values[k];
    if (out.rows) out.rows[place] = e.row[k];
  }
}
