// Copies between an image and another library's array, which may have any strides. A thread takes four
// pixels. Only a sample's size matters, so half floats go as `u16`.
// @samples u8 u16 f32
#include "common/access.cuh"

template <int CHANNELS> union Run {
  u32 words[CHANNELS * sizeof(Sample)];
  Quad<Sample> quads[CHANNELS];
  Sample pixels[4][CHANNELS];
};

union Strip {
  Quad<Sample> quad;
  Sample samples[4];
};

template <bool GATHERS, class T> INLINE void exchange(T &own, u64 address) {
  T &theirs = *static_cast<T *>(__cvta_global_to_generic(address));
  if (GATHERS)
    own = theirs;
  else
    theirs = own;
}

template <int CHANNELS, bool GATHERS> INLINE void copy_run(const StridedArgs &args) {
  const Position at = flat_position((args.image.width + 3) / 4);
  if (at.y >= args.image.height)
    return;
  const u64 pixel_stride = args.strides[1];
  const u64 channel_stride = CHANNELS == 1 ? 0 : args.strides[2];
  const u64 first = args.address + at.y * args.strides[0] + 4 * at.x * pixel_stride;
  const int count = min(args.image.width - 4 * at.x, 4);
  const int row_bytes = args.image.width * CHANNELS * sizeof(Sample);
  const bool is_wide = count == 4 && first % sizeof(Strip) == 0;
  Run<CHANNELS> run = {};
  if (!GATHERS)
    load_run(row_of<u8>(args.image, at.y), at.x, row_bytes, run.words);

  if (is_wide && pixel_stride == sizeof(Sample) && channel_stride % sizeof(Strip) == 0) {
    // The array has a plane for each channel.
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      Strip strip;
#pragma unroll
      for (int x = 0; x < 4; x++)
        strip.samples[x] = run.pixels[x][c];
      exchange<GATHERS>(strip.quad, first + c * channel_stride);
#pragma unroll
      for (int x = 0; x < 4; x++)
        run.pixels[x][c] = strip.samples[x];
    }
  } else if (is_wide && pixel_stride == CHANNELS * sizeof(Sample) && channel_stride == sizeof(Sample)) {
#pragma unroll
    for (int quad = 0; quad < CHANNELS; quad++)
      exchange<GATHERS>(run.quads[quad], first + quad * sizeof(Strip));
  } else {
#pragma unroll
    for (int x = 0; x < 4; x++) {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        if (x < count)
          exchange<GATHERS>(run.pixels[x][c], first + x * pixel_stride + c * channel_stride);
    }
  }
  if (GATHERS)
    store_run(row_of<u8>(args.image, at.y), at.x, row_bytes, run.words);
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(gather_c##CHANNELS, StridedArgs, 4) { copy_run<CHANNELS, true>(args); }                             \
  KERNEL(scatter_c##CHANNELS, StridedArgs, 4) { copy_run<CHANNELS, false>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
