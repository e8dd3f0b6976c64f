// Resizes along y and then along x in one pass. A block makes a few rows of a tile: each thread sums a
// column of four samples for all of them into shared memory, and then a thread sums a pixel along its row.
#include "common/one_pixel.cuh"

// Long sums are taken in pieces, or the rounding of 20,000 taps would add up past the tolerance.
constexpr int PIECE = 128;
static_assert(RESIZE_ROWS == 4, "an input's weights are one float4");
// The padding puts the rows of a pixel in different banks.
using Rows = float[RESIZE_ROWS][TILE_SAMPLES + 4];

template <int CHANNELS>
INLINE void sum_column(const ResizeArgs &args, Coding coding, int group, int sample, Rows &rows) {
  constexpr int IN_FLIGHT = 4;
  const float4 *weights =
      reinterpret_cast<const float4 *>(args.row_weights) + static_cast<u64>(group) * args.row_taps;
  const int first = reinterpret_cast<const int *>(args.row_starts)[group];
  const Plane column = {args.source.address + sample * sizeof(Sample), args.source.pitch};
  const auto load = [&](int tap, Quad<Sample>(&quads)[IN_FLIGHT]) {
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
      quads[k] = *row_of<Quad<Sample>>(column, min(first + tap + k, args.source.height - 1));
  };
  Quad<Sample> next[IN_FLIGHT];
  load(0, next);
  for (int piece = 0; piece < args.row_taps; piece += PIECE) {
    float sums[RESIZE_ROWS][4] = {};
    for (int tap = piece; tap < min(piece + PIECE, args.row_taps); tap += IN_FLIGHT) {
      float inputs[IN_FLIGHT][4];
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++)
        decode<Sample, CHANNELS>(next[k], coding, inputs[k]);
      if (tap + IN_FLIGHT < args.row_taps)
        load(tap + IN_FLIGHT, next);
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++) {
        const float4 own = __ldg(weights + tap + k);
        const float each[] = {own.x, own.y, own.z, own.w};
#pragma unroll
        for (int i = 0; i < 4 * RESIZE_ROWS; i++)
          sums[i / 4][i % 4] = fmaf(each[i / 4], inputs[k][i % 4], sums[i / 4][i % 4]);
      }
    }
#pragma unroll
    for (int row = 0; row < RESIZE_ROWS; row++) {
      float4 &total = reinterpret_cast<float4 *>(rows[row])[threadIdx.x];
      const float4 before = piece ? total : float4{};
      const auto add = [&](float earlier, int i) { return kept_finite<Sample>(earlier + sums[row][i]); };
      total = {add(before.x, 0), add(before.y, 1), add(before.z, 2), add(before.w, 3)};
    }
  }
}

template <int CHANNELS> INLINE void resize(const ResizeArgs &args) {
  // A chunk of the input's columns starts at a whole quad.
  constexpr int CHUNK = TILE_SAMPLES / CHANNELS / 4 * 4;
  __shared__ alignas(16) Rows rows;
  const int *starts = reinterpret_cast<const int *>(args.column_starts);
  const int tiles = (args.target.width + args.tile_width - 1) / args.tile_width, group = blockIdx.x / tiles;
  const int left = blockIdx.x % tiles * args.tile_width,
            right = min(left + args.tile_width, args.target.width);
  const int end = starts[right - 1] + args.column_taps, row = threadIdx.x % RESIZE_ROWS,
            y = group * RESIZE_ROWS + row;

  // The host gives a tile several chunks only if it has a pixel at most for each thread, whose sums then
  // carry on.
  float totals[4] = {};
  for (int chunk = starts[left] / 4 * 4; chunk < end; chunk += CHUNK) {
    if (const int sample = chunk * CHANNELS + 4 * threadIdx.x; sample < min(end, chunk + CHUNK) * CHANNELS)
      with_coding<Sample>(args.coding,
                          [&](Coding coding) { sum_column<CHANNELS>(args, coding, group, sample, rows); });
    __syncthreads();
    for (int x = left + threadIdx.x / RESIZE_ROWS; x < right && y < args.target.height;
         x += BLOCK_THREADS / RESIZE_ROWS) {
      const int offset = starts[x] - chunk, first = max(-offset, 0),
                count = min(args.column_taps, CHUNK - offset) - first;
      const float *weight = reinterpret_cast<const float *>(args.column_weights) +
                            static_cast<u64>(first) * args.target.width + x;
      const auto *inputs = reinterpret_cast<const Stored<float, CHANNELS> *>(rows[row]) + offset + first;
      float sums[CHANNELS] = {};
#pragma unroll 4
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

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(3) resize_c##CHANNELS(const __grid_constant__ ResizeArgs args) { resize<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
