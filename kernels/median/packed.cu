// The median of a small window of integers, straight from the image. A thread takes one sample of several
// rows, and each register holds two rows' samples.
// @samples u8 u16
#include "median/network.cuh"
#include "ops/median/abi.h"

template <int RADIUS> INLINE void median(const PackedMedianArgs &args) {
  constexpr int SIDE = 2 * RADIUS + 1;
  constexpr int HALF = MEDIAN_ROWS / 2;
  const Position at = flat_position(args.source.width * args.channels);
  const int top = at.y * MEDIAN_ROWS;
  if (top >= args.source.height)
    return;
  const int x = at.x / args.channels;
  int columns[SIDE];
#pragma unroll
  for (int i = 0; i < SIDE; i++)
    columns[i] = at.x + (edge_index(x + i - RADIUS, args.source.width, args.edge) - x) * args.channels;
  u32 samples[MEDIAN_ROWS + SIDE - 1][SIDE];
#pragma unroll
  for (int y = 0; y < MEDIAN_ROWS + SIDE - 1; y++) {
    const Sample *row =
        row_of<Sample>(args.source, edge_index(top + y - RADIUS, args.source.height, args.edge));
#pragma unroll
    for (int i = 0; i < SIDE; i++)
      samples[y][i] = row[columns[i]];
  }
#pragma unroll
  for (int y = 0; y < HALF; y++) {
    u32 pairs[SIDE * SIDE];
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++)
      pairs[i] = samples[y + i / SIDE][i % SIDE] | samples[y + HALF + i / SIDE][i % SIDE] << 16;
    sort(pairs, [](u32 &low, u32 &high) {
      const u32 least = __vminu2(low, high);
      // This is one instruction, where a packed maximum can be several.
      high ^= low ^ least;
      low = least;
    });
    const u32 middle = pairs[SIDE * SIDE / 2];
    if (top + y < args.source.height)
      row_of<Sample>(args.target, top + y)[at.x] = middle;
    if (top + y + HALF < args.source.height)
      row_of<Sample>(args.target, top + y + HALF)[at.x] = middle >> 16;
  }
}

KERNEL(median_packed_r1, PackedMedianArgs, 3) { median<1>(args); }
KERNEL(median_packed_r2, PackedMedianArgs, 2) { median<2>(args); }
