// Wide loads and stores, and the edge rules.
#pragma once
#include "common/pixel.cuh"

// Loops, not a remainder: no filter reaches many periods out, and a division's code and registers
// would be paid for on every path.
INLINE int fold_index(int i, int length, int edge) {
  const int period = edge == EDGE_MIRROR ? 2 * length : length;
#pragma unroll 1
  while (static_cast<u32>(i) >= period)
    i += i < 0 ? period : -period;
  return i < length ? i : period - 1 - i;
}

// The index inside the image that stands for `i`, or −1 where `EDGE_ZERO` has nothing.
INLINE int edge_index(int i, int length, int edge) {
  const int nearest = min(max(i, 0), length - 1);
  if (i == nearest || edge == EDGE_CLAMP)
    return nearest;
  return edge == EDGE_ZERO ? -1 : fold_index(i, length, edge);
}

struct Position {
  int x, y;
};

// This thread's place in a flat grid over rows of `across` items. No image is too tall or too wide
// for such a grid; threads past its end get a `y` beyond the last row.
INLINE Position flat_position(int across) {
  const u64 index = static_cast<u64>(blockIdx.x) * BLOCK_THREADS + threadIdx.x;
  const u64 y = index / across;
  return {static_cast<int>(index - y * across), static_cast<int>(y)};
}

template <int CHANNELS> INLINE Position quad_position(const Plane &plane) {
  return flat_position((plane.width * CHANNELS + 3) / 4);
}

template <int WORDS> struct alignas(4 * WORDS) Vector {
  u32 words[WORDS];
};
// The widest access that a run of this many words, placed at a multiple of its length, allows.
template <int WORDS> constexpr int vector_words = WORDS % 4 == 0 ? 4 : WORDS % 2 == 0 ? 2 : 1;

// Stores run number `run` of a row, but for vectors that start beyond `row_bytes`. The last may
// reach into the row's padding.
template <int WORDS> INLINE void store_run(void *row, int run, int row_bytes, const u32 (&words)[WORDS]) {
  constexpr int V = vector_words<WORDS>;
#pragma unroll
  for (int i = 0; i < WORDS; i += V) {
    Vector<V> vector;
#pragma unroll
    for (int j = 0; j < V; j++)
      vector.words[j] = words[i + j];
    const int offset = 4 * (run * WORDS + i);
    if (offset < row_bytes)
      *reinterpret_cast<Vector<V> *>(static_cast<u8 *>(row) + offset) = vector;
  }
}

// The twin of `store_run`; what lies beyond the row reads as zero.
template <int WORDS> INLINE void load_run(const void *row, int run, int row_bytes, u32 (&words)[WORDS]) {
  constexpr int V = vector_words<WORDS>;
#pragma unroll
  for (int i = 0; i < WORDS; i += V) {
    Vector<V> vector = {};
    const int offset = 4 * (run * WORDS + i);
    if (offset < row_bytes)
      vector = *reinterpret_cast<const Vector<V> *>(static_cast<const u8 *>(row) + offset);
#pragma unroll
    for (int j = 0; j < V; j++)
      words[i + j] = vector.words[j];
  }
}

// A sample's bits, in the low end of a word.
template <class T> INLINE u32 load_bits(const void *row, u32 sample) {
  if constexpr (sizeof(T) == 1)
    return static_cast<const u8 *>(row)[sample];
  else if constexpr (sizeof(T) == 2)
    return static_cast<const u16 *>(row)[sample];
  else
    return static_cast<const u32 *>(row)[sample];
}

// Loads a pixel at any alignment into the start of a zeroed run.
template <class T, int CHANNELS> INLINE void load_pixel_bits(const Plane &plane, int x, int y, u32 *words) {
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    words[c * sizeof(T) / 4] |= load_bits<T>(row_of<u8>(plane, y), x * CHANNELS + c) << c * sizeof(T) % 4 * 8;
}

// A column of quads through the image as the edge rule extends it. A warp's columns are neighbours,
// so that each row is one coalesced load, whatever the number of channels.
template <class T, int CHANNELS> class QuadColumn {
  const Plane &plane;
  const int edge;
  // Decided for the warp, so that a warp at the border takes one path and not both.
  bool whole;
  bool shuffled;
  int samples[4];

public:
  // `first_sample` is a multiple of 4, and may lie outside the row.
  INLINE QuadColumn(const Plane &plane, int first_sample, int edge) : plane(plane), edge(edge) {
    const bool inside = first_sample >= 0 && first_sample + 4 <= plane.width * CHANNELS;
#pragma unroll
    for (int i = 0; i < 4; i++)
      samples[i] = first_sample + i;
    if (!inside) {
#pragma unroll
      for (int &sample : samples) {
        const int channel = (sample % CHANNELS + CHANNELS) % CHANNELS;
        const int x = edge_index((sample - channel) / CHANNELS, plane.width, edge);
        sample = x < 0 ? -1 : x * CHANNELS + channel;
      }
    }
    // Clamping nearly always sends all four to one quad, which is then loaded like any other.
    const int strays = (samples[0] ^ samples[1]) | (samples[0] ^ samples[2]) | (samples[0] ^ samples[3]);
    whole = __all_sync(__activemask(), samples[0] >= 0 && static_cast<u32>(strays) < 4);
    shuffled = whole && !inside;
  }

  // Call this on the sums of what `load` gave. A quad that stands in beyond the border has its
  // samples out of order, and it is cheaper to put them right after the filter than before.
  INLINE void restore_order(float (&sums)[4]) const {
    if (CHANNELS == 4 || !shuffled)
      return;
    const float loaded[4] = {sums[0], sums[1], sums[2], sums[3]};
#pragma unroll
    for (int i = 0; i < 4; i++)
      sums[i] = samples[i] & 2 ? (samples[i] & 1 ? loaded[3] : loaded[2])
                               : (samples[i] & 1 ? loaded[1] : loaded[0]);
  }

  // Rows `first`, `first + stride` and so on, all in flight at once.
  template <int N> INLINE void load(int first, int stride, Quad<T> (&quads)[N]) const {
    const auto quad_in = [&](int y) { return *reinterpret_cast<const Quad<T> *>(row_of<T>(column(), y)); };
    const bool rows_inside = first >= 0 && first + (N - 1) * stride < plane.height;
    if (whole && rows_inside) {
#pragma unroll
      for (int i = 0; i < N; i++)
        quads[i] = quad_in(first + i * stride);
      return;
    }
    // The border is slow work for a few warps while the rest of their block waits, so the default
    // rule gets a path with no branches.
    int rows[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      rows[i] = min(max(first + i * stride, 0), plane.height - 1);
    if (!rows_inside && edge != EDGE_CLAMP) {
#pragma unroll
      for (int i = 0; i < N; i++)
        rows[i] = edge_index(first + i * stride, plane.height, edge);
    }
    if (whole) {
#pragma unroll
      for (int i = 0; i < N; i++)
        quads[i] = rows[i] < 0 ? Quad<T>{} : quad_in(rows[i]);
      return;
    }
    // A sample at a time, or the loads in flight would not fit the registers.
#pragma unroll 1
    for (int j = 0; j < 4; j++) {
      const int sample = j < 2 ? (j ? samples[1] : samples[0]) : (j == 2 ? samples[2] : samples[3]);
#pragma unroll
      for (int i = 0; i < N; i++)
        push(quads[i], (sample | rows[i]) < 0 ? 0 : load_bits<T>(row_of<T>(plane, rows[i]), sample));
    }
  }

  // Calls `use(i, quads)` on `count` such loads, each `step` rows after the last. With `AHEAD` the
  // next is in flight meanwhile, at the cost of its registers.
  template <int N, bool AHEAD, class Use>
  INLINE void for_each_load(int first, int step, int count, int stride, Use use) const {
    Quad<T> current[N] = {}, next[N] = {};
#pragma unroll 1
    for (int i = -AHEAD; i < count; i++) {
      if (i + AHEAD < count)
        load(first + (i + AHEAD) * step, stride, next);
      if (i >= 0)
        use(i, AHEAD ? current : next);
#pragma unroll
      for (int y = 0; y < N; y++)
        current[y] = next[y];
    }
  }

private:
  // Shifts the quad down a sample and puts `bits` on top.
  static INLINE void push(Quad<T> &quad, u32 bits) {
#pragma unroll
    for (int i = 0; i < sizeof(T); i++)
      quad.words[i] =
          __funnelshift_rc(quad.words[i], i + 1 < sizeof(T) ? quad.words[i + 1] : bits, 8 * sizeof(T));
  }

  INLINE Plane column() const { return {plane.address + (samples[0] & ~3) * sizeof(T), plane.pitch}; }
};

// Has the block ask for a patch of the image, one line of the L2 cache a thread, long before its
// loads get that far down.
INLINE void prefetch_patch(const Plane &plane, int row_bytes, int first_byte, int bytes, int top, int rows) {
  constexpr int LINE = 128;
  const int lines = bytes / LINE;
  for (int i = threadIdx.x; i < rows * lines; i += BLOCK_THREADS) {
    const u32 y = top + i / lines, byte = first_byte + i % lines * LINE + LINE / 2;
    if (y < plane.height && byte < row_bytes)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(row_of<u8>(plane, y) + byte)));
  }
}
