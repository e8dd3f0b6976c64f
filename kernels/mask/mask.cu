// A circular falloff or a region: drawn as a grey image, multiplied into alpha, or flattened onto a colour.
#include "common/access.cuh"
#include "ops/mask/abi.h"

// The falloff over a thread's pixels. The distance to the rim is (reach² − d²) / (reach + d). Only that
// numerator needs f64, and only at the first pixel: in f32 a 16-bit hard edge would be tens of levels off.
class Circle {
  const Falloff &falloff;
  float dx, dy, excess;

public:
  INLINE Circle(const Falloff &falloff, int x, int y) : falloff(falloff) {
    const double across = fma(static_cast<double>(x), falloff.step_x, falloff.start_x);
    const double down = fma(static_cast<double>(y), falloff.step_y, falloff.start_y);
    dx = across, dy = down, excess = falloff.reach * falloff.reach - (across * across + down * down);
  }

  // Takes a pixel by its place after the first.
  INLINE float at(int x, int y) const {
    const float across = x * static_cast<float>(falloff.step_x),
                down = y * static_cast<float>(falloff.step_y);
    const float growth = across * (2 * dx + across) + down * (2 * dy + down);
    float distance;
    asm("sqrt.approx.ftz.f32 %0, %1;"
        : "=f"(distance)
        : "f"((dx + across) * (dx + across) + (dy + down) * (dy + down)));
    const float m = __saturatef((excess - growth) * reciprocal(static_cast<float>(falloff.reach) + distance) *
                                falloff.slope);
    return falloff.invert ? 1 - m : m;
  }
};

// IN channels become OUT: with alpha the image is cut, without it flattened; IN = 0 draws the mask.
template <int IN, int OUT> INLINE void apply(const float *in, float m, const float *background, float *out) {
  if constexpr (IN == 0) {
    out[0] = m * full_scale<Sample>;
  } else {
    constexpr int COLOURS = IN > 2 ? 3 : 1;
    // What is cut is gone, even a NaN.
    const float alpha = m > 0 ? m * (has_alpha<IN> ? in[IN - 1] : full_scale<Sample>) : 0.f;
    if constexpr (has_alpha<OUT>) {
#pragma unroll
      for (int c = 0; c < COLOURS; c++)
        out[c] = vanishes<Sample>(alpha) ? 0.f : in[c];
      out[OUT - 1] = alpha;
    } else {
      const float share = alpha / full_scale<Sample>;
#pragma unroll
      for (int c = 0; c < OUT; c++)
        out[c] = share == 0 ? background[c] : fmaf(share, in[c % COLOURS], (1 - share) * background[c]);
    }
  }
}

template <int IN, int OUT, bool REGION> INLINE void mask(const MaskArgs &args) {
  constexpr int READ_WORDS = (IN ? IN : 1) * sizeof(Sample);
  const Position at = flat_position((args.target.width + MASK_RUN - 1) / MASK_RUN);
  const int x = at.x * MASK_RUN, top = at.y * MASK_ROWS;
  if (top >= args.target.height)
    return;

  u32 words[MASK_ROWS][READ_WORDS] = {};
#pragma unroll
  for (int r = 0; r < MASK_ROWS && IN > 0; r++) {
    const u8 *row = row_of<u8>(args.source, args.top + min(top + r, args.target.height - 1));
    if (args.left % MASK_RUN == 0) {
      load_run(row, (args.left + x) / MASK_RUN, args.source.width * IN * sizeof(Sample), words[r]);
    } else {
      // A crop has moved the run off its alignment.
#pragma unroll
      for (int i = 0; i < MASK_RUN * IN; i++)
        words[r][i * sizeof(Sample) / 4] |=
            load_bits<Sample>(row, min((args.left + x) * IN + i, args.source.width * IN - 1))
            << i * sizeof(Sample) % 4 * 8;
    }
  }

  const Circle circle(args.falloff, args.left + x, args.top + top);
#pragma unroll
  for (int r = 0; r < MASK_ROWS; r++) {
    float out[MASK_RUN * OUT];
    u32 covered[MASK_RUN / 2] = {};
    if (REGION)
      load_run(row_of<u16>(args.coverage, min(top + r, args.target.height - 1)), at.x, 2 * args.target.width,
               covered);
#pragma unroll
    for (int i = 0; i < MASK_RUN; i++) {
      float in[4];
#pragma unroll
      for (int c = 0; c < IN; c++)
        in[c] = sample_at<Sample>(words[r], i * IN + c);
      const float m = REGION ? sample_at<u16>(covered, i) / 65535.f : circle.at(i, r);
      apply<IN, OUT>(in, m, args.background, out + i * OUT);
    }
    u32 packed[OUT * sizeof(Sample)];
    pack_run<Sample>(out, packed, [](const float *quad) { return pack<Sample>(quad); });
    // Bytes that are only cut keep their colour's bits, and the compiler then drops its conversions.
#pragma unroll
    for (int i = 0; i < MASK_RUN && IN == 4 && OUT == 4 && sizeof(Sample) == 1; i++)
      packed[i] = vanishes<Sample>(out[4 * i + 3])
                      ? 0
                      : __byte_perm(words[r][i], rounded_bits(out[4 * i + 3]), 0x4210);
    if (top + r < args.target.height)
      store_run(row_of<u8>(args.target, top + r), at.x, args.target.width * OUT * sizeof(Sample), packed);
  }
}

#define DEFINE(IN, OUT)                                                                                      \
  KERNEL(mask_c##IN##_to_c##OUT, MaskArgs, sizeof(Sample) == 1 ? 4 : 2) {                                    \
    args.coverage.address ? mask<IN, OUT, true>(args) : mask<IN, OUT, false>(args);                          \
  }
DEFINE(0, 1)
DEFINE(1, 2)
DEFINE(2, 2)
DEFINE(3, 4)
DEFINE(4, 4)
DEFINE(1, 1)
DEFINE(2, 1)
DEFINE(1, 3)
DEFINE(2, 3)
DEFINE(3, 3)
DEFINE(4, 3)
