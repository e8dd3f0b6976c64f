// An 8-bit blur as two banded matrix products on the tensor cores (sm_80 and later).
//
// A block walks down a strip, 16 rows a step. The first product blurs them along x; its sums,
// rounded to f16, already lie in the registers as the second product wants its operand, so the
// last BAND steps form a window there that is blurred along y. BAND blocks of 16 cover the band.
// @samples u8
// @ptx 80
#include "convolution/byte_window.cuh"
#include "convolution/segment.cuh"

// Three steps in flight keep the memory busy with only two blocks on a multiprocessor.
constexpr int STAGES = 4;
constexpr int CHUNK_BYTES = 16;
constexpr int ROW_THREADS = BLOCK_THREADS / MMA_SIDE;

template <int CHANNELS, int BAND> struct Geometry {
  // A warp blurs up to four planes of 16×16: the channels of this many groups of 16 pixels. The
  // widest band's window leaves no registers for the addresses of four planes in several groups.
  static constexpr int GROUPS = BAND == 4 && CHANNELS < 3 ? 2 / CHANNELS : 4 / CHANNELS;
  static constexpr int WIDTH = WARPS * GROUPS * MMA_SIDE;
  static constexpr int HALO = MMA_SIDE / 2 * (BAND - 1);
  static constexpr int MARGIN_BYTES = round_up(HALO * CHANNELS, CHUNK_BYTES);
  static constexpr int ROW_BYTES = WIDTH * CHANNELS + 2 * MARGIN_BYTES;
  // Lanes that are served together read this many bytes from each of several rows. A pitch that is
  // an odd multiple of it spreads them over all the banks.
  static constexpr int PIECE = CHANNELS == 3 ? 16 : 16 * CHANNELS;
  static constexpr int PITCH = (round_up(ROW_BYTES, PIECE) / PIECE | 1) * PIECE;
};

// This lane's part of a block of the band. Its second row lies `skew` outputs after its first,
// and its second pair of columns `skew` inputs after the first.
INLINE uint4 band_fragment(const u16 *table, int offset, int skew) {
  const auto weight = [&](int d) { return table[min(abs(d), MMA_TABLE - 1)]; };
  const auto pair = [&](int d) { return weight(d) | weight(d + 1) << 16; };
  return make_uint4(pair(offset), pair(offset - skew), pair(offset + skew), pair(offset));
}

// Splits four pixels into an operand for each channel, as `times_alpha` has them.
template <int CHANNELS>
INLINE void split_channels(const u32 (&words)[CHANNELS], u32 (&operands)[CHANNELS][2]) {
#pragma unroll
  for (int pair = 0; pair < 2; pair++) {
#pragma unroll
    for (int c = 0; c < CHANNELS; c += 2) {
      // Two channels of the pair's first pixel, then the same two of its second.
      const int first = 2 * pair * CHANNELS + c, second = first + CHANNELS, word = first / 4;
      const int selector = (first - 4 * word) * 0x11 + (second - 4 * word) * 0x1100 + 0x1010;
      if constexpr (CHANNELS == 1) {
        operands[0][pair] = __byte_perm(words[0], 0, pair ? 0x4342 : 0x4140);
      } else {
        const u32 both =
            CHANNELS == 2 ? words[pair]
                          : __byte_perm(words[word], words[min(word + 1, CHANNELS - 1)], selector & 0x7777);
        operands[c][pair] = both & 0x00ff00ff;
        if (c + 1 < CHANNELS)
          operands[min(c + 1, CHANNELS - 1)][pair] = __byte_perm(both, 0, 0x4341);
      }
    }
#pragma unroll
    for (int c = 0; c < CHANNELS - 1 && has_alpha<CHANNELS>; c++)
      operands[c][pair] = times_alpha(operands[c][pair], operands[CHANNELS - 1][pair]);
  }
}

template <int N> struct alignas(N) Bytes {
  u8 at[N];
};

// The rows of a strip on their way through shared memory.
template <int CHANNELS, int BAND> class Staging {
  using G = Geometry<CHANNELS, BAND>;
  const MmaArgs &args;
  u8 *const rows;
  const int left, top;

  INLINE int first_byte() const { return left * CHANNELS - G::MARGIN_BYTES; }
  INLINE u8 *own_row(int step) const { return row(step, threadIdx.x / ROW_THREADS); }
  INLINE const u8 *own_source(int step) const {
    const int y = top - G::HALO + step * MMA_SIDE + threadIdx.x / ROW_THREADS;
    return row_of<u8>(args.source, edge_index(y, args.source.height, args.edge));
  }

  // Fills the halo outside the image by the edge rule. Out of line, or what it computes would be
  // hoisted into registers that the products need.
  static __device__ __noinline__ void extend(const MmaArgs &args, u8 *rows, int left, int top, int step) {
    const Staging self(args, rows, left, top);
    const int first_byte = self.first_byte(), width = args.source.width, edge = args.edge;
    u8 *staged = self.own_row(step) - first_byte;
    const auto is_staged = [&](int byte) { return static_cast<u32>(byte - first_byte) < G::ROW_BYTES; };
#pragma unroll 1
    for (int i = threadIdx.x % ROW_THREADS; i < 2 * G::HALO; i += ROW_THREADS) {
      const int x = i < G::HALO ? i - G::HALO : width + i - G::HALO;
      if (!is_staged(x * CHANNELS) || !is_staged(x * CHANNELS + CHANNELS - 1))
        continue;
      const int source = edge_index(x, width, edge) * CHANNELS;
      const u8 *pixel = is_staged(source) && is_staged(source + CHANNELS - 1)
                            ? staged + source
                            : self.own_source(step) + source;
      using Piece = Bytes<CHANNELS == 3 ? 1 : CHANNELS>;
#pragma unroll
      for (int byte = 0; byte < CHANNELS; byte += sizeof(Piece))
        *reinterpret_cast<Piece *>(staged + x * CHANNELS + byte) =
            *reinterpret_cast<const Piece *>(pixel + byte);
    }
  }

public:
  INLINE Staging(const MmaArgs &args, u8 *rows, int left, int top)
      : args(args), rows(rows), left(left), top(top) {}

  INLINE u8 *row(int step, int y) const { return rows + (step % STAGES * MMA_SIDE + y) * G::PITCH; }

  INLINE void request(int step, bool needed) const {
    if (needed) {
      const int own = threadIdx.x % ROW_THREADS * CHUNK_BYTES;
      const u8 *source = own_source(step) + first_byte() + own;
      const u32 target = __cvta_generic_to_shared(own_row(step) + own);
#pragma unroll
      for (int byte = 0; byte < G::ROW_BYTES; byte += ROW_THREADS * CHUNK_BYTES)
        if (own + byte < G::ROW_BYTES &&
            static_cast<u32>(first_byte() + own + byte) < args.source.width * CHANNELS)
          asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target + byte), "l"(source + byte)
                       : "memory");
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  }

  // Past its barrier, every warp has also finished with the step before.
  template <int AHEAD> INLINE void await(int step) const {
    asm volatile("cp.async.wait_group %0;" ::"n"(AHEAD - 1) : "memory");
    __syncthreads();
    if (left == 0 || left + G::WIDTH + G::HALO > args.source.width) {
      extend(args, rows, left, top, step);
      __syncthreads();
    }
  }
};

// Returns four of the source's bytes, each moved away from its blur. They are worked two at a time as
// 1024 more than themselves, where an f16 is a whole number and its low bits are the byte.
template <int CHANNELS> INLINE u32 sharpened(u32 own, u32 blurred, Unsharp unsharp) {
  u32 results[2];
#pragma unroll
  for (int pair = 0; pair < 2; pair++) {
    const auto halves = [&](u32 bytes) {
      const u32 bits = __byte_perm(bytes, 0x64, pair ? 0x4342 : 0x4140);
      return reinterpret_cast<const __half2 &>(bits);
    };
    const __half2 difference = halves(own) - halves(blurred);
    const __half2 counted =
        difference * __hge2(__habs2(difference), __float2half2_rn(ceilf(unsharp.threshold)));
    const __half2 moved = __hfma2(counted, __float2half2_rn(unsharp.amount), halves(own));
    reinterpret_cast<__half2 &>(results[pair]) =
        __hmin2(__hmax2(moved, __float2half2_rn(1024)), __float2half2_rn(1279));
  }
  const u32 bytes = __byte_perm(results[0], results[1], 0x6420);
  return CHANNELS == 4   ? __byte_perm(bytes, own, 0x7210)
         : CHANNELS == 2 ? __byte_perm(bytes, own, 0x7250)
                         : bytes;
}

template <int CHANNELS, int BAND> using Blurred = RowSums<Geometry<CHANNELS, BAND>::GROUPS, CHANNELS>;

template <int CHANNELS, int BAND>
INLINE void blur_along_x(const u8 *pixels, const Band<BAND> &band, Blurred<CHANNELS, BAND> &blurred) {
  using G = Geometry<CHANNELS, BAND>;
  uint4 weights[BAND];
#pragma unroll
  for (int k = 0; k < BAND; k++)
    weights[k] = read_band(band, k);
#pragma unroll
  for (int half = 0; half < 2; half++) {
    float sums[G::GROUPS][CHANNELS][4] = {};
#pragma unroll
    for (int block = 0; block < G::GROUPS + BAND - 1; block++) {
      u32 words[CHANNELS], operands[CHANNELS][2];
      load_run(pixels + half * (MMA_SIDE / 2) * G::PITCH + block * MMA_SIDE * CHANNELS, 0, 4 * CHANNELS,
               words);
      split_channels(words, operands);
#pragma unroll
      for (int i = 0; i < G::GROUPS * CHANNELS; i++)
        if (const int k = block - i / CHANNELS; k >= 0 && k < BAND)
          multiply_add(sums[i / CHANNELS][i % CHANNELS], weights[k], operands[i % CHANNELS]);
    }
#pragma unroll
    for (int i = 0; i < G::GROUPS * CHANNELS; i++) {
      const float (&sum)[4] = sums[i / CHANNELS][i % CHANNELS];
      blurred.at[i / CHANNELS][i % CHANNELS][0][half] = pack_halves(sum[0], sum[1]);
      blurred.at[i / CHANNELS][i % CHANNELS][1][half] = pack_halves(sum[2], sum[3]);
    }
  }
}

// Stores this lane's four pixels of a row, from column `x` on.
template <int CHANNELS>
INLINE void store_pixels(const Plane &target, int x, int y, const u32 (&words)[CHANNELS]) {
  u8 *row = row_of<u8>(target, y);
  if constexpr (CHANNELS == 3) {
    // Four lanes' 12 bytes become three lanes' 16: a third of the stores, and whole sectors.
    const int t = threadIdx.x % 4;
    u32 next[3];
#pragma unroll
    for (int i = 0; i < 3; i++)
      next[i] = __shfl_down_sync(WHOLE_WARP, words[i], 1);
    const auto pick = [&](u32 a, u32 b, u32 c) { return t == 0 ? a : t == 1 ? b : c; };
    const u32 wide[4] = {pick(words[0], words[1], words[2]), pick(words[1], words[2], next[0]),
                         pick(words[2], next[0], next[1]), pick(next[0], next[1], next[2])};
    if (t < 3 && y < target.height)
      store_run(row, x / MMA_SIDE * 3 + t, target.width * CHANNELS, wide);
  } else if (y < target.height) {
    store_run(row, x / 4, target.width * CHANNELS, words);
  }
}

// Blurs the window, whose oldest step is in slot `oldest`, and stores rows `y` and `y + 8`.
// Sharpening reads their own pixels at `staged`.
template <int CHANNELS, int BAND, bool SHARPENS>
INLINE void blur_along_y(const Blurred<CHANNELS, BAND> (&window)[BAND], int oldest, const Band<BAND> &band,
                         const MmaArgs &args, int x, int y, const u8 *const (&staged)[2]) {
  constexpr int GROUPS = Geometry<CHANNELS, BAND>::GROUPS;
  u32 words[GROUPS][2][CHANNELS] = {};
  sum_window<BAND>(window, oldest, [&](int k) { return read_band(band, k); }, 32, words);
#pragma unroll
  for (int i = 0; i < GROUPS * 2; i++) {
    u32(&result)[CHANNELS] = words[i % GROUPS][i / GROUPS];
    u32 own[CHANNELS];
    if (SHARPENS)
      load_run(staged[i / GROUPS] + i % GROUPS * MMA_SIDE * CHANNELS, 0, 4 * CHANNELS, own);
#pragma unroll
    for (int word = 0; word < CHANNELS && SHARPENS; word++)
      result[word] = sharpened<CHANNELS>(own[word], result[word], args.unsharp);
    store_pixels<CHANNELS>(args.target, x + i % GROUPS * MMA_SIDE, y + i / GROUPS * (MMA_SIDE / 2), result);
  }
}

template <int CHANNELS, int BAND, bool SHARPENS> INLINE void blur_mma(const MmaArgs &args) {
  using G = Geometry<CHANNELS, BAND>;
  __shared__ alignas(128) u8 rows[STAGES * MMA_SIDE * G::PITCH];
  __shared__ Band<BAND> band_x, band_y;
  const Segment segment = own_segment(args.strips, args.segment_rows, MMA_SIDE, args.target.height);
  if (segment.top == segment.bottom)
    return;
  const int left = segment.strip * G::WIDTH, top = segment.top;
  const int steps = (segment.bottom - top + MMA_SIDE - 1) / MMA_SIDE + BAND - 1;

  // Sharpening still needs the step before the one in hand.
  constexpr int AHEAD = STAGES - 1 - SHARPENS;
  const Staging<CHANNELS, BAND> staging(args, rows, left, top);
#pragma unroll 1
  for (int step = 0; step < AHEAD; step++)
    staging.request(step, step < steps);

  // The fragment layout gives lane (g, t) two rows and two pairs of columns. Along x both are
  // renumbered, so that a lane reads four neighbouring pixels and later stores four.
  const int warp = threadIdx.x / WARP_THREADS, g = lane() / 4, t = lane() % 4;
  const int offset = MMA_SIDE * (warp % BAND) - G::HALO;
  static_assert(2 * BAND <= WARPS);
  if (warp < BAND)
    band_x[warp][lane()] = band_fragment(args.weights_x, offset + 4 * t - (g / 2 * 4 + g % 2), 2);
  else if (warp < 2 * BAND)
    band_y[warp - BAND][lane()] = band_fragment(args.weights_y, offset + 2 * t - g, MMA_SIDE / 2);

  const int x = warp * G::GROUPS * MMA_SIDE + 4 * t;

  // Unrolled by BAND, so that the window's slots rotate by name and stay in registers.
  Blurred<CHANNELS, BAND> window[BAND];
  for (int first = 0;; first += BAND) {
#pragma unroll
    for (int slot = 0; slot < BAND; slot++) {
      const int step = first + slot;
      if (step >= steps)
        return;
      staging.template await<AHEAD>(step);
      staging.request(step + AHEAD, step + AHEAD < steps);
      blur_along_x<CHANNELS, BAND>(staging.row(step, g) + G::MARGIN_BYTES + (x - G::HALO) * CHANNELS, band_x,
                                   window[slot]);
      const auto staged = [&](int row) {
        const int age = G::HALO - row;
        return staging.row(step - (age > 0), (MMA_SIDE - age) % MMA_SIDE + g) + G::MARGIN_BYTES +
               x * CHANNELS;
      };
      if (step >= BAND - 1)
        blur_along_y<CHANNELS, BAND, SHARPENS>(window, slot + 1, band_y, args, left + x,
                                               top + (step - BAND + 1) * MMA_SIDE + g,
                                               {staged(0), staged(MMA_SIDE / 2)});
    }
  }
}

#define DEFINE_BAND(NAME, CHANNELS, BAND, SHARPENS)                                                          \
  KERNEL(NAME##_mma_c##CHANNELS##_k##BAND, MmaArgs, 2) { blur_mma<CHANNELS, BAND, SHARPENS>(args); }
// The widest band leaves no registers for the source's pixels.
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_BAND(blur, CHANNELS, 2, false)                                                                      \
  DEFINE_BAND(blur, CHANNELS, 3, false)                                                                      \
  DEFINE_BAND(blur, CHANNELS, 4, false)                                                                      \
  DEFINE_BAND(sharpen, CHANNELS, 2, true)                                                                    \
  DEFINE_BAND(sharpen, CHANNELS, 3, true)
FOR_EACH_CHANNEL_COUNT(DEFINE)
