// A box on bytes in one pass, while its sums fit 32 bits. A block walks down a strip. Each thread keeps the
// running sums of its columns, and a prefix sum along the row gives each box as a difference.
// @samples u8
#include "common/block_scan.cuh"
#include "common/one_pixel.cuh"
#include "convolution/abi.h"

template <int CHANNELS> using Run = u32[BYTE_BOX_RUN * CHANNELS / 4];
template <int CHANNELS> using Sums = Stored<u32, CHANNELS>;

// A thread's columns through the image as the edge rule extends it.
template <int CHANNELS> class Columns {
  const ByteBoxArgs &args;
  const int left;
  const bool is_needed;
  // The columns that stand for its own, where those lie outside the image.
  int outer[BYTE_BOX_RUN];

public:
  Sums<CHANNELS> sums[BYTE_BOX_RUN] = {};

  INLINE Columns(const ByteBoxArgs &args, int left, bool is_needed)
      : args(args), left(left), is_needed(is_needed) {
#pragma unroll
    for (int i = 0; i < BYTE_BOX_RUN; i++)
      outer[i] = is_needed ? edge_index(left + i, args.source.width, args.edge) : 0;
  }

  INLINE void load(int y, Run<CHANNELS> &run) const {
    y = edge_index(y, args.source.height, args.edge);
    if (left >= 0 && left + BYTE_BOX_RUN <= args.source.width && is_needed)
      return load_run(row_of<u8>(args.source, y) + left * CHANNELS, 0, sizeof(run), run);
    union {
      Run<CHANNELS> run;
      Stored<u8, CHANNELS> pixels[BYTE_BOX_RUN];
    } both = {};
#pragma unroll
    for (int i = 0; i < BYTE_BOX_RUN && is_needed; i++)
      both.pixels[i] = pixel_at<u8, CHANNELS>(args.source, outer[i], y);
#pragma unroll
    for (int i = 0; i < sizeof(run) / 4; i++)
      run[i] = both.run[i];
  }

  INLINE void add(const Run<CHANNELS> &run, int sign) {
    const auto byte = [&](int i) { return __byte_perm(run[i / 4], 0, 0x4440 + i % 4); };
#pragma unroll
    for (int i = 0; i < BYTE_BOX_RUN * CHANNELS; i++) {
      const bool is_weighted = has_alpha<CHANNELS> && is_colour<CHANNELS>(i);
      sums[i / CHANNELS].samples[i % CHANNELS] +=
          byte(i) * (is_weighted ? byte(i | (CHANNELS - 1)) * sign : sign);
    }
  }
};

template <int CHANNELS> INLINE void box(const ByteBoxArgs &args) {
  constexpr int IN_FLIGHT = 4;
  // The sums of the pixels before each, by its place in its run and then by its thread.
  __shared__ Sums<CHANNELS> before[BYTE_BOX_RUN][BLOCK_THREADS], warp_totals[BLOCK_WARPS];
  const int thread = threadIdx.x, lane = thread % WARP_THREADS, warp = thread / WARP_THREADS;
  const int halo = round_up(args.radius_x + 1, BYTE_BOX_RUN), taps = 2 * args.radius_y + 1;
  const int left = blockIdx.x % args.strips * args.strip_width,
            right = min(left + args.strip_width, args.target.width);
  const int top = blockIdx.x / args.strips * args.segment_rows,
            bottom = min(top + args.segment_rows, args.target.height);
  const int x = left - halo + thread * BYTE_BOX_RUN;
  Columns<CHANNELS> columns(args, x, x < right + halo);

  // In this order, the segments that start with the same row read it at the same time, and share it in the
  // cache.
  for (int first = 0; first < min(args.segment_rows, taps - 1); first += IN_FLIGHT) {
    for (int tap = first; tap < taps - 1; tap += args.segment_rows) {
      Run<CHANNELS> runs[IN_FLIGHT];
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++)
        columns.load(top - args.radius_y + tap + i, runs[i]);
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++)
        if (first + i < args.segment_rows && tap + i < taps - 1)
          columns.add(runs[i], 1);
    }
  }

  Run<CHANNELS> entering, leaving = {};
  columns.load(top + args.radius_y, entering);
  for (int y = top; y < bottom; y++) {
    columns.add(entering, 1);
    columns.add(leaving, -1);
    columns.load(y + 1 + args.radius_y, entering);
    columns.load(y - args.radius_y, leaving);

    Sums<CHANNELS> sum, own = {};
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
#pragma unroll
      for (const Sums<CHANNELS> &column : columns.sums)
        own.samples[c] += column.samples[c];
      sum.samples[c] = own.samples[c];
#pragma unroll
      for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        if (const u32 other = __shfl_up_sync(WHOLE_WARP, sum.samples[c], distance); lane >= distance)
          sum.samples[c] += other;
    }
    if (lane == WARP_THREADS - 1)
      warp_totals[warp] = sum;
    __syncthreads();
    const auto add = [&](const Sums<CHANNELS> other, int sign) {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        sum.samples[c] += sign * other.samples[c];
    };
    add(own, -1);
    for (int other = 0; other < warp; other++)
      add(warp_totals[other], 1);
#pragma unroll
    for (int i = 0; i < BYTE_BOX_RUN; i++) {
      before[i][thread] = sum;
      add(columns.sums[i], 1);
    }
    __syncthreads();
    if (x < left || x >= right)
      continue;

    const auto sums_before = [&](int offset) {
      return before[offset & (BYTE_BOX_RUN - 1)][thread + (offset >> 3)];
    };
    static_assert(BYTE_BOX_RUN == 1 << 3);
    float means[BYTE_BOX_RUN * CHANNELS];
#pragma unroll
    for (int i = 0; i < BYTE_BOX_RUN; i++) {
      const Sums<CHANNELS> start = sums_before(i - args.radius_x), end = sums_before(i + args.radius_x + 1);
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        means[i * CHANNELS + c] = static_cast<float>(end.samples[c] - start.samples[c]) * args.scale;
    }
    Run<CHANNELS> result;
    pack_run<u8>(means, result, [](const float *quad) { return encode<u8, CHANNELS>(quad, Coding{1, 0}); });
    store_run(row_of<u8>(args.target, y), x / BYTE_BOX_RUN, args.target.width * CHANNELS, result);
  }
}

// Narrower pixels measured faster in two passes.
KERNEL(byte_box_c3, ByteBoxArgs, 2) { box<3>(args); }
KERNEL(byte_box_c4, ByteBoxArgs, 2) { box<4>(args); }
