// Any rank of a large window of a plane of values, by histograms that slide down it. NaN is left out.
// @samples u8
#include "median/window.cuh"

constexpr int BINS = 256;
constexpr int LANE_BINS = BINS / WARP_THREADS;

// A warp's histograms of its window, one for each byte of the keys. The first counts every key by its top
// byte. Each later one counts only the keys that start as the last result did.
template <int DIGITS> class Histograms {
  int (&bins)[DIGITS][BINS];
  const int lane = threadIdx.x % WARP_THREADS;

  // Integers are their own keys.
  static INLINE u32 key(float value) { return DIGITS == 4 ? key_of(value) : rounded_bits(value) & 0xffff; }
  static INLINE int shift(int level) { return 8 * (DIGITS - 1 - level); }

public:
  u32 found = 0;

  INLINE Histograms(int (&bins)[DIGITS][BINS]) : bins(bins) {}

  INLINE bool starts_as_found(u32 own, int level) const {
    return level == 0 || (own ^ found) >> shift(level - 1) == 0;
  }

  INLINE void count(float value, int level, int change) {
    if (!isnan(value) && starts_as_found(key(value), level))
      atomicAdd(&bins[level][key(value) >> shift(level) & 0xff], change);
  }

  INLINE void clear(int level) {
#pragma unroll
    for (int i = 0; i < LANE_BINS; i++)
      bins[level][i * WARP_THREADS + lane] = 0;
  }

  // Finds one byte of the result, and leaves `rank` as the rank among the keys that have it. The first level
  // sets the rank, which is −1 for an empty window.
  INLINE void select(const MedianArgs &args, int level, int &rank) {
    const int4 *own = reinterpret_cast<const int4 *>(bins[level] + lane * LANE_BINS);
    const int4 low = own[0];
    const int4 high = own[1];
    const int counts[LANE_BINS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    int total = 0;
#pragma unroll
    for (int count : counts)
      total += count;
    int through = total;
#pragma unroll
    for (int distance = 1; distance < WARP_THREADS; distance *= 2) {
      const int other = __shfl_up_sync(WHOLE_WARP, through, distance);
      through += lane >= distance ? other : 0;
    }
    if (level == 0)
      rank = rank_among(args, __shfl_sync(WHOLE_WARP, through, WARP_THREADS - 1));
    const int owner = __ffs(__ballot_sync(WHOLE_WARP, through > rank)) - 1;
    int passed = through - total;
    int rest = rank - passed;
    int digit = lane * LANE_BINS;
#pragma unroll
    for (int i = 0; i < LANE_BINS - 1; i++) {
      passed += counts[i];
      digit += passed <= rank;
      rest = passed <= rank ? rank - passed : rest;
    }
    rank = __shfl_sync(WHOLE_WARP, rest, owner);
    found = (found & ~(0xffu << shift(level))) | __shfl_sync(WHOLE_WARP, digit, owner) << shift(level);
  }

  INLINE float value() const { return DIGITS == 4 ? value_of(found) : found; }
};

// A warp slides a window down a column. A step costs its width, and its area only for the bytes after one
// that has changed.
template <int DIGITS> INLINE void sliding(const MedianArgs &args) {
  __shared__ __align__(16) int bins[WARPS][DIGITS][BINS];
  const int lane = threadIdx.x % WARP_THREADS;
  const u64 warp = static_cast<u64>(blockIdx.x) * WARPS + threadIdx.x / WARP_THREADS;
  const int left = warp % args.target.width;
  const int top = warp / args.target.width * args.run;
  const int side = 2 * args.radius + 1;
  const u32 side_reciprocal = 0xffffffffu / side + 1;
  Histograms<DIGITS> histograms(bins[threadIdx.x / WARP_THREADS]);

  for (int y = top; y < min(top + args.run, args.target.height); y++) {
    for (int x = lane; x < side && y > top; x += WARP_THREADS) {
      const float leaving = row_of<f32>(args.source, y - 1)[left + x];
      const float entering = row_of<f32>(args.source, y - 1 + side)[left + x];
      // In a flat part, every lane would wait for the same bin.
      if (__float_as_uint(leaving) == __float_as_uint(entering))
        continue;
#pragma unroll
      for (int level = 0; level < DIGITS; level++) {
        histograms.count(leaving, level, -1);
        histograms.count(entering, level, 1);
      }
    }
    const u32 before = histograms.found;
    int rank = 0;
#pragma unroll
    for (int level = 0; level < DIGITS; level++) {
      __syncwarp();
      if (y == top || !histograms.starts_as_found(before, level)) {
        histograms.clear(level);
        __syncwarp();
        for (int i = lane; i < side * side; i += WARP_THREADS) {
          const int row = __umulhi(i, side_reciprocal);
          histograms.count(row_of<f32>(args.source, y + row)[left + i - row * side], level, 1);
        }
        __syncwarp();
      }
      histograms.select(args, level, rank);
    }
    __syncwarp();
    if (lane == 0)
      row_of<f32>(args.target, y)[left] = rank < 0 ? nanf("") : histograms.value();
  }
}

KERNEL(median_sliding_d2, MedianArgs, 6) { sliding<2>(args); }
KERNEL(median_sliding_d4, MedianArgs, 4) { sliding<4>(args); }

constexpr int GROUP_BINS = 16;
constexpr int GROUPS = BINS / GROUP_BINS;

// Moves a byte's count in a histogram whose entries are so far apart. Its groups' counts follow its bins.
INLINE void exchange(int *counts, int stride, float leaving, float entering) {
  const auto bin_of = [](float value) {
    return isnan(value) ? -1 : static_cast<int>(rounded_bits(value) & 0xff);
  };
  const int from = bin_of(leaving);
  const int to = bin_of(entering);
  const auto move = [&](int first, int from, int to) {
    if (from != to && from >= 0)
      atomicSub(counts + (first + from) * stride, 1);
    if (from != to && to >= 0)
      atomicAdd(counts + (first + to) * stride, 1);
  };
  move(0, from, to);
  move(BINS, from >> 4, to >> 4);
}

// A block slides the windows of 32 neighbouring columns of bytes. They have all but 31 of their columns in
// common, and those are counted once, so the radius hardly matters.
KERNEL(median_strips, MedianArgs, 6) {
  constexpr int OWN_COLUMNS = WARP_THREADS - 1;
  __shared__ int common[BINS + GROUPS];
  __shared__ int own[BINS + GROUPS][WARP_THREADS];
  const int lane = threadIdx.x % WARP_THREADS;
  const int warp = threadIdx.x / WARP_THREADS;
  const Position corner = strip_corner(args);
  const int side = 2 * args.radius + 1;
  for (int bin = warp; bin < BINS + GROUPS; bin += WARPS) {
    own[bin][lane] = 0;
    common[bin] = 0;
  }

  for (int step = 0; step < min(args.run, args.target.height - corner.y) + side - 1; step++) {
    const auto value_at = [&](int x, int y) {
      return y < 0 ? nanf("")
                   : row_of<f32>(args.source, corner.y + y)[min(corner.x + x, args.source.width - 1)];
    };
    __syncthreads();
#pragma unroll
    for (int i = 0; i < WARP_THREADS / WARPS; i++) {
      const int index = i * WARPS + warp;
      const int x = lane + index + (lane + index < OWN_COLUMNS ? 0 : side - OWN_COLUMNS);
      if (index < OWN_COLUMNS)
        exchange(&own[0][lane], WARP_THREADS, value_at(x, step - side), value_at(x, step));
    }
    for (int x = OWN_COLUMNS + threadIdx.x; x < side; x += BLOCK_THREADS)
      exchange(common, 1, value_at(x, step - side), value_at(x, step));
    __syncthreads();
    if (step < side - 1 || warp != step % WARPS || corner.x + lane >= args.target.width)
      continue;

    int count = 0;
#pragma unroll
    for (int group = BINS; group < BINS + GROUPS; group++)
      count += common[group] + own[group][lane];
    int rank = rank_among(args, count);
    // Returns the entry that holds the rank, and makes that the rank within it.
    const auto select = [&](int first) {
      const int wanted = rank;
      int passed = 0;
      int index = 0;
#pragma unroll
      for (int i = first; i < first + GROUP_BINS - 1; i++) {
        passed += common[i] + own[i][lane];
        index += passed <= wanted;
        rank = passed <= wanted ? wanted - passed : rank;
      }
      return index;
    };
    const int first = select(BINS) * GROUP_BINS;
    const float value = first + select(first);
    row_of<f32>(args.target, corner.y + step - side + 1)[corner.x + lane] = count == 0 ? nanf("") : value;
  }
}
