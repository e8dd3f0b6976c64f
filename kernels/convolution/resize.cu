// Resizes any sample type along y and then along x, in one pass. A thread sums a column of four samples.
#include "convolution/resize.cuh"

// Long sums are taken in pieces, or the rounding of 20,000 taps would add up past the tolerance.
constexpr int PIECE = 128;
static_assert(RESIZE_ROWS == 4, "an input's weights are one float4");

template <int CHANNELS>
INLINE void sum_column(const ResizeArgs &args, Coding coding, int group, int sample,
                       Rows<RESIZE_ROWS> &rows) {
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
      float4 &total = rows[row][threadIdx.x];
      const float4 before = piece ? total : float4{};
      const auto add = [&](float earlier, int i) { return kept_finite<Sample>(earlier + sums[row][i]); };
      total = {add(before.x, 0), add(before.y, 1), add(before.z, 2), add(before.w, 3)};
    }
  }
}

template <int CHANNELS> INLINE void resize(const ResizeArgs &args) {
  resize_tile<CHANNELS, RESIZE_ROWS, 4>(args, [&](int group, int first, int end, Rows<RESIZE_ROWS> &rows) {
    if (const int sample = first + 4 * threadIdx.x; sample < end)
      with_coding<Sample>(args.coding,
                          [&](Coding coding) { sum_column<CHANNELS>(args, coding, group, sample, rows); });
  });
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(resize_c##CHANNELS, ResizeArgs, sizeof(Sample) == 4 ? 2 : 3) { resize<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
