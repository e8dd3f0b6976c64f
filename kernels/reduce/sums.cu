// Minimum, maximum, sums and histogram of each channel, in one read of the image.
// @ptx 75 80
#include "common/access.cuh"
#include "reduce/partials.cuh"
#include "region/abi.h"

constexpr bool REAL = is_float<Sample>;

INLINE Moments no_moments() {
  Moments moments = {};
  moments.min = INFINITY, moments.max = -INFINITY;
  return moments;
}

INLINE void merge(Moments &a, const Moments &b) {
  a.pixels += b.pixels, a.min = fminf(a.min, b.min), a.max = fmaxf(a.max, b.max);
  if constexpr (REAL)
    a.non_finite += b.non_finite, a.real_sum += b.real_sum, a.real_squares += b.real_squares;
  else
    a.sum += b.sum, a.squares_low += b.squares_low, a.squares_high += b.squares_high;
}

// One thread's sums for one channel, as narrow as REDUCE_MAX_PIXELS_A_THREAD allows.
template <class T, bool = is_float<T>> struct Running {
  u32 least = ~0u, most = 0, sum = 0;
  u64 squares = 0;

  static INLINE u32 read(const u32 *words, int i) {
    return sizeof(T) == 1 ? __byte_perm(words[i / 4], 0, 0x4440 + i % 4)
                          : __byte_perm(words[i / 2], 0, i % 2 ? 0x4432 : 0x4410);
  }
  static INLINE int bin(u32 value) { return value >> 8 * (sizeof(T) - 1); }
  INLINE bool add(u32 value) {
    least = min(least, value), most = max(most, value), sum += value;
    squares = sizeof(T) == 1 ? static_cast<u32>(squares) + value * value
                             : squares + static_cast<u64>(value) * value;
    return true;
  }
  INLINE void finish(Moments &moments) const {
    moments.sum = sum, moments.squares_low = static_cast<u32>(squares), moments.squares_high = squares >> 32;
    if (moments.pixels > 0)
      moments.min = least, moments.max = most;
  }
};

template <class T> struct Running<T, true> {
  float least = INFINITY, most = -INFINITY;
  double sum = 0, squares = 0;
  u32 count = 0;

  static INLINE float read(const u32 *words, int i) { return sample_at<T>(words, i); }
  static INLINE int bin(float value) {
    return min(static_cast<int>(__saturatef(value) * HISTOGRAM_BINS), HISTOGRAM_BINS - 1);
  }
  INLINE bool add(float value) {
    if (!isfinite(value))
      return false;
    const double wide = value;
    least = fminf(least, value), most = fmaxf(most, value), sum += wide, squares += wide * wide, count++;
    return true;
  }
  INLINE void finish(Moments &moments) const {
    moments.non_finite = moments.pixels - count, moments.real_sum = sum, moments.real_squares = squares;
    moments.min = least, moments.max = most;
  }
};

// Each 16-bit half holds a byte. Those are ordered as f16 subnormals are, which take one instruction to
// compare, where the integer intrinsics take several.
INLINE u32 min_pair(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 800
  asm("min.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return __vminu2(a, b);
#endif
}

INLINE u32 max_pair(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 800
  asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return __vmaxu2(a, b);
#endif
}

// Adds whole runs of bytes, four samples of a channel to each instruction or pair of them.
template <int CHANNELS> struct PackedBytes {
  static constexpr u32 LOW_BYTES = 0x00ff00ff;
  u32 least[CHANNELS], most[CHANNELS] = {};

  INLINE PackedBytes() {
#pragma unroll
    for (u32 &pair : least)
      pair = LOW_BYTES;
  }

  // Takes four pixels.
  INLINE void add(const u32 *words, Running<u8> (&channels)[CHANNELS]) {
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      // A pair has one pixel's sample in each half. With an even number of channels it has the
      // neighbouring channel's too, so the compiler makes it once for both.
      const int place = CHANNELS % 2 ? 0 : c % 2;
      const auto pair = [&](int pixel) {
        const int first = pixel * CHANNELS + c - place, second = first + CHANNELS;
        const auto with_next = [](int byte) { return byte + (CHANNELS % 2 ? byte : byte + 1) * 0x10; };
        return __byte_perm(words[first / 4], words[second / 4],
                           with_next(first % 4) + with_next(4 + second % 4) * 0x100);
      };
      const u32 four = CHANNELS == 1 ? words[0] : __byte_perm(pair(0), pair(2), 0x6420 + place * 0x1111);
      const u32 even = four & LOW_BYTES, odd = __byte_perm(four, 0, 0x4341);
      least[c] = min_pair(least[c], min_pair(even, odd)), most[c] = max_pair(most[c], max_pair(even, odd));
      channels[c].sum = __dp4a(four, 0x01010101u, channels[c].sum);
      channels[c].squares = __dp4a(four, four, static_cast<u32>(channels[c].squares));
    }
  }

  INLINE void finish(Running<u8> (&channels)[CHANNELS]) const {
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      channels[c].least = min(channels[c].least, min(least[c] >> 16, least[c] & 255));
      channels[c].most = max(channels[c].most, max(most[c] >> 16, most[c] & 255));
    }
  }
};

// Leaves the block's sums in its slots. A warp adds up each channel, so that its shuffles are made once.
template <int CHANNELS>
INLINE void write_partials(const ReduceArgs &args, const Running<Sample> (&channels)[CHANNELS], u32 counted) {
  __shared__ Vector<2> all[CHANNELS][BLOCK_THREADS][sizeof(Running<Sample>) / 8];
  __shared__ u32 counts[BLOCK_THREADS];
  counts[threadIdx.x] = counted;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    reinterpret_cast<Running<Sample> &>(all[c][threadIdx.x]) = channels[c];
  __syncthreads();
  const int c = threadIdx.x / WARP_THREADS, lane = threadIdx.x % WARP_THREADS;
  if (c >= CHANNELS)
    return;
  Moments total = no_moments();
  for (int thread = lane; thread < BLOCK_THREADS; thread += WARP_THREADS) {
    Moments moments = no_moments();
    moments.pixels = counts[thread];
    reinterpret_cast<const Running<Sample> &>(all[c][thread]).finish(moments);
    merge(total, moments);
  }
  warp_reduce(total, WARP_THREADS);
  if (lane == 0)
    reinterpret_cast<Moments *>(args.partials)[c * blocks_of(args) + blockIdx.x] = total;
}

// The shortest run of whole pixels that is whole 16-byte vectors.
template <int CHANNELS> constexpr int RUN_WORDS = CHANNELS == 3 ? 12 : 4;
template <int CHANNELS> constexpr int RUN_PIXELS = 4 * RUN_WORDS<CHANNELS> / (CHANNELS * sizeof(Sample));

// Calls `visit(words, pixels)` for this thread's share of the image's runs.
template <int CHANNELS, class Visit> INLINE void for_each_run(const ReduceArgs &args, Visit visit) {
  const Plane &source = args.source;
  constexpr int IN_FLIGHT = CHANNELS == 3 ? 2 : 4;
  const int across = (source.width + RUN_PIXELS<CHANNELS> - 1) / RUN_PIXELS<CHANNELS>;
  const int stride = blocks_of(args) * BLOCK_THREADS, stride_x = stride % across, stride_y = stride / across;
  Position at = flat_position(across);
  while (at.y < source.height) {
    u32 words[IN_FLIGHT][RUN_WORDS<CHANNELS>];
    int pixels[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      const int width = at.y < source.height ? source.width : 0;
      load_run(row_of<u8>(source, at.y), at.x, width * CHANNELS * sizeof(Sample), words[i]);
      pixels[i] = width - at.x * RUN_PIXELS<CHANNELS>;
      at.x += stride_x, at.y += stride_y;
      if (at.x >= across)
        at.x -= across, at.y++;
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      visit(words[i], pixels[i]);
  }
}

// Calls `visit(words, 1)` for this thread's share of the pixels that are at least half covered.
template <int CHANNELS, class Visit> INLINE void for_each_covered(const ReduceArgs &args, Visit visit) {
  const u64 width = args.source.width, stride = static_cast<u64>(blocks_of(args)) * BLOCK_THREADS;
  for (u64 i = blockIdx.x * BLOCK_THREADS + threadIdx.x; i < width * args.source.height; i += stride) {
    const int x = i % width, y = i / width;
    if (row_of<u16>(args.coverage, y)[x] < HALF_COVERED)
      continue;
    u32 words[RUN_WORDS<CHANNELS>] = {};
    load_pixel_bits<Sample, CHANNELS>(args.source, x, y, words);
    visit(words, 1);
  }
}

template <int CHANNELS, bool HISTOGRAM, bool REGION = false> INLINE void reduce(const ReduceArgs &args) {
  using Channel = Running<Sample>;
  // The hardware merges a warp's increments of one word, so a flat image is no slower than a photo.
  __shared__ u32 bins[HISTOGRAM ? CHANNELS : 1][HISTOGRAM_BINS];
  static_assert(HISTOGRAM_BINS == BLOCK_THREADS);
  if constexpr (HISTOGRAM) {
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      bins[c][threadIdx.x] = 0;
    __syncthreads();
  }

  constexpr bool PACKS = sizeof(Sample) == 1 && !HISTOGRAM;
  Channel channels[CHANNELS];
  [[maybe_unused]] PackedBytes<CHANNELS> packed;
  u32 counted = 0;
  const bool skip_transparent = has_alpha<CHANNELS> && args.skip_transparent;
  const auto add_run = [&](const u32 *words, int pixels) {
    const auto add_pixel = [&](int x) {
      counted++;
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        const auto value = Channel::read(words, x * CHANNELS + c);
        if (channels[c].add(value) && HISTOGRAM)
          atomicAdd(&bins[HISTOGRAM ? c : 0][Channel::bin(value)], 1);
      }
    };
    if (pixels >= RUN_PIXELS<CHANNELS> && !skip_transparent) {
#pragma unroll
      for (int x = 0; x < RUN_PIXELS<CHANNELS>; x += PACKS ? 4 : 1) {
        if constexpr (PACKS)
          packed.add(words + x / 4 * CHANNELS, channels), counted += 4;
        else
          add_pixel(x);
      }
    } else {
#pragma unroll
      for (int x = 0; x < RUN_PIXELS<CHANNELS>; x++)
        if (x < pixels && !(skip_transparent && Channel::read(words, x * CHANNELS + CHANNELS - 1) == 0))
          add_pixel(x);
    }
  };
  if constexpr (REGION)
    for_each_covered<CHANNELS>(args, add_run);
  else
    for_each_run<CHANNELS>(args, add_run);

  if constexpr (PACKS)
    packed.finish(channels);
  write_partials(args, channels, counted);

  // The reduction's barrier has ordered the increments before these reads.
#pragma unroll
  for (int c = 0; c < CHANNELS && HISTOGRAM && args.histogram; c++)
    if (const u32 count = bins[c][threadIdx.x])
      atomicAdd(reinterpret_cast<u64 *>(args.histogram) + c * HISTOGRAM_BINS + threadIdx.x, u64{count});
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(reduce_c##CHANNELS, ReduceArgs, REAL ? 2 : 3) { reduce<CHANNELS, false>(args); }                    \
  KERNEL(reduce_histogram_c##CHANNELS, ReduceArgs, REAL ? 2 : 4) { reduce<CHANNELS, true>(args); }           \
  KERNEL(reduce_region_c##CHANNELS, ReduceArgs, 2) { reduce<CHANNELS, true, true>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)

KERNEL(reduce_merge, MergeArgs, 1) { merge_partials(args, no_moments()); }
