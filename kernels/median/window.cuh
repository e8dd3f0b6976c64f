// What the kernels that rank a plane of values have in common.
#pragma once
#include "channel/key.cuh"
#include "ops/median/abi.h"

constexpr int WARPS = BLOCK_THREADS / WARP_THREADS;

// It is the twin of `rank_among` in `src/ops/median/window.rs`.
INLINE int rank_among(const MedianArgs &args, int count) {
  const int side = 2 * args.radius + 1;
  if (count == side * side)
    return args.whole_rank;
  return min(static_cast<int>(count * args.percent / 100), count - 1);
}

// Returns the first pixel of a block that makes a warp's width of columns, for one run of rows.
INLINE Position strip_corner(const MedianArgs &args) {
  const int across = (args.target.width + WARP_THREADS - 1) / WARP_THREADS;
  const int block = blockIdx.x;
  return {block % across * static_cast<int>(WARP_THREADS), block / across * args.run};
}
