// A whole erosion or dilation of integers by a small shape, in shared memory. Its passes are those of a disc
// in `src/ops/morph/passes.rs`.
// @samples u8 u16
// @ptx 75 90
#include "channel/pairs.cuh"
#include "ops/morph/abi.h"

using Tile = PairTile<MORPH_PACKED_RADIUS>;

template <bool TAKES_LEAST> INLINE Pair extreme(Pair a, Pair b) {
  return TAKES_LEAST ? least(a, b) : greatest(a, b);
}

// Each entry takes in the one so far to its right. A row belongs to the warp that loaded it.
template <bool TAKES_LEAST> INLINE void widen(Tile::Pairs &pairs, int radius, int distance) {
  const int lane = threadIdx.x % WARP_THREADS;
  const int width = PAIR_TILE + 2 * radius - distance;
  for (int y = threadIdx.x / WARP_THREADS; y < PAIR_ROWS + 2 * radius; y += BLOCK_THREADS / WARP_THREADS) {
    Pair wider[Tile::LANE_COLUMNS];
#pragma unroll
    for (int i = 0; i < Tile::LANE_COLUMNS; i++)
      if (const int x = i * WARP_THREADS + lane; x < width)
        wider[i] = extreme<TAKES_LEAST>(pairs[y][x], pairs[y][x + distance]);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Tile::LANE_COLUMNS; i++)
      if (const int x = i * WARP_THREADS + lane; x < width)
        pairs[y][x] = wider[i];
  }
}

template <bool TAKES_LEAST> INLINE void extremes(const PackedMorphArgs &args, Tile::Pairs &pairs) {
  const int radius = args.radius;
  const Tile tile(args.image);
  tile.load(pairs, radius);
  Pair results[THREAD_ROWS];
#pragma unroll
  for (Pair &result : results)
    result.bits = TAKES_LEAST ? ~0u : 0;

  for (int run = 1; run <= 2 * radius + 1; run *= 2) {
    if (run > 1)
      widen<TAKES_LEAST>(pairs, radius, run / 2);
    __syncthreads();
    for (int y = 0; y <= 2 * radius; y++) {
      const int half = args.half_widths[abs(y - radius)];
      if (2 * half + 1 < run || 2 * half + 1 >= 2 * run)
        continue;
#pragma unroll
      for (int i = 0; i < THREAD_ROWS; i++) {
        const Pair *middle = &pairs[tile.y + y + i][tile.x + radius];
        results[i] =
            extreme<TAKES_LEAST>(results[i], extreme<TAKES_LEAST>(middle[-half], middle[half + 1 - run]));
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < THREAD_ROWS; i++)
    tile.store(i, results[i]);
}

KERNEL(morph_packed, PackedMorphArgs, 4) {
  __shared__ Tile::Pairs pairs;
  args.takes_least ? extremes<true>(args, pairs) : extremes<false>(args, pairs);
}
