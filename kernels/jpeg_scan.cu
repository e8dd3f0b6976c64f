// Huffman decoding of a JPEG scan, a piece a thread. A thread cannot know where it stands, so in
// `jpeg_walk` it takes a run-up and only counts. The host chains those walks into each piece's
// true start, and from there `jpeg_coefficients` decodes.
#include "common/pixel.cuh"

constexpr u32 BLOCK = 64;

// Calls `found(block, coefficient, value)` for each symbol that starts before `end`. A bad code
// ends its block, since a run-up meets many, and makes the result false.
template <class Found> INLINE bool walk(const ScanArgs &args, ScanPlace &place, u32 end, Found found) {
  const auto word = [&](u32 index) {
    return __byte_perm(__ldg(reinterpret_cast<const u32 *>(args.coded) + index), 0, 0x123);
  };
  // The third word is in flight while the first two are used.
  u32 held = place.bit / 32, first = word(held), second = word(held + 1), third = word(held + 2);
  bool is_sound = true;
  while (place.bit < end) {
    if (place.bit / 32 != held)
      first = second, second = third, third = word(++held + 2);
    const u32 block = place.coefficient / BLOCK, within = place.coefficient % BLOCK;
    const u32 component = max(block + 1, args.luma_blocks) - args.luma_blocks;
    const u32 ahead = __funnelshift_l(second, first, place.bit), window = ahead >> 16;
    const u32 index = window >= SCAN_LONG_CODES ? SCAN_TABLE / 2 + window - SCAN_LONG_CODES
                                                : window >> (16 - SCAN_SHORT_BITS);
    const uchar4 symbol = __ldg(reinterpret_cast<const uchar4 *>(args.tables) +
                                (2 * component + (within > 0)) * SCAN_TABLE + index);
    const u32 bits = symbol.x, size = symbol.y, next = symbol.z == 0 ? BLOCK : within + symbol.z;

    // Value bits that start with a zero stand for a negative number.
    const int all = (1 << size) - 1, raw = ahead >> (32 - bits) & all;
    int value = 2 * raw > all ? raw : raw - all;
    const int difference = within == 0 ? value : 0;
#pragma unroll
    for (int c = 0; c < 3; c++)
      if (c == component) {
        place.dc[c] += difference;
        value = within == 0 ? place.dc[c] : value;
      }
    if (value != 0 && next <= BLOCK)
      found(place.block, next - 1, value);

    place.bit += bits;
    is_sound &= next <= BLOCK;
    place.block += next >= BLOCK;
    place.coefficient = next >= BLOCK && block + 1 == args.mcu_blocks ? 0 : block * BLOCK + min(next, BLOCK);
  }
  return is_sound;
}

// This thread's piece, or one past the last for a thread that stands by.
INLINE u32 own_piece(const ScanArgs &args) {
  return threadIdx.x % SCAN_SPREAD ? args.count : (blockIdx.x * BLOCK_THREADS + threadIdx.x) / SCAN_SPREAD;
}

KERNEL(4) jpeg_walk(const __grid_constant__ ScanArgs args) {
  const u32 index = own_piece(args);
  if (index >= args.count)
    return;
  const ScanPiece piece = reinterpret_cast<const ScanPiece *>(args.pieces)[index];
  const auto ignore = [](u32, u32, int) {};
  ScanPlace start{piece.run_up};
  walk(args, start, piece.start, ignore);
  ScanPlace end{start.bit, start.coefficient};
  const bool is_sound = walk(args, end, piece.end, ignore);
  reinterpret_cast<ScanWalk *>(args.results)[index] = {start.bit, start.coefficient, end, is_sound};
}

// Into zeroed blocks, in the order of the scan and of the zigzag.
KERNEL(4) jpeg_coefficients(const __grid_constant__ ScanArgs args) {
  const u32 index = own_piece(args);
  if (index >= args.count)
    return;
  ScanRun run = reinterpret_cast<const ScanRun *>(args.pieces)[index];
  walk(args, run.start, run.end, [&](u32 block, u32 coefficient, int value) {
    reinterpret_cast<short *>(args.results)[static_cast<u64>(block) * BLOCK + coefficient] = value;
  });
}
