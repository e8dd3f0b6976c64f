// Blurs that do not separate into two axes: discs and lines. `gather_extend` decodes a band of rows and
// extends it by the edge rule, and the other kernels sum taps of that band. A disc's band holds running sums
// down the columns, so that only its rim needs taps.
#include "blur/highlights.cuh"

// Running sums are kept this much smaller, so that the largest floats do not overflow them.
constexpr float HEADROOM = 4096;
template <int CHANNELS> using Extended = Vector<CHANNELS == 3 ? 4 : CHANNELS>;

// A block takes a strip as wide as a warp, and each warp a share of its rows. For running sums, each first
// adds up its share, so that those below know where to start.
template <int CHANNELS> INLINE void extend(const GatherArgs &args) {
  constexpr int IN_FLIGHT = 8, WARPS = BLOCK_THREADS / WARP_THREADS;
  const int warp = threadIdx.x / WARP_THREADS, lane = threadIdx.x % WARP_THREADS;
  const int column = blockIdx.x * WARP_THREADS + lane,
            x = edge_index(column - args.reach, args.source.width, args.edge);
  const int share = (args.extended.height + WARPS - 1) / WARPS,
            end = min((warp + 1) * share, args.extended.height);
  const auto for_each_row = [&](auto visit) {
    for (int batch = warp * share; batch < end; batch += IN_FLIGHT) {
      int rows[IN_FLIGHT];
      float v[IN_FLIGHT][4];
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++)
        rows[i] = edge_index(args.top + batch + i - args.reach, args.source.height, args.edge);
      with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
          load_pixel<Sample, CHANNELS>(args.source, x, rows[i], coding, v[i]);
      });
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) {
        if (args.highlights.gain > 1)
          brighten<CHANNELS>(args.highlights,
                             args.tap_count ? 1 : __saturatef(radius_at(args.field, x, rows[i]) / 4), v[i]);
        if (batch + i < end)
          visit(batch + i, v[i]);
      }
    }
  };
  float sums[4] = {};
  const auto add = [&](int, const float (&v)[4]) {
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      sums[c] = fmaf(v[c], 1 / HEADROOM, sums[c]);
  };
  if (args.sums_columns) {
    __shared__ float totals[WARPS][CHANNELS][WARP_THREADS];
    for_each_row(add);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      totals[warp][c][lane] = sums[c], sums[c] = 0;
    __syncthreads();
    for (int above = 0; above < warp; above++)
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        sums[c] += totals[above][c][lane];
  }
  for_each_row([&](int row, const float (&v)[4]) {
    Extended<CHANNELS> pixel = {};
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      pixel.words[c] = __float_as_uint(args.sums_columns ? sums[c] : v[c] * (1 / HEADROOM));
    if (column < args.extended.width)
      row_of<Extended<CHANNELS>>(args.extended, row)[column] = pixel;
    add(row, v);
  });
}

// A thread takes a column of GATHER_RUN pixels, and a warp neighbouring columns.
INLINE Position own_corner(const GatherArgs &args) {
  const int across = (args.target.width + WARP_THREADS - 1) / WARP_THREADS;
  return {static_cast<int>(blockIdx.x % across * WARP_THREADS + threadIdx.x % WARP_THREADS),
          static_cast<int>((blockIdx.x / across * BLOCK_THREADS + threadIdx.x) / WARP_THREADS * GATHER_RUN)};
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
  const Extended<CHANNELS> *centre =
      row_of<Extended<CHANNELS>>(args.extended, at.y + args.reach) + at.x + args.reach;
  const int pitch = args.extended.pitch / sizeof(Extended<CHANNELS>);
  float sums[GATHER_RUN][4] = {};
  // The cache's bandwidth is the limit, so each load serves all the rows of a tap.
  for (int index = 0; index < args.tap_count; index++) {
    const GatherTap tap = reinterpret_cast<const GatherTap *>(
        __builtin_assume_aligned(reinterpret_cast<void *>(args.taps), 16))[index];
#pragma unroll
    for (int row = 0; row < GATHER_RUN + GATHER_TAP_ROWS - 1; row++) {
      const Extended<CHANNELS> pixel = centre[tap.offset + row * pitch];
#pragma unroll
      for (int i = 0; i < GATHER_TAP_ROWS * CHANNELS; i++)
        if (const int k = i / CHANNELS, c = i % CHANNELS, y = row - k; y >= 0 && y < GATHER_RUN)
          sums[y][c] = fmaf(tap.weights[k], __uint_as_float(pixel.words[c]), sums[y][c]);
    }
  }
#pragma unroll
  for (int i = 0; i < GATHER_RUN; i++)
    if (at.y + i < args.target.height)
      store<CHANNELS>(args, at.x, at.y + i, HEADROOM, sums[i]);
}

// Each pixel has a radius of its own, so it works out its own taps.
template <int CHANNELS> INLINE void sum_discs(const GatherArgs &args) {
  const Position at = own_corner(args);
  const int pitch = args.extended.pitch / sizeof(Extended<CHANNELS>);
  for (int y = at.y; y < min(at.y + GATHER_RUN, args.target.height) && at.x < args.target.width; y++) {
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
  KERNEL(gather_extend_c##CHANNELS, GatherArgs, 2) { extend<CHANNELS>(args); }                               \
  KERNEL(gather_taps_c##CHANNELS, GatherArgs, 2) { sum_taps<CHANNELS>(args); }                               \
  KERNEL(gather_discs_c##CHANNELS, GatherArgs, 4) { sum_discs<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
