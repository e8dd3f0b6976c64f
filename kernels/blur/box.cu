// A box of any radius by running sums: down the columns into f32 rows, and then along those. The sums
// are f64, so that what is taken out again leaves no trace in a sample of 16 bits.
#include "common/access.cuh"

// A thread takes a column of quads down one segment.
template <int CHANNELS> INLINE void sum_columns(const BoxArgs &args) {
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
    double sums[4] = {};
    const auto add = [&](const Quad<Sample> &quad, double sign) {
      float values[4];
      decode<Sample, CHANNELS>(quad, coding, values);
#pragma unroll
      for (int i = 0; i < 4; i++)
        sums[i] = fma(sign, double{values[i]}, sums[i]);
    };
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
        if (top + y + k < bottom)
          row_of<float4>(args.target, top + y + k)[at.x] = make_float4(sums[0], sums[1], sums[2], sums[3]);
        add(leaving[k], -1);
      }
    }
  });
}

// A warp takes a row, RUN pixels a lane at a time. Each sum is the last plus what enters less what
// leaves, so the sums are a prefix sum of those differences.
template <int CHANNELS> INLINE void sum_rows(const BoxArgs &args) {
  constexpr int RUN = CHANNELS == 4 ? 2 : 4;
  const int y = (static_cast<u64>(blockIdx.x) * BLOCK_THREADS + threadIdx.x) / WARP_THREADS;
  const int lane = threadIdx.x % WARP_THREADS, width = args.target.width;
  if (y >= args.target.height)
    return;
  const float *row = row_of<f32>(args.source, y);
  const auto load = [&](int x, float (&pixel)[CHANNELS]) {
    u32 words[CHANNELS];
    load_run(row + x * CHANNELS, 0, sizeof(words), words);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      pixel[c] = __uint_as_float(words[c]);
  };
  const auto load_pixels = [&](int first, float (&pixels)[RUN][CHANNELS]) {
    const bool is_inside = first >= 0 && first + RUN <= width;
#pragma unroll
    for (int i = 0; i < RUN; i++)
      load(is_inside ? first + i : edge_index(first + i, width, args.edge), pixels[i]);
  };

  // The sums of the pixel before the first.
  double carried[CHANNELS] = {};
#pragma unroll 4
  for (int x = lane - args.radius - 1; x < args.radius; x += WARP_THREADS) {
    float pixel[CHANNELS];
    load(edge_index(x, width, args.edge), pixel);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      carried[c] += pixel[c];
  }
#pragma unroll
  for (int i = 0; i < 5 * CHANNELS; i++)
    carried[i / 5] += __shfl_xor_sync(WHOLE_WARP, carried[i / 5], 1 << i % 5);

  float entering[RUN][CHANNELS], leaving[RUN][CHANNELS];
  load_pixels(lane * RUN + args.radius, entering);
  load_pixels(lane * RUN - args.radius - 1, leaving);
  for (int x = lane * RUN; x - lane * RUN < width; x += WARP_THREADS * RUN) {
    double steps[RUN][CHANNELS];
#pragma unroll
    for (int i = 0; i < RUN; i++)
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        steps[i][c] = (i ? steps[max(i - 1, 0)][c] : 0) + (double{entering[i][c]} - leaving[i][c]);
    // The next pixels are on their way during the shuffles.
    load_pixels(x + WARP_THREADS * RUN + args.radius, entering);
    load_pixels(x + WARP_THREADS * RUN - args.radius - 1, leaving);

    float means[RUN * CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      double sum = steps[RUN - 1][c];
#pragma unroll
      for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        if (const double other = __shfl_up_sync(WHOLE_WARP, sum, distance); lane >= distance)
          sum += other;
      const double before = carried[c] + (sum - steps[RUN - 1][c]);
      carried[c] += __shfl_sync(WHOLE_WARP, sum, WARP_THREADS - 1);
#pragma unroll
      for (int i = 0; i < RUN; i++) {
        // In linear light a sum that should be zero can be left just under it.
        const float mean = static_cast<float>(before + steps[i][c]) * args.scale;
        means[i * CHANNELS + c] = is_float<Sample> ? mean : fmaxf(mean, 0);
      }
    }
    u32 words[RUN * CHANNELS * sizeof(Sample) / 4];
    pack_run<Sample>(means, words,
                     [&](const float *quad) { return encode<Sample, CHANNELS>(quad, args.coding); });
    store_run(row_of<Sample>(args.target, y), x / RUN, width * CHANNELS * sizeof(Sample), words);
  }
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(3) box_columns_c##CHANNELS(const __grid_constant__ BoxArgs args) { sum_columns<CHANNELS>(args); }   \
  KERNEL(CHANNELS == 3 ? 2 : 4) box_rows_c##CHANNELS(const __grid_constant__ BoxArgs args) {                 \
    sum_rows<CHANNELS>(args);                                                                                \
  }
FOR_EACH_CHANNEL_COUNT(DEFINE)
