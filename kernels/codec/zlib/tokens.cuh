// Cuts a tile of a stream into literals and runs, and counts them.
#pragma once
#include "codec/zlib/format.cuh"

constexpr u32 THREAD_BYTES = DEFLATE_TILE_BYTES / BLOCK_THREADS, THREAD_WORDS = THREAD_BYTES / 4;
static_assert(THREAD_BYTES == 64, "a thread has a 64-bit mask of its bytes");
// A shorter run costs more as a match than as literals.
constexpr u32 MIN_RUN = 4;
// The distance symbols are numbered on from the literal and length symbols.
constexpr u32 FIRST_DISTANCE = 286, DISTANCE_SYMBOLS = DEFLATE_SYMBOLS - FIRST_DISTANCE;

// The odd pitch puts the threads' own runs in different banks.
using Tile = u32[BLOCK_THREADS][THREAD_WORDS + 1];

INLINE u64 low_bits(u32 count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }
INLINE u32 trailing_ones(u64 bits) { return ~bits ? __ffsll(~bits) - 1 : 64; }

// Calls `put(symbol, the value of its extra bits)` for a match's length, and then for its distance.
template <class Put> INLINE void put_match(u32 length, u32 distance, Put put) {
  const u32 step = length - MIN_MATCH, bits = step < 8 ? 0 : 29 - __clz(step);
  const bool is_longest = length == MAX_MATCH;
  put(is_longest ? 285 : 257 + 4 * bits + (step >> bits), is_longest ? 0 : step & ((1 << bits) - 1));
  const u32 far = distance - 1, far_bits = far < 4 ? 0 : 30 - __clz(far);
  put(FIRST_DISTANCE + 2 * far_bits + (far >> far_bits), far & ((1 << far_bits) - 1));
}

// A thread's bytes of the tile, as literals and matches at distance 1.
class Tokens {
  const u8 *bytes;
  // A bit for each byte: it equals the one before it; it is a literal; a match starts there.
  u64 repeats = 0, literals, matches = 0;
  // The repeats that go on after this thread's bytes.
  u32 repeats_after = 0;

public:
  // The whole block makes this call, once the tile is filled.
  INLINE Tokens(const DeflateArgs &args, u32 number, const Tile &tile)
      : bytes(reinterpret_cast<const u8 *>(tile[threadIdx.x])) {
    __shared__ u64 all_repeats[BLOCK_THREADS];
    __shared__ u32 breaks[BLOCK_WARPS];
    const int thread = threadIdx.x;
    const u32 start = number * DEFLATE_TILE_BYTES + thread * THREAD_BYTES, total = args.bytes;
    literals = low_bits(total - min(start, total));
    u32 before = thread ? tile[thread - 1][THREAD_WORDS - 1] : ~tile[0][0] << 24;
#pragma unroll
    for (u32 index = 0; index < THREAD_WORDS; index++) {
      const u32 word = tile[thread][index], equal = __vcmpeq4(word, __funnelshift_l(before, word, 8));
      repeats |= static_cast<u64>((equal & 0x08040201) * 0x01010101 >> 24) << 4 * index;
      before = word;
    }
    all_repeats[thread] = repeats &= literals;
    const u32 ballot = __ballot_sync(WHOLE_WARP, ~repeats != 0);
    if (thread % WARP_THREADS == 0)
      breaks[thread / WARP_THREADS] = ballot;
    __syncthreads();

    // The nearest threads on either side in which a run breaks. The tile's first byte always does.
    int previous = 0, next = BLOCK_THREADS;
#pragma unroll
    for (int warp = 0; warp < BLOCK_WARPS; warp++) {
      const int first = warp * WARP_THREADS;
      const u32 earlier = breaks[warp] & low_bits(max(thread - first, 0)),
                later = breaks[warp] & ~low_bits(max(thread + 1 - first, 0));
      previous = earlier ? first + 31 - __clz(earlier) : previous;
      next = later ? min(next, first + __ffs(later) - 1) : next;
    }
    const u32 repeats_before =
        thread ? (thread - 1 - previous) * THREAD_BYTES + __clzll(~all_repeats[previous]) : 0;
    repeats_after =
        (next - 1 - thread) * THREAD_BYTES + (next < BLOCK_THREADS ? trailing_ones(all_repeats[next]) : 0);

    // Only a run that is long enough, or that touches another thread's bytes, can hold a match.
    u64 starts = repeats & ~(repeats << 1), long_enough = repeats;
#pragma unroll
    for (u32 shift = 1; shift < MIN_RUN; shift++)
      long_enough &= repeats >> shift | ~low_bits(64 - shift);
    for (starts &= long_enough | 1; starts; starts &= starts - 1) {
      const u32 first = __ffsll(starts) - 1, earlier = first ? 0 : repeats_before,
                length = earlier + run_from(first);
      const u32 matched =
          length < MIN_RUN ? 0 : length - (length % MAX_MATCH < MIN_MATCH ? length % MAX_MATCH : 0);
      const u32 own = min(matched - min(matched, earlier), 64 - first),
                next_match = (MAX_MATCH - earlier % MAX_MATCH) % MAX_MATCH;
      literals &= ~(low_bits(own) << first);
      matches |= next_match < own ? 1ull << (first + next_match) : 0;
    }
  }

  // Calls `found(symbol, the value of its extra bits)` for each token, in order.
  template <class Found> INLINE void for_each(Found found) const {
#pragma unroll 1
    for (u32 half = 0; half < 64; half += 32) {
      for (u32 rest = (literals | matches) >> half; rest; rest &= rest - 1) {
        const u32 index = half + __ffs(rest) - 1;
        if (matches >> index & 1)
          put_match(min(run_from(index), MAX_MATCH), 1, found);
        else
          found(bytes[index], 0);
      }
    }
  }

private:
  INLINE u32 run_from(u32 index) const {
    const u32 own = trailing_ones(repeats >> index);
    return own + (index + own == 64 ? repeats_after : 0);
  }
};

// Returns the extra bits that follow a symbol's code.
INLINE u32 bits_after(u32 symbol) {
  return symbol < FIRST_DISTANCE ? length_extra_bits(symbol) : max((symbol - FIRST_DISTANCE) / 2, 1u) - 1;
}

// The whole block makes this call with its stream's tile of this number. Each thread gives the sum of the
// bytes that it has put there, and that of each times its place.
template <class Cut = Tokens>
INLINE void count_tile(const DeflateArgs &args, u32 number, const Tile &tile, u32 byte_sum,
                       u32 weighted_sum) {
  __shared__ u32 counts[DEFLATE_SYMBOLS];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    counts[symbol] = 0;
  // Threads share the words at their ends, so the result must start as zeros.
  uint4 *room = array_at<uint4>(args.result + static_cast<u64>(number) * DEFLATE_TILE_ROOM);
  for (u32 index = threadIdx.x; index < DEFLATE_TILE_ROOM / sizeof(uint4); index += BLOCK_THREADS)
    room[index] = {};
  __syncthreads();

  Cut(args, number, tile).for_each([&](u32 symbol, u32) { atomicAdd(&counts[symbol], 1); });
  constexpr int BYTE_SUM_BITS = 24;
  const u64 sums = block_sum(static_cast<u64>(weighted_sum) << BYTE_SUM_BITS | byte_sum),
            bytes = sums % (1 << BYTE_SUM_BITS);
  DeflateTile &result = array_at<DeflateTile>(args.tiles)[number];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    result.counts[symbol] = counts[symbol];
  if (threadIdx.x == 0) {
    // Adler-32's second sum counts each byte once for every place from its own to the end.
    result.byte_sum = bytes;
    result.weighted_sum =
        ((args.bytes - number * DEFLATE_TILE_BYTES) * bytes - (sums >> BYTE_SUM_BITS)) % ADLER_MODULUS;
  }
}
