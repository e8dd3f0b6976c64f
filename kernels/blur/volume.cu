// A blur across frames. `blend` sums frames along z into an f32 mosaic, the host blurs that along x
// and y, and `cut` makes frames of it again.
#include "common/access.cuh"
#include "ops/blur/abi.h"

// With less than this share of the weight left, the result is NaN.
constexpr float LEAST_WEIGHT = 0.01f;

template <int CHANNELS> INLINE int place_in_mosaic(const VolumeArgs &args, int frame, int quad) {
  return (frame * args.pitch + args.margin) * CHANNELS / 4 + quad;
}

// A thread sums one quad of VOLUME_RUN frames, so that each input is loaded once for all of them.
template <int CHANNELS> INLINE void blend(const VolumeArgs &args) {
  const int quads = (args.frame.width * CHANNELS + 3) / 4, runs = (args.frames + VOLUME_RUN - 1) / VOLUME_RUN;
  const Position at = flat_position(quads * runs);
  if (at.y >= args.frame.height)
    return;
  const int run = at.x / quads, quad = at.x % quads;
  Plane frame = args.frame;
  const VolumeTap *taps = reinterpret_cast<const VolumeTap *>(args.table) + run * args.taps;

  float sums[VOLUME_RUN][4] = {};
  with_coding<Sample>(args.coding, [&](Coding coding) {
    for (int first = 0; first < args.taps; first += VOLUME_IN_FLIGHT) {
      Quad<Sample> loaded[VOLUME_IN_FLIGHT];
#pragma unroll
      for (int k = 0; k < VOLUME_IN_FLIGHT; k++) {
        frame.address = __ldg(&taps[first + k].address);
        loaded[k] = row_of<Quad<Sample>>(frame, at.y)[quad];
      }
#pragma unroll
      for (int k = 0; k < VOLUME_IN_FLIGHT; k++) {
        float values[4];
        decode<Sample, CHANNELS>(loaded[k], coding, values);
#pragma unroll
        for (int i = 0; i < 4 && is_float<Sample>; i++)
          values[i] = !isfinite(values[i]) ? 0 : args.counts_samples ? 1 : values[i];
        u32 weights[VOLUME_RUN];
        load_run(taps[first + k].weights, 0, sizeof(weights), weights);
#pragma unroll
        for (int i = 0; i < 4 * VOLUME_RUN; i++)
          sums[i / 4][i % 4] = fmaf(__uint_as_float(weights[i / 4]), values[i % 4], sums[i / 4][i % 4]);
      }
    }
  });
#pragma unroll
  for (int i = 0; i < VOLUME_RUN; i++)
    if (const int index = run * VOLUME_RUN + i; index < args.frames)
      row_of<Quad<f32>>(args.values, at.y)[place_in_mosaic<CHANNELS>(args, index, quad)] =
          encode<f32, CHANNELS>(sums[i], {});
}

// A thread a pixel of the margins, which it fills by the edge rule.
template <int CHANNELS> INLINE void extend(const VolumeArgs &args) {
  const int outside = args.pitch - args.frame.width;
  const Position at = flat_position(outside * args.frames);
  if (at.y >= args.frame.height)
    return;
  float *row = row_of<f32>(args.values, at.y) + (at.x / outside * args.pitch + args.margin) * CHANNELS;
  const int nth = at.x % outside - args.margin, x = nth < 0 ? nth : args.frame.width + nth;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    row[x * CHANNELS + c] = row[edge_index(x, args.frame.width, args.edge) * CHANNELS + c];
}

// Here the table is each frame's address.
template <int CHANNELS> INLINE void cut(const VolumeArgs &args) {
  const int quads = (args.frame.width * CHANNELS + 3) / 4;
  const Position at = flat_position(quads * args.frames);
  if (at.y >= args.frame.height)
    return;
  const int index = at.x / quads, quad = at.x % quads, place = place_in_mosaic<CHANNELS>(args, index, quad);
  const Vector<4> values = row_of<Vector<4>>(args.values, at.y)[place];
  const Vector<4> weights = args.weights.address ? row_of<Vector<4>>(args.weights, at.y)[place] : values;
  float means[4];
#pragma unroll
  for (int i = 0; i < 4; i++)
    means[i] = sample_at<f32>(values.words, i) /
               (is_float<Sample> && args.weights.address ? sample_at<f32>(weights.words, i) : 1.f);
  Plane frame = args.frame;
  frame.address = reinterpret_cast<const u64 *>(args.table)[index];
  row_of<Quad<Sample>>(frame, at.y)[quad] = encode<Sample, CHANNELS>(means, args.coding);
  if (is_float<Sample> && args.weights.address) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (sample_at<f32>(weights.words, i) < LEAST_WEIGHT)
        row_of<Sample>(frame, at.y)[4 * quad + i] = nanf("");
  }
}

// Only 16-bit integers, the usual stack, leave registers for three blocks on every GPU.
constexpr int BLEND_BLOCKS = sizeof(Sample) == 2 && !is_float<Sample> ? 3 : 2;

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(volume_extend_c##CHANNELS, VolumeArgs, 4) { extend<CHANNELS>(args); }                               \
  KERNEL(volume_blend_c##CHANNELS, VolumeArgs, BLEND_BLOCKS) { blend<CHANNELS>(args); }                      \
  KERNEL(volume_cut_c##CHANNELS, VolumeArgs, 4) { cut<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
