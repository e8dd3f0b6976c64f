// What the two shrinking kernels share: a block's place, and the pass along x. Cell j covers
// SPLINE_ORDER·FACTOR pixels from j·FACTOR + offset on; the offset is a multiple of 4.
#pragma once
#include "convolution/tile.cuh"

template <int CHANNELS, int FACTOR> struct ShrinkBlock {
  static constexpr int TAPS = SPLINE_ORDER * FACTOR;
  // A thread of the pass along x makes the cells that start in SHRINK_RUN pixels.
  static constexpr int CELLS = SHRINK_RUN / FACTOR;
  static constexpr int REACH = round_up(SHRINK_RUN - FACTOR + TAPS, 4);

  const ResampleArgs &args;
  // The first cell, the end of its rows, and the pixels across in which the block's cells start.
  const int left, top, bottom, width;

  INLINE ShrinkBlock(const ResampleArgs &args)
      : args(args), left(blockIdx.x % args.tiles_across * args.tile_width),
        top(blockIdx.x / args.tiles_across * args.tile_rows),
        bottom(min(top + args.tile_rows, args.target.height)),
        width(min(args.tile_width, round_up(args.target.width - left, CELLS)) * FACTOR) {}

  INLINE int first_sample() const { return (left * FACTOR + args.offset_x) * CHANNELS; }
  INLINE int first_row() const { return top * FACTOR + args.offset_y; }
  INLINE int samples() const { return (width - SHRINK_RUN + REACH) * CHANNELS; }

  // Makes and stores the tile's cells, from row `first` on, times `scale`.
  INLINE void shrink_rows(const Tile &tile, int first, float scale) const {
    const int y = threadIdx.x % TILE_RUN;
    if (first + y >= bottom)
      return;
    for (int x = threadIdx.x / TILE_RUN * SHRINK_RUN; x < width; x += BLOCK_THREADS / TILE_RUN * SHRINK_RUN) {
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
      store_run(row_of<f32>(args.target, first + y), (left * FACTOR + x) / SHRINK_RUN,
                args.target.width * CHANNELS * 4, words);
    }
  }
};
