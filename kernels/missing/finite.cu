// Leaves NaN and infinite samples out of a blur: `split` makes weighted values and their weights,
// the host blurs both, and `merge` divides one by the other.
// @samples f16 f32
#include "common/access.cuh"
#include "missing/abi.h"

// With less than this share of the weight left, the result is NaN.
constexpr float LEAST_WEIGHT = 0.01f;

template <int CHANNELS> INLINE void split(const FiniteArgs &args) {
  const Position at = quad_position<CHANNELS>(args.image);
  if (at.y >= args.image.height)
    return;
  const Quad<Sample> quad = row_of<Quad<Sample>>(args.image, at.y)[at.x];
  float values[4], weights[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const float value = sample_at<Sample>(quad.words, i);
    const float weight = has_alpha<CHANNELS> && is_colour<CHANNELS>(i)
                             ? sample_at<Sample>(quad.words, i | (CHANNELS - 1))
                             : 1.f;
    const bool counts = isfinite(value) && isfinite(weight);
    values[i] = counts ? value * weight : 0.f;
    weights[i] = counts ? weight : 0.f;
  }
  row_of<Quad<f32>>(args.values, at.y)[at.x] = pack<f32>(values);
  row_of<Quad<f32>>(args.weights, at.y)[at.x] = pack<f32>(weights);
}

template <int CHANNELS> INLINE void merge(const FiniteArgs &args) {
  const Position at = quad_position<CHANNELS>(args.image);
  if (at.y >= args.image.height)
    return;
  const Vector<4> value_bits = row_of<Vector<4>>(args.values, at.y)[at.x];
  const Vector<4> weight_bits = row_of<Vector<4>>(args.weights, at.y)[at.x];
  const auto value = [&](int i) { return sample_at<f32>(value_bits.words, i); };
  const auto weight = [&](int i) { return sample_at<f32>(weight_bits.words, i); };
  const auto quotient = [&](int i, float whole) {
    return fabsf(weight(i)) < LEAST_WEIGHT * whole ? nanf("") : value(i) / weight(i);
  };
  float results[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    if (has_alpha<CHANNELS> && is_colour<CHANNELS>(i)) {
      const float alpha = quotient(i | (CHANNELS - 1), 1.f);
      results[i] = isnan(alpha)              ? alpha
                   : vanishes<Sample>(alpha) ? 0.f
                                             : quotient(i, fabsf(value(i | (CHANNELS - 1))));
    } else {
      results[i] = quotient(i, 1.f);
    }
  }
  row_of<Quad<Sample>>(args.image, at.y)[at.x] = pack<Sample>(results);
}

// A thread takes 16 bytes from each of a few rows. The plane's width is in samples.
KERNEL(count_non_finite, CountArgs, 4) {
  constexpr int RUN = ROW_ALIGNMENT / sizeof(Sample);
  const Position at = flat_position((args.samples.width + RUN - 1) / RUN);
  Vector<4> runs[COUNT_ROWS] = {};
#pragma unroll
  for (int row = 0; row < COUNT_ROWS; row++)
    if (const int y = at.y * COUNT_ROWS + row; y < args.samples.height)
      runs[row] = row_of<Vector<4>>(args.samples, y)[at.x];
  u32 count = 0;
#pragma unroll
  for (const Vector<4> &run : runs)
#pragma unroll
    for (int i = 0; i < RUN; i++)
      count += at.x * RUN + i < args.samples.width && !isfinite(sample_at<Sample>(run.words, i));
  if (count)
    atomicAdd(reinterpret_cast<u64 *>(args.count), u64{count});
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(finite_split_c##CHANNELS, FiniteArgs, 4) { split<CHANNELS>(args); }                                 \
  KERNEL(finite_merge_c##CHANNELS, FiniteArgs, 4) { merge<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
