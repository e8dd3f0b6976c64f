// What the two shrinking kernels share: a block's place, and the pass along x. Cell j covers
// SPLINE_ORDER·FACTOR pixels from j·FACTOR + offset on; the offset is a multiple of 4.
#pragma once
#include "common/tile.cuh"

template <int CHANNELS, int FACTOR> struct ShrinkBlock {
  static constexpr int TAPS = SPLINE_ORDER * FACTOR;
  // A block reads this many runs of FACTOR rows.
  static constexpr int SPANS = TILE_RUN + SPLINE_ORDER - 1;
  // A thread of the pass along x makes the cells that start in TILE_RUN pixels.
  static constexpr int CELLS = TILE_RUN / FACTOR;
  static constexpr int REACH = round_up(TILE_RUN - FACTOR + TAPS, 4);

  const ResampleArgs &args;
  // The first cell, and the pixels across in which the block's cells start.
  const int left, top, width;

  INLINE ShrinkBlock(const ResampleArgs &args)
      : args(args), left(blockIdx.x % args.tiles_across * args.tile_width),
        top(blockIdx.x / args.tiles_across * TILE_RUN),
        width(min(args.tile_width, round_up(args.target.width - left, CELLS)) * FACTOR) {}

  INLINE int first_sample() const { return (left * FACTOR + args.offset_x) * CHANNELS; }
  INLINE int first_row() const { return top * FACTOR + args.offset_y; }
  INLINE int samples() const { return (width - TILE_RUN + REACH) * CHANNELS; }

  INLINE void prefetch() const {
    prefetch_patch(args.source, args.source.width * CHANNELS * sizeof(Sample),
                   first_sample() * sizeof(Sample), TILE_SAMPLES * sizeof(Sample), first_row(),
                   SPANS * FACTOR);
  }

  // Makes and stores the cells, times `scale`.
  INLINE void shrink_rows(const Tile &tile, float scale) const {
    const int y = threadIdx.x % TILE_RUN;
    if (top + y >= args.target.height)
      return;
    for (int x = threadIdx.x - y; x < width; x += BLOCK_THREADS) {
      float sums[CELLS][CHANNELS] = {};
#pragma unroll
      for (int offset = 0; offset < REACH; offset += 4) {
        float inputs[4][CHANNELS];
        tile.read_pixels(x + offset, y, inputs);
#pragma unroll
        for (int i = 0; i < 4 * CHANNELS; i++)
#pragma unroll
          for (int cell = 0; cell < CELLS; cell++) {
            const int tap = offset + i / CHANNELS - cell * FACTOR;
            if (tap >= 0 && tap < TAPS)
              sums[cell][i % CHANNELS] =
                  fmaf(args.weights[tap], inputs[i / CHANNELS][i % CHANNELS], sums[cell][i % CHANNELS]);
          }
      }
      u32 words[CELLS * CHANNELS];
#pragma unroll
      for (int i = 0; i < CELLS * CHANNELS; i++) {
        const float cell = sums[i / CHANNELS][i % CHANNELS] * scale;
        words[i] = __float_as_uint(kept_finite<Sample>(cell));
      }
      store_run(row_of<f32>(args.target, top + y), (left * FACTOR + x) / TILE_RUN,
                args.target.width * CHANNELS * 4, words);
    }
  }
};
