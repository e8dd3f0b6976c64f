// Reads the bits of a JPEG scan, and its Huffman symbols.
#pragma once
#include "codec/jpeg/format.cuh"

// Reads bits from the top of each byte. The third word is in flight while the first two are used.
class BitReader {
  const u32 *words;
  u32 first, second, third;

  INLINE u32 word(u32 index) const { return __byte_perm(__ldg(words + index), 0, 0x123); }

public:
  u32 bit;

  INLINE BitReader(u64 coded, u32 bit) : words(array_at<const u32>(coded)), bit(bit) {
    first = word(bit / 32), second = word(bit / 32 + 1), third = word(bit / 32 + 2);
  }

  INLINE u32 peek() const { return __funnelshift_l(second, first, bit); }

  // `count` is 32 at most.
  INLINE void skip(u32 count) {
    const bool crosses = bit % 32 + count >= 32;
    bit += count;
    if (crosses)
      first = second, second = third, third = word(bit / 32 + 2);
  }
};

struct Symbol {
  // The coefficients that it moves on by, its own included. From `BLOCK` up it has no coefficient.
  u32 advance;
  u32 value;

  INLINE Symbol(BitReader &reader, const u16 *table) {
    const u32 ahead = reader.peek(), window = ahead >> 16;
    const u32 index = window >= HUFFMAN_LONG_CODES ? window + HUFFMAN_ENTRIES - (1 << 16)
                                                   : window >> (16 - HUFFMAN_SHORT_BITS);
    const u32 entry = table[index], bits = entry % 32, size = entry >> HUFFMAN_SIZE_SHIFT & 15;
    advance = entry >> HUFFMAN_ADVANCE_SHIFT;
    // Value bits that start with a zero stand for a negative number.
    const u32 all = (1 << size) - 1, raw = ahead >> (32 - bits) & all;
    value = 2 * raw > all ? raw : raw - all;
    reader.skip(bits);
  }
};
