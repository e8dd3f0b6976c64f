// Inflates a zlib stream, a window of it to each block of threads, into a link for each byte.
//
// A window cannot know which deflate block it starts in, or where a symbol starts. So `inflate_sift`
// looks for bits that could start a block, and `inflate_measure` starts each window from that guess.
// Its last block then chains the windows from the first, and does again any that guessed wrong, so
// nothing rests on a guess. `inflate_expand` decodes from the true starts.
// @samples u8
#include "codec/png/abi.h"
#include "codec/zlib/inflater.cuh"

// The chain also gets enough to do every window once more.
constexpr int REPAIR_ALLOWANCE = 64;
// A final block's header is looked for only in the last windows.
constexpr u32 FINAL_WINDOWS = 64;

INLINE bool operator!=(InflateState a, InflateState b) { return a.bit != b.bit || a.block != b.block; }

// Whether 19 code lengths of three bits each, or fewer and then zeros, make a complete code.
INLINE bool is_complete_code(u64 lengths) {
  // Moved into nibbles, in any order, four at a time can index a table of each length's share of 128.
  constexpr u64 EVERY_FOURTH = 0x007007007007007;
  const u64 most =
      (lengths & EVERY_FOURTH) | (lengths << 1 & EVERY_FOURTH << 4) | (lengths << 2 & EVERY_FOURTH << 8);
  const u32 rest = (lengths >> 9 & 0x7007) | (lengths >> 29 & 0x70) | (lengths >> 37 & 0x700);
  const auto add = [](u32 sum, u32 nibbles) {
    return __dp4a(__byte_perm(0x10204000, 0x01020408, nibbles), 0x01010101u, sum);
  };
  return add(add(add(add(add(0, rest), most), most >> 16), most >> 32), most >> 48) == 128;
}

KERNEL(inflate_sift, PngDecodeArgs, 6) {
  constexpr u32 MAX_HOPEFULS = 1024;
  __shared__ u32 hopefuls[MAX_HOPEFULS], count, first, last;
  if (threadIdx.x == 0)
    count = 0, first = ~0u, last = 0;
  __syncthreads();

  const u32 start = blockIdx.x * INFLATE_WINDOW_BITS,
            end = min(start + INFLATE_WINDOW_BITS, args.zlib.stream_bits);
  const u32 may_be_final = blockIdx.x + FINAL_WINDOWS >= blocks_of(args) ? ~0u : 0;
  for (u32 bit = start + 32 * threadIdx.x; bit < end; bit += 32 * BLOCK_THREADS) {
    const u32 *words = array_at<const u32>(args.zlib.stream) + bit / 32;
    const u32 own = words[0], second = words[1], third = words[2], fourth = words[3];
    const auto from = [&](u32 shift) { return __funnelshift_r(own, second, shift); };
    // All 32 places at once: the block is dynamic, and neither of its counts of codes is over 29.
    // It also sends the lengths of 12 length codes or more, as it must if it has any distance code.
    u32 places = (~own | may_be_final) & ~from(1) & from(2) & from(16) &
                 ~(from(4) & from(5) & from(6) & from(7)) & ~(from(9) & from(10) & from(11) & from(12));
    const u32 low = from(13), middle = __funnelshift_r(second, third, 13),
              high = __funnelshift_r(third, fourth, 13);
    for (; places; places &= places - 1) {
      const u32 shift = __ffs(places) - 1;
      const u64 bits =
          __funnelshift_r(low, middle, shift) | static_cast<u64>(__funnelshift_r(middle, high, shift)) << 32;
      if (is_complete_code(bits >> 4 & ((1ull << 3 * (bits % 16 + 4)) - 1)))
        if (const u32 index = atomicAdd(&count, 1); index < MAX_HOPEFULS)
          hopefuls[index] = bit + shift;
    }
  }
  __syncthreads();

  for (u32 index = threadIdx.x; index < min(count, MAX_HOPEFULS); index += BLOCK_THREADS)
    if (const u32 bit = hopefuls[index];
        bit > FIRST_BIT && read_dynamic_header(args.zlib, bit, [](u32, u32) {}))
      atomicMin(&first, bit), atomicMax(&last, bit);
  __syncthreads();
  if (threadIdx.x == 0) {
    InflateWindow &window = array_at<InflateWindow>(args.windows)[blockIdx.x];
    window.first_header = last ? first : 0, window.last_header = last;
  }
}

// A window ends where the next one starts: at its first header, or else at its first bit.
INLINE u32 stop_of(const PngDecodeArgs &args, u32 window) {
  if (window + 1 == blocks_of(args))
    return args.zlib.stream_bits;
  const u32 header = array_at<InflateWindow>(args.windows)[window + 1].first_header;
  return header ? header : (window + 1) * INFLATE_WINDOW_BITS;
}

INLINE InflateState guess_entry(const PngDecodeArgs &args, Inflater<false> &inflater) {
  const InflateWindow *windows = array_at<InflateWindow>(args.windows);
  if (blockIdx.x == 0 || windows[blockIdx.x].first_header)
    return {blockIdx.x ? windows[blockIdx.x].first_header : FIRST_BIT, AT_HEADER};
  // The window is taken to lie in the last block that was seen to start, or else in the stream's first.
  u32 block = 0;
  for (int end = blockIdx.x; end > 0 && block == 0; end -= BLOCK_THREADS) {
    const int own = end - 1 - static_cast<int>(threadIdx.x);
    const u32 nearest = first_thread_where(own >= 0 && windows[own].last_header);
    block = nearest < BLOCK_THREADS ? windows[end - 1 - nearest].last_header : 0;
  }
  const u32 first_head = BitReader(args.zlib, FIRST_BIT).peek() & 7;
  block = block                 ? block
          : first_head == 2     ? FIXED
          : first_head == 3     ? FIXED_FINAL
          : first_head / 2 == 2 ? FIRST_BIT
                                : 0;
  return block ? inflater.guess(block, blockIdx.x * INFLATE_WINDOW_BITS) : InflateState{0, FAILED};
}

// Gives each window the bytes before it, and says whether the stream is whole.
INLINE void conclude(const PngDecodeArgs &args) {
  InflateWindow *windows = array_at<InflateWindow>(args.windows);
  u64 before = 0;
  for (u32 first = 0; first < blocks_of(args); first += BLOCK_THREADS) {
    const u32 own = first + threadIdx.x;
    u64 total;
    const u64 place = before + block_prefix_sum<u64>(own < blocks_of(args) ? windows[own].bytes : 0, total);
    if (own < blocks_of(args))
      windows[own].bytes = place;
    before += total;
  }
  const InflateState exit = windows[blocks_of(args) - 1].exit;
  const bool ends_at_checksum = exit.block == ENDED && round_up(exit.bit, 8) == args.zlib.stream_bits;
  if (threadIdx.x == 0)
    array_at<PngStatus>(args.status)->is_whole =
        ends_at_checksum && before == (args.row_bytes + 1ull) * args.target.height;
}

KERNEL(inflate_measure, PngDecodeArgs, 4) {
  __shared__ Workspace shared;
  InflateWindow *windows = array_at<InflateWindow>(args.windows);
  Inflater<false> inflater(args.zlib, shared, WINDOW_ALLOWANCE);
  InflateState entry = guess_entry(args, inflater);
  // The first turn is this block's own window. Only the last block to finish takes more.
  for (u32 window = blockIdx.x, is_chaining = false;; is_chaining = true) {
    inflater.position = 0;
    const InflateState exit = inflater.run(entry, stop_of(args, window));
    if (threadIdx.x == 0)
      windows[window].entry = entry, windows[window].exit = exit, windows[window].bytes = inflater.position;
    if (!is_chaining) {
      if (!is_last_block(&array_at<PngStatus>(args.status)->finished_windows, blocks_of(args)))
        return;
      window = 0, inflater.allowance = WINDOW_ALLOWANCE + REPAIR_ALLOWANCE * blocks_of(args);
    }
    __syncthreads();
    u32 skipped = BLOCK_THREADS;
    for (window++; window < blocks_of(args) && skipped == BLOCK_THREADS; window += skipped) {
      const u32 own = window + threadIdx.x;
      skipped = first_thread_where(own < blocks_of(args) && windows[own].entry != windows[own - 1].exit);
    }
    if (window >= blocks_of(args))
      return conclude(args);
    entry = windows[window - 1].exit;
    if (entry.block == FAILED)
      return;
  }
}

KERNEL(inflate_expand, PngDecodeArgs, 4) {
  __shared__ Workspace shared;
  if (!array_at<PngStatus>(args.status)->is_whole)
    return;
  // This repeats a walk that has finished, so it needs no limit, and its links fit the data's length.
  Inflater<true> inflater(args.zlib, shared, 0x7fffffff);
  const InflateWindow &window = array_at<InflateWindow>(args.windows)[blockIdx.x];
  inflater.position = window.bytes;
  inflater.run(window.entry, stop_of(args, blockIdx.x));
  if (inflater.is_damaged)
    array_at<PngStatus>(args.status)->is_damaged = 1;
}
