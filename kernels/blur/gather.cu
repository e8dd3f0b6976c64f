// Blurs that do not separate into two axes: discs and lines. `gather_extend` decodes a band of rows and
// extends it by the edge rule, and the other kernels sum taps of that band. A disc's band holds running sums
// down the columns, so that only its rim needs taps.
#include "common/one_pixel.cuh"

// Running sums are kept this much smaller, so that the largest floats do not overflow them.
constexpr float HEADROOM = 4096;
template <int CHANNELS> using Extended = Vector<CHANNELS == 3 ? 4 : CHANNELS>;

template <int CHANNELS> INLINE void brighten(const GatherArgs &args, int x, int y, float (&v)[4]) {
  const Highlights &how = args.highlights;
  const float luma = CHANNELS > 2 ? 0.299f * v[0] + 0.587f * v[1] + 0.114f * v[2] : v[0];
  const float alpha = how.has_alpha ? v[CHANNELS - 1] : 1,
              nearness = __saturatef((luma / alpha - how.least) / (how.white - how.least));
  // What is in focus has nothing to spread its light over.
  const float spread = args.tap_count ? 1 : __saturatef(radius_at(args.field, x, y) / 4);
#pragma unroll
  for (int c = 0; c < (CHANNELS > 2 ? 3 : 1); c++)
    v[c] *= 1 + (how.gain - 1) * nearness * nearness * spread * spread;
}

template <int CHANNELS> INLINE void extend(const GatherArgs &args) {
  constexpr int IN_FLIGHT = 8;
  const Position at = flat_position(args.extended.width);
  const int x = edge_index(at.x - args.reach, args.source.width, args.edge),
            first = at.y * args.rows_a_thread;
  const int end = min(first + args.rows_a_thread, args.extended.height);
  const auto source_row = [&](int row) {
    return edge_index(args.top + row - args.reach, args.source.height, args.edge);
  };
  float sums[4] = {};
  for (int batch = first; batch < end; batch += IN_FLIGHT) {
    float v[IN_FLIGHT][4];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      load_pixel<Sample, CHANNELS>(args.source, x, source_row(batch + i), args.coding, v[i]);
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      if (args.highlights.gain > 1)
        brighten<CHANNELS>(args, x, source_row(batch + i), v[i]);
      Extended<CHANNELS> pixel = {};
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        pixel.words[c] = __float_as_uint(args.sums_columns ? sums[c] : v[i][c] * (1 / HEADROOM));
        sums[c] = fmaf(v[i][c], 1 / HEADROOM, sums[c]);
      }
      if (batch + i < end)
        row_of<Extended<CHANNELS>>(args.extended, batch + i)[at.x] = pixel;
    }
  }
}

// A thread takes a column of this many pixels of its block's square.
constexpr int RUN = GATHER_SIDE * GATHER_SIDE / BLOCK_THREADS;

INLINE Position own_corner(const GatherArgs &args) {
  const int across = (args.target.width + GATHER_SIDE - 1) / GATHER_SIDE;
  return {static_cast<int>(blockIdx.x % across * GATHER_SIDE + threadIdx.x % GATHER_SIDE),
          static_cast<int>(blockIdx.x / across * GATHER_SIDE + threadIdx.x / GATHER_SIDE * RUN)};
}

template <int CHANNELS> INLINE void add(const Extended<CHANNELS> *from, float weight, float (&sums)[4]) {
  const Extended<CHANNELS> pixel = *from;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    sums[c] = fmaf(weight, __uint_as_float(pixel.words[c]), sums[c]);
}

template <int CHANNELS>
INLINE void store(const GatherArgs &args, int x, int y, float scale, float (&sums)[4]) {
#pragma unroll
  for (float &sum : sums)
    sum = kept_finite<Sample>(sum * scale);
  store_pixel<Sample, CHANNELS>(args.target, x, y, args.coding, sums);
}

template <int CHANNELS> INLINE void sum_taps(const GatherArgs &args) {
  const Position at = own_corner(args);
  if (at.x >= args.target.width || at.y >= args.target.height)
    return;
  const Extended<CHANNELS> *centres[RUN];
#pragma unroll
  for (int i = 0; i < RUN; i++)
    centres[i] =
        row_of<Extended<CHANNELS>>(args.extended, min(at.y + i, args.target.height - 1) + args.reach) + at.x +
        args.reach;
  float sums[RUN][4] = {};
#pragma unroll 2
  for (int index = 0; index < args.tap_count; index++) {
    const GatherTap tap = reinterpret_cast<const GatherTap *>(args.taps)[index];
#pragma unroll
    for (int i = 0; i < RUN; i++)
      add<CHANNELS>(centres[i] + tap.offset, tap.weight, sums[i]);
  }
#pragma unroll
  for (int i = 0; i < RUN; i++)
    if (at.y + i < args.target.height)
      store<CHANNELS>(args, at.x, at.y + i, HEADROOM, sums[i]);
}

// Each pixel has a radius of its own, so it works out its own taps.
template <int CHANNELS> INLINE void sum_discs(const GatherArgs &args) {
  const Position at = own_corner(args);
  const int pitch = args.extended.pitch / sizeof(Extended<CHANNELS>);
  for (int y = at.y; y < min(at.y + RUN, args.target.height) && at.x < args.target.width; y++) {
    const float radius = radius_at(args.field, at.x, args.top + y), inner = radius - 0.5f;
    if (radius == 0) {
      pixel_at<Sample, CHANNELS>(args.target, at.x, y) =
          pixel_at<Sample, CHANNELS>(args.source, at.x, args.top + y);
      continue;
    }
    const Extended<CHANNELS> *centre =
        row_of<Extended<CHANNELS>>(args.extended, y + args.reach) + at.x + args.reach;
    float sums[4] = {}, total = 0;
    for (int dx = 0; dx <= args.reach && dx < radius + 0.5f; dx++) {
      // The column is whole out to `dy`. Each step down in weight from there is a run of rows from −dy to dy.
      int dy = dx <= inner ? static_cast<int>(sqrtf(inner * inner - dx * dx)) : 0;
      for (float weight = __saturatef(radius + 0.5f - hypotf(dx, dy)); weight > 0 && dy <= args.reach; dy++) {
        const float next = __saturatef(radius + 0.5f - hypotf(dx, dy + 1)),
                    step = (weight - next) * (dx ? 1 : 0.5f);
#pragma unroll
        for (int side = -1; side <= 1; side += 2) {
          const Extended<CHANNELS> below = centre[(dy + 1) * pitch + side * dx],
                                   above = centre[-dy * pitch + side * dx];
#pragma unroll
          for (int c = 0; c < CHANNELS; c++)
            sums[c] = fmaf(step, __uint_as_float(below.words[c]) - __uint_as_float(above.words[c]), sums[c]);
        }
        total += 2 * step * (2 * dy + 1), weight = next;
      }
    }
    store<CHANNELS>(args, at.x, y, HEADROOM / total, sums);
  }
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(2) gather_extend_c##CHANNELS(const __grid_constant__ GatherArgs args) { extend<CHANNELS>(args); }   \
  KERNEL(3) gather_taps_c##CHANNELS(const __grid_constant__ GatherArgs args) { sum_taps<CHANNELS>(args); }   \
  KERNEL(4) gather_discs_c##CHANNELS(const __grid_constant__ GatherArgs args) { sum_discs<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
