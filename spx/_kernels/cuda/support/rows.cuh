// Reductions along the rows of a compressed matrix, with the same bits on every run.
//
// A reducer has a State, which is empty when zeroed, and three functions: `of` an entry, `join`, and `finish`,
// which stores a row's result. A tile leaves its first row, which may have begun earlier, to `finish_rows`.

template <class State> struct Carry {
  State head, tail;  // of the first row that ends in a tile, and of the row that goes on after it
  Size row;          // the first of those, or -1
};

template <class Reducer, class I, class T>
__device__ void reduce_tile(
    const Pattern<I>& M, Tile& tile, const T (&values)[ITEMS], const Reducer& reducer,
    Carry<typename Reducer::State>* carries) {
  typedef typename Reducer::State State;
  // Values and row starts share their room, as shared memory is taken from the L1 cache.
  __shared__ Storage<T, sizeof(T) == 1 ? 2 * TILE + 6 : TILE + 3> staged;
  __shared__ Storage<State, WARPS> tails;
  __shared__ bool closed[WARPS];
  for (int k = 0; k < ITEMS; k++) {
    if (slot(k) < tile.entries) staged[slot(k)] = values[k];
  }
  tile.load_starts(M, (short*)staged.bytes + (tile.entries * sizeof(T) + 1) / 2);

  State head{}, tail{};
  int first = -1;
  tile.walk(
      [&](int s, int) { tail = reducer.join(tail, reducer.of(staged[s], tile.first_entry + s)); },
      [&](int r) {
        if (first < 0) first = r, head = tail;
        else reducer.finish(M, tile.first_row + r, tail);
        tail = State{};
      });

  // Each tail takes in those before it, back to the latest thread in which a row ended.
  unsigned enders = __ballot_sync(WHOLE_WARP, first >= 0) << (31 - lane());
  int reach = enders ? __clz(enders) : lane();
  for (int step = 1; step < 32; step *= 2) {
    State earlier = from_lane(tail, lane() - step);
    if (step <= reach) tail = reducer.join(earlier, tail);
  }
  if (lane() == 31) tails[warp()] = tail, closed[warp()] = enders;
  __syncthreads();
  auto with_warps_before = [&](int w, State state) {
    for (bool open = true; open && w--; open = !closed[w]) state = reducer.join(tails[w], state);
    return state;
  };

  State earlier = from_lane(tail, lane() - 1);
  if (first >= 0) {
    if (lane()) head = reducer.join(earlier, head);
    if (enders << 1 == 0) head = with_warps_before(warp(), head);
    if (first) reducer.finish(M, tile.first_row + first, head);
    else carries[blockIdx.x].head = head;
  }
  if (threadIdx.x == 0) {
    carries[blockIdx.x].tail = with_warps_before(WARPS, State{});
    carries[blockIdx.x].row = tile.rows ? tile.first_row : -1;
  }
}

// A thread for each tile. Its warp helps with a row of many tiles, in two stages, which keeps a sum accurate.
template <class Reducer, class I>
__global__ void finish_rows(Pattern<I> M, Reducer reducer, const Carry<typename Reducer::State>* carries, Size tiles) {
  typedef typename Reducer::State State;
  auto join_tails = [&](Size start, Size stop, int step) {
    State state{};
    for (Size t = start; t < stop; t += step) state = reducer.join(state, carries[t].tail);
    return state;
  };
  Size tile = thread_number(), row = tile < tiles ? carries[tile].row : -1;
  Size first = row < 0 ? tile : (M.indptr[row] + row) / TILE;
  bool many = tile - first > 8;
  State own = join_tails(many ? tile : first, tile, 1);
  for (unsigned waiting = __ballot_sync(WHOLE_WARP, many); waiting; waiting &= waiting - 1) {
    int asker = __ffs(waiting) - 1;
    State total{};
    for (Size start = from_lane(first, asker), stop = tile - lane() + asker; start < stop; start += 32 * 32) {
      total = reducer.join(total, join_tails(start + lane(), lesser(start + 32 * 32, stop), 32));
    }
    for (int step = 1; step < 32; step *= 2) total = reducer.join(total, from_lane(total, lane() ^ step));
    if (lane() == asker) own = total;
  }
  if (row >= 0) reducer.finish(M, row, reducer.join(own, carries[tile].head));
}
