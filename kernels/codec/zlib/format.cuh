// What RFC 1950 and RFC 1951 fix for both the reader and the writer.
#pragma once
#include "codec/common/abi.h"
#include "codec/zlib/abi.h"
#include "common/block_scan.cuh"

constexpr u32 END_OF_BLOCK = 256, MAX_CODE_BITS = 15, MIN_MATCH = 3, MAX_MATCH = 258;
constexpr u32 ADLER_MODULUS = 65521;
// The symbols in which a dynamic block's header sends its code lengths.
constexpr u32 LENGTH_SYMBOLS = 19, REPEAT_LAST = 16, FEW_ZEROS = 17, MANY_ZEROS = 18;
// A link with this bit set holds its byte. Any other holds the place of an earlier byte.
constexpr u32 LITERAL = 1u << 31;

// Returns the symbol whose own code length stands at this place in a header.
INLINE u32 length_symbol_at(u32 place) {
  // The order is 16, 17, 18, 0, and then outwards from 8.
  return place < 3    ? REPEAT_LAST + place
         : place == 3 ? 0
         : place % 2  ? 8 - (place - 3) / 2
                      : 8 + (place - 4) / 2;
}

INLINE u32 repeat_bits(u32 symbol) {
  return symbol < REPEAT_LAST ? 0 : symbol == MANY_ZEROS ? 7 : symbol - 14;
}
INLINE u32 least_repeats(u32 symbol) { return symbol < REPEAT_LAST ? 1 : symbol == MANY_ZEROS ? 11 : 3; }

// Returns the extra bits of a literal or length symbol.
INLINE u32 length_extra_bits(u32 symbol) { return symbol < 265 || symbol == 285 ? 0 : (symbol - 261) / 4; }
