// The unsharp mask's last step, for the blurs that `convolution/mma.cu` does not fuse it with. Alpha stays as
// it is.
#include "common/access.cuh"
#include "ops/sharpen/abi.h"

template <int CHANNELS> INLINE void unsharp(const UnsharpArgs &args) {
  constexpr float largest = !is_float<Sample> ? full_scale<Sample> : sizeof(Sample) == 2 ? 65504.f : FLT_MAX;
  const Position at = quad_position<CHANNELS>(args.target);
  if (at.y >= args.target.height)
    return;
  const Quad<Sample> own = row_of<Quad<Sample>>(args.source, at.y)[at.x],
                     blurred = row_of<Quad<Sample>>(args.blurred, at.y)[at.x];
  float v[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i] = sample_at<Sample>(own.words, i);
    const float difference = v[i] - sample_at<Sample>(blurred.words, i);
    if (is_colour<CHANNELS>(i) && fabsf(difference) >= args.unsharp.threshold && isfinite(difference))
      v[i] = fminf(fmaxf(fmaf(args.unsharp.amount, difference, v[i]), is_float<Sample> ? -largest : 0.f),
                   largest);
  }
  row_of<Quad<Sample>>(args.target, at.y)[at.x] = pack<Sample>(v);
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(unsharp_c##CHANNELS, UnsharpArgs, 4) { unsharp<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
