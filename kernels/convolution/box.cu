// A box of any radius by running sums: down the columns into a band of rows, and then along those.
// @samples u8 u16 f16
#include "common/one_pixel.cuh"
#include "convolution/abi.h"

// The sums are f64, so that what is taken out again leaves no trace in a sample of 16 bits.
template <int CHANNELS> struct FloatSums {
  using Sum = double;
  using Between = f32;
  static constexpr int ROW_RUN = CHANNELS == 4 ? 2 : 4;

  static INLINE void add(const Quad<Sample> &quad, Coding coding, int sign, Sum (&sums)[4]) {
    float values[4];
    decode<Sample, CHANNELS>(quad, coding, values);
#pragma unroll
    for (int i = 0; i < 4; i++)
      sums[i] = fma(static_cast<double>(sign), double{values[i]}, sums[i]);
  }

  static INLINE float gain(int) { return 1; }

  // In linear light a sum that should be zero can be left just under it.
  static INLINE void limit(float *pixel) {
#pragma unroll
    for (int c = 0; c < CHANNELS && !is_float<Sample>; c++)
      pixel[c] = fmaxf(pixel[c], 0);
  }
};

// Bytes have exact sums, and means of 16 bits between the passes halve the traffic.
template <int CHANNELS> struct WholeSums {
  using Sum = u32;
  using Between = u16;
  static constexpr int ROW_RUN = CHANNELS == 1 ? 8 : 4;

  static INLINE bool is_weighted(int sample) { return has_alpha<CHANNELS> && is_colour<CHANNELS>(sample); }

  static INLINE void add(const Quad<Sample> &quad, Coding, int sign, Sum (&sums)[4]) {
    const auto byte = [&](int i) { return __byte_perm(quad.words[0], 0, 0x4440 + i); };
#pragma unroll
    for (int i = 0; i < 4; i++)
      sums[i] += byte(i) * (is_weighted(i) ? byte(i | (CHANNELS - 1)) * sign : sign);
  }

  static INLINE float gain(int sample) { return is_weighted(sample) ? 1 : 256; }

  // Where alpha is faint, the rounding of the means could carry a colour past white.
  static INLINE void limit(float *pixel) {
#pragma unroll
    for (int c = 0; c < CHANNELS - 1 && has_alpha<CHANNELS>; c++)
      pixel[c] = fminf(pixel[c], 255 * pixel[CHANNELS - 1]);
  }
};

// A thread takes a column of quads down one segment.
template <int CHANNELS, class Sums> INLINE void sum_columns(const BoxArgs &args) {
  using Between = typename Sums::Between;
  constexpr int RUN = 8;
  const Position at = quad_position<CHANNELS>(args.target);
  const int top = at.y * args.segment_rows, bottom = min(top + args.segment_rows, args.target.height);
  if (top >= bottom)
    return;
  const int taps = 2 * args.radius + 1, first = args.first_row + top - args.radius;
  const auto load = [&](int y, Quad<Sample>(&quads)[RUN]) {
    const Plane own = {args.source.address + at.x * sizeof(Quad<Sample>), args.source.pitch};
    const bool is_inside = y >= 0 && y + RUN <= args.source.height;
#pragma unroll
    for (int k = 0; k < RUN; k++)
      quads[k] =
          *row_of<Quad<Sample>>(own, is_inside ? y + k : edge_index(y + k, args.source.height, args.edge));
  };
  with_coding<Sample>(args.coding, [&](Coding coding) {
    typename Sums::Sum sums[4] = {};
    const auto add = [&](const Quad<Sample> &quad, int sign) { Sums::add(quad, coding, sign, sums); };
    Quad<Sample> entering[RUN], leaving[RUN];
    for (int tap = 0; tap < taps - 1; tap += RUN) {
      load(first + tap, entering);
#pragma unroll
      for (int k = 0; k < RUN; k++)
        add(entering[k], tap + k < taps - 1);
    }
    for (int y = 0; top + y < bottom; y += RUN) {
      load(first + y + taps - 1, entering);
      load(first + y, leaving);
#pragma unroll
      for (int k = 0; k < RUN; k++) {
        add(entering[k], 1);
        float means[4];
#pragma unroll
        for (int i = 0; i < 4; i++)
          means[i] = static_cast<float>(sums[i]) * (args.scale * Sums::gain(i));
        if (top + y + k < bottom)
          row_of<Quad<Between>>(args.target, top + y + k)[at.x] = pack<Between>(means);
        add(leaving[k], -1);
      }
    }
  });
}

// A warp takes a row, RUN pixels a lane at a time. Each sum is the last plus what enters less what
// leaves, so the sums are a prefix sum of those differences.
template <int CHANNELS, class Sums> INLINE void sum_rows(const BoxArgs &args) {
  using Sum = typename Sums::Sum;
  using Pixel = Stored<typename Sums::Between, CHANNELS>;
  constexpr int RUN = Sums::ROW_RUN;
  const int y = (static_cast<u64>(blockIdx.x) * BLOCK_THREADS + threadIdx.x) / WARP_THREADS;
  const int lane = threadIdx.x % WARP_THREADS, width = args.target.width;
  if (y >= args.target.height)
    return;
  const Pixel *row = row_of<Pixel>(args.source, y);
  const auto load_pixels = [&](int first, Pixel(&pixels)[RUN]) {
    if (first >= 0 && first + RUN <= width) {
#pragma unroll
      for (int i = 0; i < RUN; i++)
        pixels[i] = row[first + i];
    } else {
#pragma unroll
      for (int i = 0; i < RUN; i++)
        pixels[i] = row[edge_index(first + i, width, args.edge)];
    }
  };

  // The sums of the pixel before the first.
  Sum carried[CHANNELS] = {};
#pragma unroll 4
  for (int x = lane - args.radius - 1; x < args.radius; x += WARP_THREADS) {
    const Pixel pixel = row[edge_index(x, width, args.edge)];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      carried[c] += pixel.samples[c];
  }
#pragma unroll
  for (int i = 0; i < 5 * CHANNELS; i++)
    carried[i / 5] += __shfl_xor_sync(WHOLE_WARP, carried[i / 5], 1 << i % 5);

  Pixel entering[RUN], leaving[RUN];
  load_pixels(lane * RUN + args.radius, entering);
  load_pixels(lane * RUN - args.radius - 1, leaving);
  for (int x = lane * RUN; x - lane * RUN < width; x += WARP_THREADS * RUN) {
    Sum steps[RUN][CHANNELS];
#pragma unroll
    for (int i = 0; i < RUN; i++)
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        steps[i][c] =
            (i ? steps[max(i - 1, 0)][c] : 0) + (Sum{entering[i].samples[c]} - leaving[i].samples[c]);
    // The next pixels are on their way during the shuffles.
    load_pixels(x + WARP_THREADS * RUN + args.radius, entering);
    load_pixels(x + WARP_THREADS * RUN - args.radius - 1, leaving);

    float means[RUN * CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      Sum sum = steps[RUN - 1][c];
#pragma unroll
      for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        if (const Sum other = __shfl_up_sync(WHOLE_WARP, sum, distance); lane >= distance)
          sum += other;
      const Sum before = carried[c] + (sum - steps[RUN - 1][c]);
      carried[c] += __shfl_sync(WHOLE_WARP, sum, WARP_THREADS - 1);
#pragma unroll
      for (int i = 0; i < RUN; i++)
        means[i * CHANNELS + c] =
            static_cast<float>(before + steps[i][c]) * (args.scale * (1 / Sums::gain(c)));
    }
#pragma unroll
    for (int i = 0; i < RUN; i++)
      Sums::limit(means + i * CHANNELS);
    u32 words[RUN * CHANNELS * sizeof(Sample) / 4];
    pack_run<Sample>(means, words,
                     [&](const float *quad) { return encode<Sample, CHANNELS>(quad, args.coding); });
    store_run(row_of<Sample>(args.target, y), x / RUN, width * CHANNELS * sizeof(Sample), words);
  }
}

// Calls `body` with the kind of sums that the host has chosen.
template <int CHANNELS, class Body> INLINE void with_sums(const BoxArgs &args, Body body) {
  if (sizeof(Sample) == 1 && args.is_whole)
    body(WholeSums<CHANNELS>());
  else
    body(FloatSums<CHANNELS>());
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(box_columns_c##CHANNELS, BoxArgs, 3) {                                                              \
    with_sums<CHANNELS>(args, [&](auto sums) { sum_columns<CHANNELS, decltype(sums)>(args); });              \
  }                                                                                                          \
  KERNEL(box_rows_c##CHANNELS, BoxArgs, CHANNELS == 3 ? 2 : 3) {                                             \
    with_sums<CHANNELS>(args, [&](auto sums) { sum_rows<CHANNELS, decltype(sums)>(args); });                 \
  }
FOR_EACH_CHANNEL_COUNT(DEFINE)
