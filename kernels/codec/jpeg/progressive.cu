// Decodes a progressive JPEG's coefficients, a block to each thread, from the starts that the CPU has found.
// It is the twin of `src/codec/jpeg/progressive.rs`, which has checked every symbol that is read here.
// @samples u8
#include "codec/jpeg/symbols.cuh"
#include "common/access.cuh"

constexpr u32 ENDED = 1u << BLOCK_ENDED_BIT;

// A block's coefficients in zigzag order, and a bit for each that a scan has made other than zero.
struct Block {
  short *coefficients;
  u64 used;
};

INLINE void read_band(const BandScan &scan, BitReader &reader, const u16 *table, Block &block) {
  for (u32 place = scan.first - 1; place < scan.last;) {
    const Symbol symbol(reader, table);
    place += symbol.advance;
    if (place > scan.last)
      return;
    block.coefficients[place] = symbol.value << scan.lowest_bit;
    block.used |= static_cast<u64>(symbol.value != 0) << place;
  }
}

// A symbol places a new coefficient after so many zeros. Each older one on the way gets one more bit.
INLINE void refine_band(const BandScan &scan, BitReader &reader, const u16 *table, bool is_ended,
                        Block &block) {
  // No block has as many zeros as the symbol that ends it passes.
  u32 zeros = is_ended ? BLOCK : 0;
  u32 value = 0;
  for (u32 place = scan.first; place <= scan.last; place++) {
    if (zeros == 0) {
      const Symbol symbol(reader, table);
      zeros = symbol.advance;
      value = symbol.value;
    }
    short &coefficient = block.coefficients[place];
    if (block.used >> place & 1) {
      // A set bit moves its coefficient away from zero.
      if (reader.peek() >> 31)
        coefficient += (coefficient < 0 ? -1 : 1) * (1 << scan.lowest_bit);
      reader.skip(1);
    } else if (--zeros == 0) {
      coefficient = value << scan.lowest_bit;
      block.used |= static_cast<u64>(value != 0) << place;
    }
  }
}

KERNEL(jpeg_progressive, ProgressiveArgs, 3) {
  // The odd number of words puts the threads' blocks in different banks.
  __shared__ short all[BLOCK_THREADS][BLOCK + 2];
  const u32 count = args.layout.count * args.layout.blocks;
  const u32 own = blockIdx.x * BLOCK_THREADS + threadIdx.x;
  if (own >= count)
    return;
  Block block = {all[threadIdx.x], 0};
  for (u32 place = 0; place < BLOCK; place++)
    block.coefficients[place] = 0;
  block.coefficients[0] = array_at<const short>(args.dcs)[own];

  const u32 component = component_of(args.layout, own % args.layout.blocks);
  for (u32 round = 0; round < args.rounds; round++) {
    const u32 start = array_at<const u32>(args.starts)[static_cast<u64>(round) * count + own];
    if (start == NO_BLOCK_START)
      continue;
    const BandScan scan = array_at<const BandScan>(args.scans)[3 * round + component];
    const u64 table = args.starts + scan.table;
    BitReader reader(table + HUFFMAN_ENTRIES * sizeof(u16), (start & ~ENDED) - 1);
    if (scan.is_refinement)
      refine_band(scan, reader, array_at<const u16>(table), start & ENDED, block);
    else
      read_band(scan, reader, array_at<const u16>(table), block);
  }

  u32 words[BLOCK / 2];
#pragma unroll
  for (int index = 0; index < BLOCK; index += 2)
    words[index / 2] = __byte_perm(block.coefficients[zigzag_place(index)],
                                   block.coefficients[zigzag_place(index + 1)], 0x5410);
  store_run(array_at<short>(args.coefficients) + static_cast<u64>(own) * BLOCK, 0, sizeof(words), words);
}
