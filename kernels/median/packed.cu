// The median of a small window of integers, straight from the image. As in Adams's separable networks (2021),
// each row of a window is sorted once, and two windows share the merging of the rows that they both have.
// @samples u8 u16
// @ptx 75 90
#include "channel/pairs.cuh"
#include "median/network.cuh"

template <int COUNT, int N> INLINE auto all_merged(const Run<Pair, N> *runs) {
  if constexpr (COUNT == 1)
    return runs[0];
  else
    return merged(all_merged<COUNT - 1>(runs), runs[COUNT - 1]);
}

template <int RADIUS> INLINE void median(const PairArgs &args) {
  constexpr int SIDE = 2 * RADIUS + 1;
  __shared__ typename PairTile<RADIUS>::Pairs pairs;
  const PairTile<RADIUS> tile(args);
  tile.load(pairs, RADIUS);
  __syncthreads();

  Run<Pair, SIDE> rows[THREAD_ROWS + 2 * RADIUS];
  // Each holds an odd row and the next.
  Run<Pair, 2 * SIDE> couples[THREAD_ROWS / 2 + RADIUS];
#pragma unroll
  for (int y = 0; y < THREAD_ROWS + 2 * RADIUS; y++) {
#pragma unroll
    for (int i = 0; i < SIDE; i++)
      rows[y].values[i] = pairs[tile.y + y][tile.x + i];
    rows[y] = sorted(rows[y]);
    if (y % 2 == 0 && y > 0)
      couples[y / 2 - 1] = merged(rows[y - 1], rows[y]);
    if (y % 2 == 1 && y >= SIDE) {
      const int top = y - SIDE;
      const auto shared = all_merged<RADIUS>(couples + top / 2);
      tile.store(top, merged(shared, rows[top]).values[SIDE * SIDE / 2]);
      tile.store(top + 1, merged(shared, rows[y]).values[SIDE * SIDE / 2]);
    }
  }
}

KERNEL(median_packed_r1, PairArgs, 6) { median<1>(args); }
KERNEL(median_packed_r2, PairArgs, 3) { median<2>(args); }
KERNEL(median_packed_r3, PairArgs, 1) { median<3>(args); }
