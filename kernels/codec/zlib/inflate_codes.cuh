// Reads a deflate block's header, and builds the tables that decode its symbols.
#pragma once
#include "codec/zlib/format.cuh"

// Reads bits from the low end of each word. The third word is in flight while the first two are used.
class BitReader {
  const u32 *words;
  u32 low, high, next;

public:
  u32 bit;

  INLINE BitReader(const InflateArgs &args, u32 bit) : words(array_at<const u32>(args.stream)), bit(bit) {
    low = __ldg(words + bit / 32), high = __ldg(words + bit / 32 + 1), next = __ldg(words + bit / 32 + 2);
  }

  INLINE u32 peek() const { return __funnelshift_r(low, high, bit); }

  // `count` is 32 at most.
  INLINE void skip(u32 count) {
    const bool crosses = bit % 32 + count >= 32;
    bit += count;
    if (crosses)
      low = high, high = next, next = __ldg(words + bit / 32 + 2);
  }

  INLINE u32 take(u32 count) {
    const u32 value = peek() & ((1u << count) - 1);
    skip(count);
    return value;
  }
};

constexpr u32 MAX_LITERAL_CODES = 288, MAX_DISTANCE_CODES = 32;

// The code in which a header sends its code lengths. It is held in registers, so that any thread can try a
// header.
class LengthCode {
  // A byte for each length from 1 to 7: where its codes end among the 7-bit windows, and what turns
  // one of them into an index of `sorted`.
  u64 limits = 0, offsets = 0;
  // The symbols in the order of their codes, in five bits each and twelve to a word.
  u64 sorted[2] = {};

public:
  bool is_complete;

  INLINE LengthCode(BitReader &reader, u32 count) {
    u64 lengths = 0, counts = 0, places = 0;
    for (u32 place = 0; place < count; place++) {
      const u64 length = reader.take(3);
      lengths |= length << 3 * length_symbol_at(place), counts += 1ull << 8 * length;
    }
    u32 limit = 0, place = 0;
#pragma unroll
    for (u32 length = 1; length < 8; length++) {
      const u32 own = counts >> 8 * length & 255;
      places |= static_cast<u64>(place) << 8 * length;
      offsets |= static_cast<u64>((place - (limit >> (7 - length))) & 255) << 8 * length;
      place += own, limit += own << (7 - length);
      limits |= static_cast<u64>(min(limit, 128u)) << 8 * length;
    }
    is_complete = limit == 128;
    for (u32 symbol = 0; symbol < LENGTH_SYMBOLS; symbol++) {
      const u32 length = lengths >> 3 * symbol & 7, index = places >> 8 * length & 255;
      const u64 bits = length ? static_cast<u64>(symbol) << 5 * (index % 12) : 0;
      sorted[0] |= index < 12 ? bits : 0, sorted[1] |= index < 12 ? 0 : bits;
      places += 1ull << 8 * length;
    }
  }

  // The code must be complete.
  INLINE u32 read(BitReader &reader) const {
    constexpr u64 ONES = 0x0101010101010101, TOPS = ONES << 7;
    const u32 window = __brev(reader.peek()) >> 25;
    // This counts the limits that the window has reached, the unused 0 of the lowest byte among them.
    const u32 length = __popcll(((window * ONES | TOPS) - limits) & TOPS);
    const u32 index = ((window >> (7 - length)) + (offsets >> 8 * length)) & 255;
    reader.skip(length);
    return (index < 12 ? sorted[0] >> 5 * index : sorted[1] >> 5 * (index - 12)) & 31;
  }
};

// Reads the header of the dynamic block at `bit`, and calls `found(index, length)` for each code that it
// uses. The distance codes' indices start at `MAX_LITERAL_CODES`. Returns the bit after it, or 0 unless
// both codes are complete; the distance code may also be empty, or one code of one bit.
template <class Found> INLINE u32 read_dynamic_header(const InflateArgs &args, u32 bit, Found found) {
  constexpr u32 FULL = 1 << MAX_CODE_BITS;
  BitReader reader(args, bit + 3);
  const u32 literals = reader.take(5) + 257, total = literals + reader.take(5) + 1;
  if (literals > DEFLATE_SYMBOLS || total - literals > 30)
    return 0;
  const LengthCode code(reader, reader.take(4) + 4);
  u32 literal_space = 0, distance_space = 0, distances = 0, length = 0;
  bool has_end = false;
  for (u32 index = 0; index < total;) {
    if (!code.is_complete || reader.bit >= args.stream_bits || literal_space > FULL)
      return 0;
    const u32 symbol = code.read(reader),
              end = index + least_repeats(symbol) + reader.take(repeat_bits(symbol));
    if (end > total || (symbol == REPEAT_LAST && index == 0))
      return 0;
    length = symbol < REPEAT_LAST ? symbol : symbol == REPEAT_LAST ? length : 0;
    for (; length > 0 && index < end; index++) {
      const bool is_literal = index < literals;
      found(is_literal ? index : MAX_LITERAL_CODES + index - literals, length);
      literal_space += is_literal ? FULL >> length : 0, distance_space += is_literal ? 0 : FULL >> length;
      distances += !is_literal, has_end |= index == END_OF_BLOCK;
    }
    index = end;
  }
  const bool has_distances =
      distance_space == FULL || (distances < 2 && distance_space == distances * FULL / 2);
  return literal_space == FULL && has_end && has_distances ? reader.bit : 0;
}

// A decoded symbol: the bits of its code, its extra bits, what kind it is, and its least value.
class Symbol {
  u32 packed;

public:
  enum Kind : u32 { BYTE, NUMBER, END, INVALID };

  Symbol() = default;
  INLINE Symbol(u32 bits, Kind kind, u32 least = 0, u32 extra = 0)
      : packed(bits | extra << 4 | kind << 8 | least << 16) {}

  static INLINE Symbol literal_or_length(u32 symbol, u32 bits) {
    if (symbol <= END_OF_BLOCK || symbol >= DEFLATE_SYMBOLS)
      return Symbol(bits, symbol < END_OF_BLOCK ? BYTE : symbol == END_OF_BLOCK ? END : INVALID, symbol);
    const u32 step = symbol - 257, extra = length_extra_bits(symbol);
    return Symbol(bits, NUMBER,
                  symbol == 285 ? MAX_MATCH : MIN_MATCH + (extra ? (4 + step % 4) << extra : step), extra);
  }

  static INLINE Symbol distance(u32 symbol, u32 bits) {
    const u32 extra = symbol < 4 ? 0 : symbol / 2 - 1;
    return symbol >= 30 ? Symbol(bits, INVALID)
                        : Symbol(bits, NUMBER, 1 + (extra ? (2 + symbol % 2) << extra : symbol), extra);
  }

  INLINE u32 bits() const { return packed & 15; }
  INLINE u32 extra_bits() const { return packed >> 4 & 15; }
  INLINE Kind kind() const { return static_cast<Kind>(packed >> 8 & 3); }
  INLINE u32 least() const { return packed >> 16; }
};

// A canonical Huffman code of up to `CODES` symbols. Those of up to `FAST_BITS` are looked up, and the
// rest are searched for by length.
template <u32 CODES, u32 FAST_BITS> struct HuffmanCode {
  Symbol fast[1 << FAST_BITS], sorted[CODES];
  // For each length: where its codes end among the 15-bit windows, and what turns one into an index of
  // `sorted`.
  u32 limits[MAX_CODE_BITS + 1], offsets[MAX_CODE_BITS + 1], counts[MAX_CODE_BITS + 1];

  INLINE Symbol search(u32 ahead, u32 least_bits, u32 most_bits) const {
    const u32 window = __brev(ahead) >> (32 - MAX_CODE_BITS);
#pragma unroll 1
    for (u32 bits = least_bits; bits <= most_bits; bits++)
      if (window < limits[bits])
        return sorted[offsets[bits] + (window >> (MAX_CODE_BITS - bits))];
    return Symbol(most_bits == MAX_CODE_BITS, Symbol::INVALID);
  }

  // Reads a symbol, and sets `value` to the byte, the length or the distance that it stands for.
  INLINE Symbol::Kind read(BitReader &reader, u32 &value) const {
    const u32 ahead = reader.peek();
    Symbol symbol = fast[ahead % (1 << FAST_BITS)];
    if (symbol.bits() == 0)
      symbol = search(ahead, FAST_BITS + 1, MAX_CODE_BITS);
    value = symbol.least() + (ahead >> symbol.bits() & ((1u << symbol.extra_bits()) - 1));
    reader.skip(symbol.bits() + symbol.extra_bits());
    return symbol.kind();
  }

  // The whole block builds it, from lengths that do not oversubscribe it. The caller must then synchronise.
  template <class Meaning> INLINE void build(const u8 *lengths, Meaning meaning) {
    const u32 *words = reinterpret_cast<const u32 *>(lengths);
    const auto count_before = [&](u32 end, u32 length) {
      u32 count = 0;
      for (u32 word = 0; word < end / 4; word++)
        count += __popc(__vcmpeq4(words[word], length * 0x01010101));
      for (u32 symbol = end / 4 * 4; symbol < end; symbol++)
        count += lengths[symbol] == length ? 8 : 0;
      return count / 8;
    };
    if (threadIdx.x <= MAX_CODE_BITS)
      counts[threadIdx.x] = threadIdx.x ? count_before(CODES, threadIdx.x) : 0;
    __syncthreads();
    const auto shorter_than = [&](u32 length, u32 &limit) {
      u32 place = 0;
      for (u32 bits = 1; bits < length; bits++)
        place += counts[bits], limit += counts[bits] << (MAX_CODE_BITS - bits);
      return place;
    };
    if (const u32 bits = threadIdx.x; bits <= MAX_CODE_BITS) {
      u32 start = 0;
      const u32 place = shorter_than(bits, start);
      offsets[bits] = place - (start >> (MAX_CODE_BITS - bits));
      limits[bits] = start + (counts[bits] << (MAX_CODE_BITS - bits));
    }
    for (u32 symbol = threadIdx.x, unused = 0; symbol < CODES; symbol += BLOCK_THREADS)
      if (const u32 length = lengths[symbol])
        sorted[shorter_than(length, unused) + count_before(symbol, length)] = meaning(symbol, length);
    __syncthreads();
    for (u32 ahead = threadIdx.x; ahead < 1 << FAST_BITS; ahead += BLOCK_THREADS)
      fast[ahead] = search(ahead, 1, FAST_BITS);
  }
};
