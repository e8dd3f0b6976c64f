// A tile of one channel of an image of integers, in shared memory. Each word holds two samples, which lie
// half a tile above one another, so that one instruction orders both and any offset is aligned.
#pragma once
#include "channel/abi.h"
#include "common/access.cuh"

struct Pair {
  u32 bits;
};

// These are single instructions from compute capability 9.0.
INLINE Pair least(Pair a, Pair b) { return {__vminu2(a.bits, b.bits)}; }

INLINE Pair greatest(Pair a, Pair b) {
#if __CUDA_ARCH__ >= 900
  return {__vmaxu2(a.bits, b.bits)};
#else
  return {a.bits ^ b.bits ^ least(a, b).bits};
#endif
}

constexpr int PAIR_ROWS = PAIR_TILE / 2;
// A thread makes this many rows of one column.
constexpr int THREAD_ROWS = PAIR_TILE * PAIR_ROWS / BLOCK_THREADS;

template <int MOST_RADIUS> class PairTile {
  const PairArgs &args;
  int channel, left, top;

public:
  static constexpr int WIDTH = PAIR_TILE + 2 * MOST_RADIUS;
  static constexpr int LANE_COLUMNS = (WIDTH + WARP_THREADS - 1) / WARP_THREADS;
  using Pairs = Pair[PAIR_ROWS + 2 * MOST_RADIUS][WIDTH];
  // The thread's column and first row.
  const int x = threadIdx.x % PAIR_TILE;
  const int y = threadIdx.x / PAIR_TILE * THREAD_ROWS;

  INLINE PairTile(const PairArgs &args) : args(args) {
    const int across = (args.source.width + PAIR_TILE - 1) / PAIR_TILE;
    const int tile = blockIdx.x / args.channels;
    channel = blockIdx.x % args.channels;
    left = tile % across * PAIR_TILE;
    top = tile / across * PAIR_TILE;
  }

  // Reads the tile and a margin of the radius. It does not wait for the other warps.
  INLINE void load(Pairs &pairs, int radius) const {
    const int lane = threadIdx.x % WARP_THREADS;
    int columns[LANE_COLUMNS];
#pragma unroll
    for (int i = 0; i < LANE_COLUMNS; i++) {
      const int own = edge_index(left - radius + i * WARP_THREADS + lane, args.source.width, args.edge);
      columns[i] = own * args.channels + channel;
    }
    const auto row_at = [&](int row) {
      return row_of<Sample>(args.source, edge_index(top - radius + row, args.source.height, args.edge));
    };
#pragma unroll 2
    for (int row = threadIdx.x / WARP_THREADS; row < PAIR_ROWS + 2 * radius;
         row += BLOCK_THREADS / WARP_THREADS) {
      const Sample *upper = row_at(row);
      const Sample *lower = row_at(row + PAIR_ROWS);
#pragma unroll
      for (int i = 0; i < LANE_COLUMNS; i++)
        if (i * WARP_THREADS + lane < PAIR_TILE + 2 * radius)
          pairs[row][i * WARP_THREADS + lane].bits =
              __ldg(upper + columns[i]) | static_cast<u32>(__ldg(lower + columns[i])) << 16;
    }
  }

  // Writes one of the thread's rows.
  INLINE void store(int row, Pair pair) const {
    const int upper = top + y + row;
    const int index = (left + x) * args.channels + channel;
    if (left + x < args.target.width && upper < args.target.height)
      row_of<Sample>(args.target, upper)[index] = pair.bits;
    if (left + x < args.target.width && upper + PAIR_ROWS < args.target.height)
      row_of<Sample>(args.target, upper + PAIR_ROWS)[index] = pair.bits >> 16;
  }
};
