// Any filter along one axis, one kernel an axis: the path for what no fused kernel takes. The
// host runs them on bands of rows, so that the f32 rows between them stay in the L2 cache.
#include "common/access.cuh"
#include "convolution/abi.h"

// Long sums are taken in pieces, or the rounding of 20,000 taps would add up past the tolerance.
constexpr int PIECE = 128;

INLINE const float *weights_for(const PassArgs &args, int output) {
  return reinterpret_cast<const float *>(args.weights) + static_cast<u64>(output % args.phases) * args.taps;
}
INLINE int first_input(const PassArgs &args, int output) {
  return output * args.step / args.split + args.offset;
}

// From the image's samples to f32 rows.
template <int CHANNELS> INLINE void filter_columns(const PassArgs &args) {
  const Position at = quad_position<CHANNELS>(args.target);
  if (at.y >= args.target.height)
    return;
  const QuadColumn<Sample, CHANNELS> column(args.source, 4 * at.x, args.edge);
  const float *weights = weights_for(args, args.first_row + at.y);
  const int first = first_input(args, args.first_row + at.y);

  constexpr int IN_FLIGHT = 4;
  float totals[4] = {};
  for (int piece = 0; piece < args.taps; piece += PIECE) {
    float sums[4] = {};
    for (int tap = piece; tap < min(piece + PIECE, args.taps); tap += IN_FLIGHT) {
      Quad<Sample> quads[IN_FLIGHT];
      column.load(first + tap, 1, quads);
#pragma unroll
      for (int k = 0; k < IN_FLIGHT; k++) {
        float input[4];
        decode<Sample, CHANNELS>(quads[k], args.coding, input);
        const float weight = tap + k < args.taps ? weights[tap + k] : 0.f;
#pragma unroll
        for (int i = 0; i < 4; i++)
          sums[i] = fmaf(weight, input[i], sums[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
      totals[i] += sums[i];
  }
  column.restore_order(totals);
  row_of<Quad<f32>>(args.target, at.y)[at.x] = encode<f32, CHANNELS>(totals, {});
}

// From f32 rows to the image's samples.
template <int CHANNELS> INLINE void filter_rows(const PassArgs &args) {
  const Position at = quad_position<CHANNELS>(args.target);
  if (at.y >= args.target.height)
    return;
  const float *row = row_of<f32>(args.source, at.y);

  // Where a quad holds whole pixels, each is read as one vector.
  constexpr int GROUP = has_alpha<CHANNELS> ? CHANNELS : 1;
  float totals[4] = {};
#pragma unroll
  for (int i = 0; i < 4; i += GROUP) {
    const int x = min((4 * at.x + i) / CHANNELS, args.target.width - 1);
    const float *samples = row + (4 * at.x + i) % CHANNELS;
    const float *weights = weights_for(args, x);
    const int first = first_input(args, x);
    const bool inside = first >= 0 && first + args.taps <= args.source.width;
    for (int piece = 0; piece < args.taps; piece += PIECE) {
      float sums[GROUP] = {};
      const auto add = [&](int tap, int source) {
        const Vector<GROUP> input = *reinterpret_cast<const Vector<GROUP> *>(samples + source * CHANNELS);
#pragma unroll
        for (int j = 0; j < GROUP; j++)
          sums[j] = fmaf(weights[tap], __uint_as_float(input.words[j]), sums[j]);
      };
      const int end = min(piece + PIECE, args.taps);
      if (inside) {
#pragma unroll 4
        for (int tap = piece; tap < end; tap++)
          add(tap, first + tap);
      } else {
        for (int tap = piece; tap < end; tap++)
          if (const int source = edge_index(first + tap, args.source.width, args.edge); source >= 0)
            add(tap, source);
      }
#pragma unroll
      for (int j = 0; j < GROUP; j++)
        totals[i + j] += sums[j];
    }
  }
  row_of<Quad<Sample>>(args.target, at.y)[at.x] = encode<Sample, CHANNELS>(totals, args.coding);
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(blur_columns_c##CHANNELS, PassArgs, 3) { filter_columns<CHANNELS>(args); }                          \
  KERNEL(blur_rows_c##CHANNELS, PassArgs, 3) { filter_rows<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
