// Walks the Huffman codes of a JPEG scan, a piece a thread, and counts the blocks. A thread cannot
// know where it stands, so it takes a run-up; the host checks that each walk began where the last ended.
#include "common/pixel.cuh"

constexpr u32 BLOCK = 64;

struct Walker {
  const ScanArgs &args;
  u32 bit, coefficient = 0, blocks = 0;
  bool is_sound = true;

  // A bad code is noted and ends the block, since a run-up meets many.
  INLINE void walk_to(u32 end) {
    while (bit < end) {
      const u32 block = coefficient / BLOCK, within = coefficient % BLOCK;
      const u32 table = 2 * (max(block + 1, args.luma_blocks) - args.luma_blocks) + (within > 0);
      const u32 *words = reinterpret_cast<const u32 *>(args.coded) + bit / 32;
      const u32 window = __funnelshift_l(__byte_perm(__ldg(words + 1), 0, 0x123),
                                         __byte_perm(__ldg(words), 0, 0x123), bit) >>
                         16;
      const u32 index = window >= SCAN_LONG_CODES ? SCAN_TABLE / 2 + window - SCAN_LONG_CODES
                                                  : window >> (16 - SCAN_SHORT_BITS);
      const uchar2 skip = __ldg(reinterpret_cast<const uchar2 *>(args.tables) + table * SCAN_TABLE + index);
      const u32 next = skip.y == 0 ? BLOCK : within + skip.y;
      bit += skip.x;
      is_sound &= next <= BLOCK;
      blocks += next >= BLOCK;
      coefficient = next >= BLOCK && block + 1 == args.mcu_blocks ? 0 : block * BLOCK + min(next, BLOCK);
    }
  }
};

KERNEL(4) jpeg_scan(const __grid_constant__ ScanArgs args) {
  const u32 index = (blockIdx.x * BLOCK_THREADS + threadIdx.x) / SCAN_SPREAD;
  if (threadIdx.x % SCAN_SPREAD != 0 || index >= args.count)
    return;
  const ScanPiece piece = reinterpret_cast<const ScanPiece *>(args.pieces)[index];
  Walker run_up{args, piece.run_up};
  run_up.walk_to(piece.start);
  Walker own{args, run_up.bit, run_up.coefficient};
  own.walk_to(piece.end);
  reinterpret_cast<ScanWalk *>(args.walks)[index] = {run_up.bit,      run_up.coefficient, own.bit,
                                                     own.coefficient, own.blocks,         own.is_sound};
}
