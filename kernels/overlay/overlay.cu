// Lays a layer on an image in place, as the W3C's Compositing and Blending has it. A thread takes an aligned
// run of four of the image's pixels. It is the twin of `src/ops/overlay/blending.rs`.
#include "common/one_pixel.cuh"
#include "ops/overlay/abi.h"

INLINE float blended(int mode, float below, float above) {
  constexpr float FULL = full_scale<Sample>;
  switch (mode) {
  case MODE_MULTIPLY:
    return below * above * (1 / FULL);
  case MODE_SCREEN:
    return below + above - below * above * (1 / FULL);
  case MODE_DIFFERENCE:
    return fabsf(below - above);
  case MODE_UNDER:
    return below;
  default:
    return above;
  }
}

template <int CHANNELS, bool LAYER_HAS_ALPHA> INLINE void overlay_run(const OverlayArgs &args, int mode) {
  constexpr int COLOURS = CHANNELS > 2 ? 3 : 1;
  constexpr int LAYER_CHANNELS = COLOURS + LAYER_HAS_ALPHA;
  constexpr float FULL = full_scale<Sample>;
  const int first_run = args.left / 4;
  const Position at = flat_position((args.left + args.layer.width + 3) / 4 - first_run);
  if (at.y >= args.layer.height)
    return;
  const int run = first_run + at.x;
  const int row_bytes = args.image.width * CHANNELS * sizeof(Sample);
  u32 words[CHANNELS * sizeof(Sample)];
  load_run(row_of<u8>(args.image, at.y), run, row_bytes, words);
  union {
    Quad<Sample> quad;
    Stored<Sample, LAYER_CHANNELS> pixel;
  } layer[4] = {};
#pragma unroll
  for (int x = 0; x < 4; x++) {
    const int own = min(max(4 * run + x - args.left, 0), args.layer.width - 1);
    layer[x].pixel = pixel_at<Sample, LAYER_CHANNELS>(args.layer, own, at.y);
  }

  float samples[4 * CHANNELS];
#pragma unroll
  for (int x = 0; x < 4; x++) {
    float *pixel = samples + x * CHANNELS;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      pixel[c] = sample_at<Sample>(words, x * CHANNELS + c);
    const bool is_covered = static_cast<u32>(4 * run + x - args.left) < args.layer.width;
    const float own_alpha =
        LAYER_HAS_ALPHA ? sample_at<Sample>(layer[x].quad.words, COLOURS) * (1 / FULL) : 1.f;
    const float above = is_covered ? args.opacity * own_alpha : 0.f;
    const float below = has_alpha<CHANNELS> ? pixel[CHANNELS - 1] * (1 / FULL) : 1.f;
    const float alpha = above + below * (1 - above);
    const float share = has_alpha<CHANNELS> ? fminf(above * reciprocal(alpha), 1.f) : above;
    if (above > 0) {
#pragma unroll
      for (int c = 0; c < COLOURS; c++) {
        const float colour = sample_at<Sample>(layer[x].quad.words, c);
        const float blend = blended(mode, pixel[c], colour);
        const float mixed = has_alpha<CHANNELS> ? fmaf(below, blend - colour, colour) : blend;
        pixel[c] = is_float<Sample> && share == 1 ? mixed : fmaf(share, mixed - pixel[c], pixel[c]);
      }
      if (has_alpha<CHANNELS>)
        pixel[CHANNELS - 1] = alpha * FULL;
    }
  }
  pack_run<Sample>(samples, words, [](const float *four) { return pack<Sample>(four); });
  store_run(row_of<u8>(args.image, at.y), run, row_bytes, words);
}

// As a constant, the usual mode takes the choice out of the loops.
#define DEFINE_WITH(CHANNELS, ALPHA)                                                                         \
  KERNEL(overlay_c##CHANNELS##_a##ALPHA, OverlayArgs, sizeof(Sample) == 1 ? 6 : 4) {                         \
    if (sizeof(Sample) == 1 && args.mode == MODE_OVER)                                                       \
      overlay_run<CHANNELS, ALPHA>(args, MODE_OVER);                                                         \
    else                                                                                                     \
      overlay_run<CHANNELS, ALPHA>(args, args.mode);                                                         \
  }
#define DEFINE(CHANNELS) DEFINE_WITH(CHANNELS, 0) DEFINE_WITH(CHANNELS, 1)
FOR_EACH_CHANNEL_COUNT(DEFINE)
