// Filters an image with Paeth's predictor and deflates it, with runs as the only matches. A filtered
// photo has few others that are worth the search, and flat artwork filters to runs of zeros.
//
// `deflate_count` filters each tile and counts its symbols, `deflate_codes` makes each strip's code and
// header, which fixes where every tile starts, and `deflate_pack` writes the bits.
// @samples u8
#include "codec/png/deflate_codes.cuh"

constexpr u32 THREAD_BYTES = DEFLATE_TILE_BYTES / BLOCK_THREADS, THREAD_WORDS = THREAD_BYTES / 4;
static_assert(THREAD_BYTES == 64, "a thread has a 64-bit mask of its bytes");
constexpr u32 PAETH = 4;
// A shorter run costs more as a match than as literals.
constexpr u32 MIN_RUN = 4;
// The zlib header comes first, with the smallest level's flags.
constexpr u32 ZLIB_HEADER = 0x0178, ZLIB_HEADER_BITS = 16;

// The odd pitch puts the threads' own runs in different banks.
using Tile = u32[BLOCK_THREADS][THREAD_WORDS + 1];

INLINE u32 filtered_bytes(const PngEncodeArgs &args) { return (args.row_bytes + 1) * args.source.height; }
INLINE u64 low_bits(u32 count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }
INLINE u32 trailing_ones(u64 bits) { return ~bits ? __ffsll(~bits) - 1 : 64; }

// A thread's bytes of the tile, as literals and matches at distance 1.
class Tokens {
  const u8 *bytes;
  // A bit for each byte: it equals the one before it; it is a literal; a match starts there.
  u64 repeats = 0, literals, matches = 0;
  // The repeats that go on after this thread's bytes.
  u32 repeats_after = 0;

public:
  // The whole block makes this call, once the tile is filled.
  INLINE Tokens(const PngEncodeArgs &args, const Tile &tile)
      : bytes(reinterpret_cast<const u8 *>(tile[threadIdx.x])) {
    __shared__ u64 all_repeats[BLOCK_THREADS];
    __shared__ u32 breaks[BLOCK_WARPS];
    const int thread = threadIdx.x;
    const u32 start = blockIdx.x * DEFLATE_TILE_BYTES + thread * THREAD_BYTES, total = filtered_bytes(args);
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
        u32 symbol = bytes[index], extra = 0;
        if (matches >> index & 1) {
          const u32 step = min(run_from(index), MAX_MATCH) - MIN_MATCH,
                    bits = step < 8 ? 0 : 29 - __clz(step);
          symbol = step == MAX_MATCH - MIN_MATCH ? 285 : 257 + 4 * bits + (step >> bits);
          extra = symbol == 285 ? 0 : step & ((1 << bits) - 1);
        }
        found(symbol, extra);
      }
    }
  }

private:
  INLINE u32 run_from(u32 index) const {
    const u32 own = trailing_ones(repeats >> index);
    return own + (index + own == 64 ? repeats_after : 0);
  }
};

// Returns the bits that follow a symbol's code: its extra bits, and for a match the one bit of its distance.
INLINE u32 bits_after(u32 symbol) { return symbol > END_OF_BLOCK ? length_extra_bits(symbol) + 1 : 0; }

KERNEL(deflate_count, PngEncodeArgs, 6) {
  __shared__ Tile tile;
  __shared__ u32 counts[DEFLATE_SYMBOLS];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    counts[symbol] = 0;
  // Threads share the words at their ends, so the result must start as zeros.
  uint4 *room = array_at<uint4>(args.result + static_cast<u64>(blockIdx.x) * DEFLATE_TILE_ROOM);
  for (u32 index = threadIdx.x; index < DEFLATE_TILE_ROOM / sizeof(uint4); index += BLOCK_THREADS)
    room[index] = {};

  const u32 line_bytes = args.row_bytes + 1, start = blockIdx.x * DEFLATE_TILE_BYTES;
  const u32 rows_a_step = BLOCK_THREADS / line_bytes, columns_a_step = BLOCK_THREADS % line_bytes;
  u32 y = (start + threadIdx.x) / line_bytes, x = (start + threadIdx.x) % line_bytes, byte_sum = 0;
  u32 weighted_sum = 0;
#pragma unroll 4
  for (u32 place = threadIdx.x; place < DEFLATE_TILE_BYTES; place += BLOCK_THREADS) {
    u32 byte = y < args.source.height ? PAETH : 0;
    if (x > 0 && y < args.source.height) {
      // A PNG's 16-bit samples are big-endian.
      const u8 *own = row_of<u8>(args.source, y) + ((x - 1) ^ args.is_16_bit),
               *above = own - args.source.pitch;
      const bool has_left = x > args.pixel_bytes;
      const int left = has_left ? *(own - args.pixel_bytes) : 0, up = y ? *above : 0;
      byte = (*own - paeth(left, up, y && has_left ? *(above - args.pixel_bytes) : 0)) & 255;
    }
    reinterpret_cast<u8 *>(tile[place / THREAD_BYTES])[place % THREAD_BYTES] = byte;
    byte_sum += byte, weighted_sum += place * byte;
    x += columns_a_step, y += rows_a_step;
    if (x >= line_bytes)
      x -= line_bytes, y++;
  }
  __syncthreads();
  for (u32 word = threadIdx.x; word < DEFLATE_TILE_BYTES / 4; word += BLOCK_THREADS)
    array_at<u32>(args.filtered + start)[word] = tile[word / THREAD_WORDS][word % THREAD_WORDS];

  Tokens(args, tile).for_each([&](u32 symbol, u32) { atomicAdd(&counts[symbol], 1); });
  constexpr int BYTE_SUM_BITS = 24;
  const u64 sums = block_sum(static_cast<u64>(weighted_sum) << BYTE_SUM_BITS | byte_sum),
            bytes = sums % (1 << BYTE_SUM_BITS);
  DeflateTile &result = array_at<DeflateTile>(args.tiles)[blockIdx.x];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    result.counts[symbol] = counts[symbol];
  if (threadIdx.x == 0) {
    // Adler-32's second sum counts each byte once for every place from its own to the end.
    result.byte_sum = bytes;
    result.weighted_sum = ((filtered_bytes(args) - start) * bytes - (sums >> BYTE_SUM_BITS)) % ADLER_MODULUS;
  }
}

// Writes bits into zeroed words that other threads write too.
class BitWriter {
  u32 *word;
  u64 pending = 0;
  u32 count;
  bool is_first = true;

public:
  INLINE BitWriter(u32 *words, u64 bit) : word(words + bit / 32), count(bit % 32) {}

  // `bits` is 32 at most.
  INLINE void put(u32 value, u32 bits) {
    pending |= static_cast<u64>(value) << count, count += bits;
    if (count >= 32) {
      if (is_first)
        atomicOr(word, static_cast<u32>(pending));
      else
        *word = pending;
      word++, pending >>= 32, count -= 32, is_first = false;
    }
  }

  INLINE void finish() {
    if (pending)
      atomicOr(word, static_cast<u32>(pending));
  }
};

// Returns the bits of a dynamic block's header, which it writes. Both of its distance codes have one bit.
INLINE u32 write_header(const u32 *codes, bool is_final, u32 *header) {
  __shared__ u32 counts[LENGTH_SYMBOLS], length_codes[LENGTH_SYMBOLS], literals, total;
  // Each has a symbol, and in its top byte the value of its extra bits.
  __shared__ u16 runs[DEFLATE_SYMBOLS + 2];
  if (threadIdx.x == 0) {
    u32 used = DEFLATE_SYMBOLS, made = 0;
    while (codes[used - 1] == 0)
      used--;
    for (u32 &count : counts)
      count = 0;
    const auto length_at = [&](u32 index) {
      return index < used ? codes[index] >> 16 : index < used + 2 ? 1 : ~0u;
    };
    for (u32 index = 0; index < used + 2;) {
      const u32 length = length_at(index), most = length == 0                                   ? 138
                                                  : index > 0 && length_at(index - 1) == length ? 6
                                                                                                : 1;
      u32 run = 1;
      while (run < most && length_at(index + run) == length)
        run++;
      const u32 symbol = run < 3 ? length : length ? REPEAT_LAST : run < 11 ? FEW_ZEROS : MANY_ZEROS;
      run = run < 3 ? 1 : run;
      runs[made++] = symbol | (run - least_repeats(symbol)) << 8, counts[symbol]++, index += run;
    }
    literals = used, total = made;
  }
  build_codes<LENGTH_SYMBOLS, 7>(counts, length_codes);

  u32 sent = LENGTH_SYMBOLS;
  while (length_codes[length_symbol_at(sent - 1)] == 0)
    sent--;
  if (threadIdx.x == 0) {
    BitWriter writer(header, 0);
    writer.put(is_final | 2 << 1 | (literals - 257) << 3 | 1 << 8 | (sent - 4) << 13, 17);
    for (u32 place = 0; place < sent; place++)
      writer.put(length_codes[length_symbol_at(place)] >> 16, 3);
    writer.finish();
  }
  u32 bit = 17 + 3 * sent;
  for (u32 first = 0; first < total; first += BLOCK_THREADS) {
    const bool is_own = first + threadIdx.x < total;
    const u32 run = is_own ? runs[first + threadIdx.x] : 0, code = length_codes[run & 255];
    const u32 bits = is_own ? (code >> 16) + repeat_bits(run & 255) : 0;
    u32 all;
    BitWriter writer(header, bit + block_prefix_sum(bits, all));
    writer.put(is_own ? (code & 0xffff) | run >> 8 << (code >> 16) : 0, bits);
    writer.finish();
    bit += all;
  }
  __syncthreads();
  return bit;
}

KERNEL(deflate_codes, PngEncodeArgs, 4) {
  __shared__ u32 counts[DEFLATE_SYMBOLS], codes[DEFLATE_SYMBOLS], header[DEFLATE_HEADER_WORDS];
  DeflateTile *tiles = array_at<DeflateTile>(args.tiles) + blockIdx.x * DEFLATE_STRIP_TILES;
  const u32 tile_count = min(args.tile_count - blockIdx.x * DEFLATE_STRIP_TILES, DEFLATE_STRIP_TILES);
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS) {
    u32 count = symbol == END_OF_BLOCK;
#pragma unroll
    for (u32 tile = 0; tile < DEFLATE_STRIP_TILES; tile++)
      count += tile < tile_count ? tiles[tile].counts[symbol] : 0;
    counts[symbol] = count;
  }
  if (threadIdx.x < DEFLATE_HEADER_WORDS)
    header[threadIdx.x] = 0;
  build_codes<DEFLATE_SYMBOLS, MAX_CODE_BITS>(counts, codes);
  const u32 header_bits = write_header(codes, blockIdx.x + 1 == blocks_of(args), header);

  constexpr u32 TILE_THREADS = BLOCK_THREADS / DEFLATE_STRIP_TILES;
  const u32 tile = threadIdx.x / TILE_THREADS;
  u32 bits = 0, all;
  for (u32 symbol = threadIdx.x % TILE_THREADS; tile < tile_count && symbol < DEFLATE_SYMBOLS;
       symbol += TILE_THREADS)
    bits += tiles[tile].counts[symbol] * ((codes[symbol] >> 16) + bits_after(symbol));
  const u32 before = block_prefix_sum(bits, all);
  if (tile < tile_count && threadIdx.x % TILE_THREADS == 0)
    tiles[tile].first_bit = header_bits + before;

  DeflateStrip &strip = array_at<DeflateStrip>(args.strips)[blockIdx.x];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    strip.codes[symbol] = codes[symbol];
  if (threadIdx.x < DEFLATE_HEADER_WORDS)
    strip.header[threadIdx.x] = header[threadIdx.x];
  if (threadIdx.x == 0)
    strip.header_bits = header_bits, strip.bits = header_bits + all + (codes[END_OF_BLOCK] >> 16);
}

// Writes what comes before and after the blocks, and the result's length.
INLINE void write_wrapping(const PngEncodeArgs &args, u32 *words, u64 end_bit) {
  u64 byte_sum = 0, weighted_sum = 0;
  for (u32 tile = threadIdx.x; tile < args.tile_count; tile += BLOCK_THREADS)
    byte_sum += array_at<DeflateTile>(args.tiles)[tile].byte_sum,
        weighted_sum += array_at<DeflateTile>(args.tiles)[tile].weighted_sum;
  const u32 low = (1 + block_sum(byte_sum)) % ADLER_MODULUS,
            high = (filtered_bytes(args) + block_sum(weighted_sum)) % ADLER_MODULUS;
  if (threadIdx.x > 0)
    return;
  atomicOr(words, ZLIB_HEADER);
  BitWriter writer(words, (end_bit + 7) / 8 * 8);
  writer.put(__byte_perm(low, high, 0x0145), 32);
  writer.finish();
  *array_at<u32>(args.result) = (end_bit + 7) / 8 + 4;
}

KERNEL(deflate_pack, PngEncodeArgs, 6) {
  __shared__ Tile tile;
  // Each has the code, and in its top half the bits of the code, and those of the code and what follows it.
  __shared__ u32 codes[DEFLATE_SYMBOLS];
  const DeflateStrip *strips = array_at<DeflateStrip>(args.strips),
                     &strip = strips[blockIdx.x / DEFLATE_STRIP_TILES];
  for (u32 word = threadIdx.x; word < DEFLATE_TILE_BYTES / 4; word += BLOCK_THREADS)
    tile[word / THREAD_WORDS][word % THREAD_WORDS] =
        array_at<u32>(args.filtered + blockIdx.x * DEFLATE_TILE_BYTES)[word];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    codes[symbol] = strip.codes[symbol] | ((strip.codes[symbol] >> 16) + bits_after(symbol)) << 24;
  u64 earlier_bits = 0;
  for (const DeflateStrip *earlier = strips + threadIdx.x; earlier < &strip; earlier += BLOCK_THREADS)
    earlier_bits += earlier->bits;
  const u64 strip_bit = ZLIB_HEADER_BITS + block_sum(earlier_bits), end_bit = strip_bit + strip.bits;
  // The length stays 0 unless the last strip fits, and then so do all the others.
  if (CODED_START + end_bit / 8 + 16 > static_cast<u64>(args.tile_count) * DEFLATE_TILE_ROOM)
    return;

  u32 *words = array_at<u32>(args.result + CODED_START), bits = 0, all;
  const Tokens tokens(args, tile);
  tokens.for_each([&](u32 symbol, u32) { bits += codes[symbol] >> 24; });
  BitWriter writer(words, strip_bit + array_at<DeflateTile>(args.tiles)[blockIdx.x].first_bit +
                              block_prefix_sum(bits, all));
  const auto put = [&](u32 symbol, u32 extra) {
    const u32 code = codes[symbol];
    writer.put((code & 0xffff) | extra << (code >> 16 & 255), code >> 24);
  };
  tokens.for_each(put);
  const bool is_last = blockIdx.x + 1 == blocks_of(args);
  if (threadIdx.x == BLOCK_THREADS - 1 && (is_last || (blockIdx.x + 1) % DEFLATE_STRIP_TILES == 0))
    put(END_OF_BLOCK, 0);
  writer.finish();

  if (blockIdx.x % DEFLATE_STRIP_TILES == 0 && 32 * threadIdx.x < strip.header_bits) {
    BitWriter header(words, strip_bit + 32 * threadIdx.x);
    header.put(strip.header[threadIdx.x], 32);
    header.finish();
  }
  if (is_last)
    write_wrapping(args, words, end_bit);
}
