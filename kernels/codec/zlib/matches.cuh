// Finds repeats among samples of two bytes or more. One Huffman code serves their low and their high bytes
// alike, which wastes a third of the bits unless repeats are coded as matches.
#pragma once
#include "codec/zlib/tokens.cuh"

constexpr u32 TILE_PAIRS = DEFLATE_TILE_BYTES / 2, THREAD_PAIRS = THREAD_BYTES / 2, HASH_BITS = 12;

// Notes for each pair of bytes of a tile the longest match that it finds in that tile and the one before.
// A match ends with its thread's bytes, so that each thread can choose among them by itself.
INLINE void find_matches(const DeflateArgs &args, u32 number) {
  // One table is by 4 bytes and one by 8. Each has the latest place, plus one, so no race decides a result.
  __shared__ u32 latest[2][1 << HASH_BITS];
  const u16 *pairs = array_at<u16>(args.data);
  const u32 first = number * TILE_PAIRS, total = args.bytes / 2;
  const auto word_at = [&](u32 place) -> u32 {
    return place + 1 < total ? pairs[place] | pairs[place + 1] << 16 : 0;
  };
  const auto slots_of = [&](u32 place) {
    const u32 mixed = word_at(place) * 0x9e3779b1, longer = (mixed ^ mixed >> 15) + word_at(place + 2);
    return make_uint2(mixed >> (32 - HASH_BITS), longer * 0x85ebca77 >> (32 - HASH_BITS));
  };
  const auto insert = [&](uint2 slots, u32 place) {
    atomicMax(&latest[0][slots.x], place + 1);
    atomicMax(&latest[1][slots.y], place + 1);
  };
  for (u32 slot = threadIdx.x; slot < 1 << HASH_BITS; slot += BLOCK_THREADS)
    latest[0][slot] = latest[1][slot] = 0;
  __syncthreads();
  for (u32 place = first - min(first, TILE_PAIRS) + threadIdx.x; place < first; place += BLOCK_THREADS)
    insert(slots_of(place), place);

  for (u32 place = first + threadIdx.x; place < first + TILE_PAIRS; place += BLOCK_THREADS) {
    const uint2 slots = slots_of(place);
    __syncthreads();
    const u32 candidates[] = {latest[0][slots.x], latest[1][slots.y], place};
    __syncthreads();
    insert(slots, place);
    const u32 most = min(THREAD_PAIRS - place % THREAD_PAIRS, total - min(place, total));
    u32 best = 0, distance = 0;
    for (const u32 after : candidates) {
      u32 length = 0;
      while (after > 0 && length < most && pairs[after - 1 + length] == pairs[place + length])
        length++;
      // The pair just before has the cheapest distance, so it wins a near tie.
      if (length >= 2 && (after == place ? length + 1 >= best : length > best))
        best = length, distance = place + 1 - after;
    }
    array_at<u32>(args.matches)[place] = 2 * best << 16 | 2 * distance;
  }
}

// A thread's bytes of the tile, as literals and the matches that were found.
class Matches {
  const u8 *bytes;
  const u32 *found;
  u32 count;

public:
  INLINE Matches(const DeflateArgs &args, u32 number, const Tile &tile)
      : bytes(reinterpret_cast<const u8 *>(tile[threadIdx.x])) {
    const u32 start = number * DEFLATE_TILE_BYTES + threadIdx.x * THREAD_BYTES;
    found = array_at<u32>(args.matches) + start / 2;
    count = min(args.bytes - min(start, args.bytes), THREAD_BYTES);
  }

  // Calls `put(symbol, the value of its extra bits)` for each symbol, in order.
  template <class Put> INLINE void for_each(Put put) const {
    for (u32 index = 0; index < count;) {
      const u32 match = found[index / 2], length = match >> 16;
      if (length > 0) {
        put_match(length, match & 0xffff, put);
      } else {
        put(bytes[index], 0);
        put(bytes[index + 1], 0);
      }
      index += max(length, 2u);
    }
  }
};
