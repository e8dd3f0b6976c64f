// Deflates streams of one length. Unless `deflate_match` has searched them, runs are the only matches. What a
// predictor leaves of an 8-bit photo has few others, and flat artwork leaves runs of zeros.
//
// `deflate_count` counts each tile's symbols, `deflate_codes` makes each strip's code and header, which fixes
// where every tile starts, and `deflate_pack` writes the bits. `deflate_gather` closes the gaps between
// streams.
// @samples u8
#include "codec/zlib/deflate_codes.cuh"
#include "codec/zlib/matches.cuh"

// The zlib header comes first, with the smallest level's flags.
constexpr u32 ZLIB_HEADER = 0x0178, ZLIB_HEADER_BITS = 16;

INLINE u32 strips_of(const DeflateArgs &args) {
  return (args.tile_count + DEFLATE_STRIP_TILES - 1) / DEFLATE_STRIP_TILES;
}

// Returns the arguments of one stream alone.
INLINE DeflateArgs stream_of(DeflateArgs args, u64 stream) {
  args.data += stream * args.tile_count * DEFLATE_TILE_BYTES;
  args.matches += args.matches ? 2 * stream * args.tile_count * DEFLATE_TILE_BYTES : 0;
  args.tiles += stream * args.tile_count * sizeof(DeflateTile);
  args.strips += stream * strips_of(args) * sizeof(DeflateStrip);
  args.result += stream * args.tile_count * DEFLATE_TILE_ROOM;
  return args;
}

KERNEL(deflate_match, DeflateArgs, 2) {
  find_matches(stream_of(args, blockIdx.x / args.tile_count), blockIdx.x % args.tile_count);
}

KERNEL(deflate_count, DeflateArgs, 6) {
  __shared__ Tile tile;
  const DeflateArgs own = stream_of(args, blockIdx.x / args.tile_count);
  const u32 index = blockIdx.x % args.tile_count, start = index * DEFLATE_TILE_BYTES;
  u32 byte_sum = 0, weighted_sum = 0;
  for (u32 word = threadIdx.x; word < DEFLATE_TILE_BYTES / 4; word += BLOCK_THREADS) {
    const u32 left = args.bytes - min(start + 4 * word, args.bytes);
    const u32 bytes = left ? array_at<u32>(own.data + start)[word] & low_bits(8 * min(left, 4u)) : 0;
    tile[word / THREAD_WORDS][word % THREAD_WORDS] = bytes;
    const u32 sum = __dp4a(bytes, 0x01010101u, 0u);
    byte_sum += sum, weighted_sum += __dp4a(bytes, 0x03020100u, 4 * word * sum);
  }
  if (args.matches)
    count_tile<Matches>(own, index, tile, byte_sum, weighted_sum);
  else
    count_tile(own, index, tile, byte_sum, weighted_sum);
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
    pending |= static_cast<u64>(value) << count;
    count += bits;
    if (count >= 32) {
      if (is_first)
        atomicOr(word, static_cast<u32>(pending));
      else
        *word = pending;
      word++;
      pending >>= 32;
      count -= 32;
      is_first = false;
    }
  }

  INLINE void finish() {
    if (pending)
      atomicOr(word, static_cast<u32>(pending));
  }
};

// Returns the bits of a dynamic block's header, which it writes.
INLINE u32 write_header(const u32 *codes, bool is_final, u32 *header) {
  __shared__ u32 counts[LENGTH_SYMBOLS], length_codes[LENGTH_SYMBOLS], literals, distances, total;
  // Each has a symbol, and in its top byte the value of its extra bits.
  __shared__ u16 runs[DEFLATE_SYMBOLS];
  if (threadIdx.x == 0) {
    u32 used = FIRST_DISTANCE, far = DISTANCE_SYMBOLS, made = 0;
    while (codes[FIRST_DISTANCE + far - 1] == 0)
      far--;
    while (codes[used - 1] == 0)
      used--;
    for (u32 &count : counts)
      count = 0;
    const auto length_at = [&](u32 index) {
      return index < used + far ? codes[index < used ? index : index - used + FIRST_DISTANCE] >> 16 : ~0u;
    };
    for (u32 index = 0; index < used + far;) {
      const u32 length = length_at(index);
      const u32 most = length == 0 ? 138 : index > 0 && length_at(index - 1) == length ? 6 : 1;
      u32 run = 1;
      while (run < most && length_at(index + run) == length)
        run++;
      const u32 symbol = run < 3 ? length : length ? REPEAT_LAST : run < 11 ? FEW_ZEROS : MANY_ZEROS;
      run = run < 3 ? 1 : run;
      runs[made++] = symbol | (run - least_repeats(symbol)) << 8;
      counts[symbol]++;
      index += run;
    }
    literals = used;
    distances = far;
    total = made;
  }
  build_codes<LENGTH_SYMBOLS, 7>(counts, length_codes);

  u32 sent = LENGTH_SYMBOLS;
  while (length_codes[length_symbol_at(sent - 1)] == 0)
    sent--;
  if (threadIdx.x == 0) {
    BitWriter writer(header, 0);
    writer.put(is_final | 2 << 1 | (literals - 257) << 3 | (distances - 1) << 8 | (sent - 4) << 13, 17);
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

INLINE void make_codes(const DeflateArgs &args, u32 number) {
  __shared__ u32 counts[DEFLATE_SYMBOLS], codes[DEFLATE_SYMBOLS], header[DEFLATE_HEADER_WORDS];
  DeflateTile *tiles = array_at<DeflateTile>(args.tiles) + number * DEFLATE_STRIP_TILES;
  const u32 tile_count = min(args.tile_count - number * DEFLATE_STRIP_TILES, DEFLATE_STRIP_TILES);
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS) {
    // Each code needs two symbols.
    u32 count = symbol == END_OF_BLOCK || symbol == FIRST_DISTANCE || symbol == FIRST_DISTANCE + 1;
#pragma unroll
    for (u32 tile = 0; tile < DEFLATE_STRIP_TILES; tile++)
      count += tile < tile_count ? tiles[tile].counts[symbol] : 0;
    counts[symbol] = count;
  }
  if (threadIdx.x < DEFLATE_HEADER_WORDS)
    header[threadIdx.x] = 0;
  build_codes<FIRST_DISTANCE, MAX_CODE_BITS>(counts, codes);
  build_codes<DISTANCE_SYMBOLS, MAX_CODE_BITS>(counts + FIRST_DISTANCE, codes + FIRST_DISTANCE);
  const u32 header_bits = write_header(codes, number + 1 == strips_of(args), header);

  constexpr u32 TILE_THREADS = BLOCK_THREADS / DEFLATE_STRIP_TILES;
  const u32 tile = threadIdx.x / TILE_THREADS;
  u32 bits = 0, all;
  for (u32 symbol = threadIdx.x % TILE_THREADS; tile < tile_count && symbol < DEFLATE_SYMBOLS;
       symbol += TILE_THREADS)
    bits += tiles[tile].counts[symbol] * ((codes[symbol] >> 16) + bits_after(symbol));
  const u32 before = block_prefix_sum(bits, all);
  if (tile < tile_count && threadIdx.x % TILE_THREADS == 0)
    tiles[tile].first_bit = header_bits + before;

  DeflateStrip &strip = array_at<DeflateStrip>(args.strips)[number];
  for (u32 symbol = threadIdx.x; symbol < DEFLATE_SYMBOLS; symbol += BLOCK_THREADS)
    strip.codes[symbol] = codes[symbol];
  if (threadIdx.x < DEFLATE_HEADER_WORDS)
    strip.header[threadIdx.x] = header[threadIdx.x];
  if (threadIdx.x == 0)
    strip.header_bits = header_bits, strip.bits = header_bits + all + (codes[END_OF_BLOCK] >> 16);
}

KERNEL(deflate_codes, DeflateArgs, 4) {
  make_codes(stream_of(args, blockIdx.x / strips_of(args)), blockIdx.x % strips_of(args));
}

// Writes what comes before and after the blocks, and the result's length.
INLINE void write_wrapping(const DeflateArgs &args, u32 *words, u64 end_bit) {
  u64 byte_sum = 0, weighted_sum = 0;
  for (u32 tile = threadIdx.x; tile < args.tile_count; tile += BLOCK_THREADS) {
    byte_sum += array_at<DeflateTile>(args.tiles)[tile].byte_sum;
    weighted_sum += array_at<DeflateTile>(args.tiles)[tile].weighted_sum;
  }
  const u32 low = (1 + block_sum(byte_sum)) % ADLER_MODULUS,
            high = (args.bytes + block_sum(weighted_sum)) % ADLER_MODULUS;
  if (threadIdx.x > 0)
    return;
  atomicOr(words, ZLIB_HEADER);
  BitWriter writer(words, (end_bit + 7) / 8 * 8);
  writer.put(__byte_perm(low, high, 0x0145), 32);
  writer.finish();
  *array_at<u32>(args.result) = (end_bit + 7) / 8 + 4;
}

template <class Cut> INLINE void pack(const DeflateArgs &args, u32 number) {
  __shared__ Tile tile;
  // Each has the code, and in its top half the bits of the code, and those of the code and what follows it.
  __shared__ u32 codes[DEFLATE_SYMBOLS];
  const DeflateStrip *strips = array_at<DeflateStrip>(args.strips),
                     &strip = strips[number / DEFLATE_STRIP_TILES];
  for (u32 word = threadIdx.x; word < DEFLATE_TILE_BYTES / 4; word += BLOCK_THREADS)
    tile[word / THREAD_WORDS][word % THREAD_WORDS] =
        array_at<u32>(args.data + number * DEFLATE_TILE_BYTES)[word];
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
  const Cut tokens(args, number, tile);
  tokens.for_each([&](u32 symbol, u32) { bits += codes[symbol] >> 24; });
  BitWriter writer(words, strip_bit + array_at<DeflateTile>(args.tiles)[number].first_bit +
                              block_prefix_sum(bits, all));
  const auto put = [&](u32 symbol, u32 extra) {
    const u32 code = codes[symbol];
    writer.put((code & 0xffff) | extra << (code >> 16 & 255), code >> 24);
  };
  tokens.for_each(put);
  const bool is_last = number + 1 == args.tile_count;
  if (threadIdx.x == BLOCK_THREADS - 1 && (is_last || (number + 1) % DEFLATE_STRIP_TILES == 0))
    put(END_OF_BLOCK, 0);
  writer.finish();

  if (number % DEFLATE_STRIP_TILES == 0 && 32 * threadIdx.x < strip.header_bits) {
    BitWriter header(words, strip_bit + 32 * threadIdx.x);
    header.put(strip.header[threadIdx.x], 32);
    header.finish();
  }
  if (is_last)
    write_wrapping(args, words, end_bit);
}

KERNEL(deflate_pack, DeflateArgs, 6) {
  pack<Tokens>(stream_of(args, blockIdx.x / args.tile_count), blockIdx.x % args.tile_count);
}

KERNEL(deflate_pack_matches, DeflateArgs, 6) {
  pack<Matches>(stream_of(args, blockIdx.x / args.tile_count), blockIdx.x % args.tile_count);
}

// A block moves one stream to where the one before it ends, rounded up to a word.
KERNEL(deflate_gather, GatherArgs, 8) {
  const auto result_of = [&](u64 stream) { return array_at<const u32>(args.results + stream * args.room); };
  u32 earlier_words = 0;
  for (u32 earlier = threadIdx.x; earlier < blockIdx.x; earlier += BLOCK_THREADS)
    earlier_words += (*result_of(earlier) + 3) / 4;
  u32 *target = array_at<u32>(args.target) + block_sum(earlier_words);
  const u32 *own = result_of(blockIdx.x);
  for (u32 word = threadIdx.x; 4 * word < *own; word += BLOCK_THREADS)
    target[word] = own[CODED_START / 4 + word];
  if (threadIdx.x == 0)
    array_at<u32>(args.lengths)[blockIdx.x] = *own;
}
