// What the two resizing kernels share. A block makes a few rows of a tile: it sums the input's columns for
// all of them into shared memory, and then a thread sums a pixel along its row.
#pragma once
#include "common/one_pixel.cuh"
#include "convolution/abi.h"

// The padding puts the rows of a pixel in different banks.
template <int ROWS> using Rows = float4[ROWS][TILE_SAMPLES / 4 + 1];

// `sum_columns(group, first, end, rows)` fills the rows from those samples of the input. A chunk of them
// starts at a multiple of ALIGN pixels.
template <int CHANNELS, int ROWS, int ALIGN, class SumColumns>
INLINE void resize_tile(const ResizeArgs &args, SumColumns sum_columns) {
  constexpr int CHUNK = TILE_SAMPLES / CHANNELS / ALIGN * ALIGN;
  __shared__ Rows<ROWS> rows;
  const int *starts = reinterpret_cast<const int *>(args.column_starts);
  const int tiles = (args.target.width + args.tile_width - 1) / args.tile_width, group = blockIdx.x / tiles;
  const int left = blockIdx.x % tiles * args.tile_width,
            right = min(left + args.tile_width, args.target.width);
  const int end = starts[right - 1] + args.column_taps, row = threadIdx.x % ROWS, y = group * ROWS + row;

  // The host gives a tile several chunks only if it has a pixel at most for each thread, whose sums then
  // carry on.
  float totals[4] = {};
  for (int chunk = starts[left] / ALIGN * ALIGN; chunk < end; chunk += CHUNK) {
    sum_columns(group, chunk * CHANNELS, min(end, chunk + CHUNK) * CHANNELS, rows);
    __syncthreads();
    for (int x = left + threadIdx.x / ROWS; x < right && y < args.target.height; x += BLOCK_THREADS / ROWS) {
      const int offset = starts[x] - chunk, first = max(-offset, 0),
                count = min(args.column_taps, CHUNK - offset) - first;
      const float *weight = reinterpret_cast<const float *>(args.column_weights) +
                            static_cast<u64>(first) * args.target.width + x;
      const auto *inputs = reinterpret_cast<const Stored<float, CHANNELS> *>(rows[row]) + offset + first;
      float sums[CHANNELS] = {};
#pragma unroll 12
      for (int tap = 0; tap < count; tap++, weight += args.target.width) {
        const Stored<float, CHANNELS> input = inputs[tap];
        const float own = __ldg(weight);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
          sums[c] = fmaf(own, input.samples[c], sums[c]);
      }
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        totals[c] += sums[c];
      if (chunk + CHUNK >= end) {
        store_pixel<Sample, CHANNELS>(args.target, x, y, args.coding, totals);
        totals[0] = totals[1] = totals[2] = totals[3] = 0;
      }
    }
    __syncthreads();
  }
}
