// Huffman decoding of a JPEG scan, a piece of it to each thread.
//
// A thread cannot know where in its piece a symbol starts, or which block that belongs to, but a reader
// that starts anywhere soon falls into step. In `jpeg_settle` each thread walks its piece again until it
// starts where the piece before it ends, and the last block chains the windows in the same way.
// `jpeg_coefficients` decodes from those starts, and checks that the data is exactly the image's blocks.
// @samples u8
#include "codec/jpeg/symbols.cuh"

constexpr int RUN_UP_PIECES = BLOCK_THREADS - SCAN_WINDOW_PIECES;
// The bits that the chain may walk one after another, which take some tens of milliseconds. A scan that
// does not fall into step by then goes to the CPU.
constexpr int CHAIN_ALLOWANCE = 1 << 22;

struct alignas(16) Tables {
  u16 entries[HUFFMAN_TABLES * HUFFMAN_ENTRIES];

  // The whole block makes this call.
  INLINE void load(const ScanArgs &args) {
    for (u32 index = threadIdx.x; index < sizeof(entries) / sizeof(uint4); index += BLOCK_THREADS)
      reinterpret_cast<uint4 *>(entries)[index] = array_at<const uint4>(args.tables)[index];
    __syncthreads();
  }
};

INLINE bool operator!=(ScanState a, ScanState b) { return a.bit != b.bit || a.coefficient != b.coefficient; }

// Walks the symbols that start before `end`, for at most `most_blocks` in `sums`, and calls
// `found(coefficient, value)` for each. A bad code ends its block, since a wrong start meets many, and
// makes the result false.
template <class Found>
INLINE bool walk(const ScanArgs &args, const Tables &tables, ScanState &state, u32 end, ScanSums &sums,
                 u32 most_blocks, Found found) {
  BitReader reader(args.coded, state.bit);
  u32 block = state.coefficient / BLOCK, within = state.coefficient % BLOCK,
      component = component_of(args.layout, block);
  const auto table_at = [&](u32 is_ac) {
    return (args.table_indices >> (8 * component + 4 * is_ac) & 15) * HUFFMAN_ENTRIES;
  };
  u32 table = table_at(within > 0), ac_table = table_at(1);
  bool is_sound = true;
  while (reader.bit < end && sums.blocks < most_blocks) {
    auto [advance, value] = Symbol(reader, tables.entries + table);
    if (within == 0) {
#pragma unroll
      for (u32 own = 0; own < 3; own++)
        sums.dc[own] += own == component ? value : 0;
      value = component == 0 ? sums.dc[0] : component == 1 ? sums.dc[1] : sums.dc[2];
    }
    within += advance;
    if (value != 0 && within <= BLOCK)
      found(within - 1, value);

    table = ac_table;
    if (within >= BLOCK) {
      is_sound &= within == BLOCK || advance == BLOCK;
      block = block + 1 == args.layout.blocks ? 0 : block + 1;
      within = 0;
      sums.blocks++;
      component = component_of(args.layout, block);
      table = table_at(0);
      ac_table = table_at(1);
    }
  }
  state = {reader.bit, block * BLOCK + within};
  return is_sound;
}

// Where a piece lies in the scan.
struct Extent {
  u32 interval, first_piece, start, end;
  // Whether the piece is the last of its restart interval.
  bool closes;

  INLINE Extent(const ScanArgs &args, u32 piece) {
    const ScanInterval *intervals = array_at<const ScanInterval>(args.intervals);
    interval = 0;
    for (u32 beyond = args.interval_count; beyond - interval > 1;) {
      const u32 middle = (interval + beyond) / 2;
      (intervals[middle].first_piece <= piece ? interval : beyond) = middle;
    }
    const ScanInterval own = intervals[interval], next = intervals[interval + 1];
    first_piece = own.first_piece;
    closes = piece + 1 == next.first_piece;
    start = own.first_bit + (piece - first_piece) * args.piece_bits;
    end = closes ? next.first_bit : start + args.piece_bits;
  }
};

INLINE ScanSums block_prefix_sums(ScanSums own, ScanSums &total) {
  ScanSums before;
  before.blocks = block_prefix_sum(own.blocks, total.blocks);
#pragma unroll
  for (int component = 0; component < 3; component++)
    before.dc[component] = block_prefix_sum(own.dc[component], total.dc[component]);
  return before;
}

INLINE ScanSums add(ScanSums a, ScanSums b, int sign = 1) {
  return {a.blocks + sign * b.blocks,
          {a.dc[0] + sign * b.dc[0], a.dc[1] + sign * b.dc[1], a.dc[2] + sign * b.dc[2]}};
}

// Settles a window's pieces, and returns the rounds that it took. The first threads take a run-up through
// the window before, unless that one's exit `is_known`.
INLINE int settle(const ScanArgs &args, const Tables &tables, u32 window, bool is_known) {
  __shared__ ScanState exits[BLOCK_THREADS];
  ScanWindow *windows = array_at<ScanWindow>(args.windows);
  const u32 thread = threadIdx.x, piece = window * SCAN_WINDOW_PIECES + thread - RUN_UP_PIECES;
  const u32 first_thread = is_known || window == 0 ? RUN_UP_PIECES : 0;
  const bool has_piece = thread >= first_thread && piece < args.piece_count;
  const Extent extent(args, has_piece ? piece : 0);
  ScanState entry =
      is_known && thread == first_thread ? windows[window - 1].exit : ScanState{extent.start, 0};
  ScanSums sums = {};
  int rounds = 0;
  for (bool is_stale = has_piece; __syncthreads_or(is_stale); rounds++) {
    if (is_stale) {
      ScanState state = entry;
      sums = {};
      walk(args, tables, state, extent.end, sums, ~0u, [](u32, u32) {});
      // The next interval starts afresh, whatever the padding was taken for.
      exits[thread] = extent.closes ? ScanState{extent.end, 0} : state;
    }
    __syncthreads();
    is_stale = has_piece && thread > first_thread && exits[thread - 1] != entry;
    entry = is_stale ? exits[thread - 1] : entry;
  }

  ScanSums total;
  const ScanSums before = block_prefix_sums(thread >= RUN_UP_PIECES ? sums : ScanSums{}, total);
  if (has_piece && thread >= RUN_UP_PIECES)
    array_at<ScanPiece>(args.pieces)[piece] = {entry, before};
  if (thread == BLOCK_THREADS - 1)
    windows[window] = {has_piece ? exits[thread] : ScanState{}, total};
  return rounds;
}

KERNEL(jpeg_settle, ScanArgs, 4) {
  __shared__ Tables tables;
  tables.load(args);
  ScanStatus &status = *array_at<ScanStatus>(args.status);
  ScanWindow *windows = array_at<ScanWindow>(args.windows);
  int allowance = CHAIN_ALLOWANCE;
  // The first turn is this block's own window. Only the last block to finish takes more.
  for (u32 window = blockIdx.x, is_chaining = false; window < blocks_of(args); is_chaining = true) {
    const int rounds = settle(args, tables, window, is_chaining);
    if (!is_chaining && !is_last_block(&status.finished_windows, blocks_of(args)))
      return;
    if (is_chaining && (allowance -= rounds * args.piece_bits) < 0) {
      status.is_damaged = 1;
      return;
    }
    __syncthreads();
    u32 skipped = BLOCK_THREADS;
    for (window = is_chaining ? window + 1 : 1; window < blocks_of(args) && skipped == BLOCK_THREADS;
         window += skipped) {
      const u32 own = window + threadIdx.x;
      const ScanPiece *pieces = array_at<ScanPiece>(args.pieces);
      skipped = first_thread_where(own < blocks_of(args) &&
                                   pieces[own * SCAN_WINDOW_PIECES].entry != windows[own - 1].exit);
    }
  }

  ScanSums earlier = {}, total;
  for (u32 first = 0; first < blocks_of(args); first += BLOCK_THREADS) {
    const u32 own = first + threadIdx.x;
    const ScanSums before = block_prefix_sums(own < blocks_of(args) ? windows[own].sums : ScanSums{}, total);
    if (own < blocks_of(args))
      windows[own].sums = add(earlier, before);
    earlier = add(earlier, total);
  }
}

KERNEL(jpeg_coefficients, ScanArgs, 4) {
  __shared__ Tables tables;
  __shared__ u8 row_order[BLOCK];
  if (threadIdx.x < BLOCK)
    row_order[zigzag_place(threadIdx.x)] = threadIdx.x;
  tables.load(args);
  const u32 piece = blockIdx.x * BLOCK_THREADS + threadIdx.x;
  ScanStatus &status = *array_at<ScanStatus>(args.status);
  if (piece >= args.piece_count || status.is_damaged)
    return;
  const ScanPiece *pieces = array_at<ScanPiece>(args.pieces);
  const auto sums_before = [&](u32 own) {
    return add(array_at<ScanWindow>(args.windows)[own / SCAN_WINDOW_PIECES].sums, pieces[own].before);
  };
  const Extent extent(args, piece);
  const u32 first_block = extent.interval * args.interval_blocks;
  const u32 blocks = min(args.interval_blocks, args.layout.count * args.layout.blocks - first_block);

  // A restart marker resets the sums.
  ScanSums sums = add(sums_before(piece), sums_before(extent.first_piece), -1);
  ScanState state = pieces[piece].entry;
  short *coefficients = array_at<short>(args.coefficients) + static_cast<u64>(first_block) * BLOCK;
  const bool is_sound = walk(args, tables, state, extent.end, sums, blocks, [&](u32 coefficient, u32 value) {
    coefficients[static_cast<u64>(sums.blocks) * BLOCK + row_order[coefficient]] = value;
  });
  // Up to seven bits of padding follow an interval's last block.
  const bool is_exact =
      extent.closes ? sums.blocks == blocks && extent.end - state.bit < 8 : state.bit >= extent.end;
  if (!is_sound || !is_exact)
    status.is_damaged = 1;
}
