// Levels, brightness, contrast and saturation in one pass. It is the twin of `src/ops/adjust/cpu.rs`.
#include "common/access.cuh"
#include "ops/adjust/abi.h"

// The pixels that a thread takes of a row, which are at least 16 bytes. `src/ops/adjust/cuda.rs` has the
// same.
template <int IN> constexpr int RUN = IN * sizeof(Sample) == 1 ? 16 : IN * sizeof(Sample) < 4 ? 8 : 4;

INLINE float limited(const Tones &tones, float value) {
  return !is_float<Sample> || tones.clamps ? __saturatef(value) : value;
}

// `PLAIN` leaves out what few images need, since the kernel for bytes has no instruction to spare.
template <int IN, int OUT, bool PLAIN>
INLINE void adjust_pixel(const Tones &tones, const float *pixel, float *result) {
  constexpr int COLOURS = IN > 2 ? 3 : 1;
  float v[COLOURS];
#pragma unroll
  for (int c = 0; c < COLOURS; c++) {
    v[c] = limited(tones, (pixel[c] - tones.black) * tones.gain);
    v[c] = limited(tones, v[c] * tones.brightness);
    v[c] = limited(tones, fmaf(v[c], tones.contrast, 0.5f - 0.5f * tones.contrast));
  }
  if constexpr (COLOURS == 3) {
    if (!is_float<Sample> || tones.saturation != 1) {
      const float grey = (0.213f * v[0] + 0.715f * v[1] + 0.072f * v[2]) * (1 - tones.saturation);
#pragma unroll
      for (float &value : v)
        value = limited(tones, fmaf(value, tones.saturation, grey));
    }
    if (OUT < IN || (!PLAIN && tones.to_grey))
      v[0] = v[1] = v[2] = limited(tones, 0.2126f * v[0] + 0.7152f * v[1] + 0.0722f * v[2]);
  }
#pragma unroll
  for (int c = 0; c < (OUT > 2 ? 3 : 1); c++) {
    result[c] = v[c] * tones.white;
    if (!PLAIN && !is_float<Sample> && rintf(result[c]) == tones.no_data)
      result[c] = tones.no_data + (tones.no_data < tones.white ? 1 : -1);
    if (!PLAIN && is_float<Sample> && result[c] == tones.no_data)
      result[c] += fmaxf(fabsf(tones.no_data), 0x1p-4f) * 0x1p-10f;
    if (!PLAIN && (pixel[c] == tones.no_data || isnan(pixel[c])))
      result[c] = pixel[c];
  }
  if (has_alpha<IN>)
    result[OUT - 1] = pixel[IN - 1];
}

template <int IN, int OUT, bool PLAIN> INLINE void adjust_rows(const AdjustArgs &args) {
  const int width = args.source.width;
  const Position at = flat_position((width + RUN<IN> - 1) / RUN<IN>);
  u32 words[ADJUST_ROWS][RUN<IN> * IN * sizeof(Sample) / 4];
#pragma unroll
  for (int row = 0; row < ADJUST_ROWS; row++) {
    const int y = at.y * ADJUST_ROWS + row;
    load_run(row_of<u8>(args.source, y), at.x, y < args.source.height ? width * IN * sizeof(Sample) : 0,
             words[row]);
  }
#pragma unroll
  for (int row = 0; row < ADJUST_ROWS; row++) {
    float results[RUN<IN> * OUT];
#pragma unroll
    for (int x = 0; x < RUN<IN>; x++) {
      float pixel[IN];
#pragma unroll
      for (int c = 0; c < IN; c++)
        pixel[c] = sample_at<Sample>(words[row], x * IN + c);
      adjust_pixel<IN, OUT, PLAIN>(args.tones, pixel, results + x * OUT);
    }
    u32 packed[RUN<IN> * OUT * sizeof(Sample) / 4];
    pack_run<Sample>(results, packed, [](const float *four) { return pack<Sample>(four); });
    const int y = at.y * ADJUST_ROWS + row;
    store_run(row_of<u8>(args.target, y), at.x, y < args.source.height ? width * OUT * sizeof(Sample) : 0,
              packed);
  }
}

template <int IN, int OUT> INLINE void adjust(const AdjustArgs &args) {
  if (!is_float<Sample> && isnan(args.tones.no_data) && (OUT < IN || !args.tones.to_grey))
    adjust_rows<IN, OUT, true>(args);
  else
    adjust_rows<IN, OUT, false>(args);
}

#define DEFINE(IN, OUT)                                                                                      \
  KERNEL(adjust_c##IN##_to_c##OUT, AdjustArgs, 4) { adjust<IN, OUT>(args); }
DEFINE(1, 1)
DEFINE(2, 2)
DEFINE(3, 3)
DEFINE(4, 4)
DEFINE(3, 1)
DEFINE(4, 2)
