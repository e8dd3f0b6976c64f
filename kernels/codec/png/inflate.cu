// Inflates a zlib stream, a window of it to each block of threads, into a link for each byte.
//
// A window cannot know which deflate block it starts in, or where a symbol starts. So `inflate_sift`
// looks for bits that could start a block, and `inflate_measure` starts each window from that guess.
// Its last block then chains the windows from the first, and does again any that guessed wrong, so
// nothing rests on a guess. `inflate_expand` decodes from the true starts.
// @samples u8
#include "codec/png/inflate_codes.cuh"

constexpr u32 FIRST_BIT = 16;
// The values of `InflateState::block` besides the place of a dynamic block's header.
enum : u32 { AT_HEADER, FIXED, FIXED_FINAL, ENDED, FAILED };
// A reader that starts anywhere falls into step after a median of 34 bits.
constexpr u32 RUN_UP_BITS = 256, MIN_PIECE_BITS = 128, MAX_PIECE_BITS = 1024;
// What each kind of work costs, in about microseconds, and the most that one window may take. A stream
// that never falls into step, or has nothing but headers, goes to the CPU when that runs out.
constexpr int STORED_COST = 1, ROUND_COST = 8, HEADER_COST = 24, WINDOW_ALLOWANCE = 1 << 16;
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
            end = min(start + INFLATE_WINDOW_BITS, args.stream_bits);
  const u32 may_be_final = blockIdx.x + FINAL_WINDOWS >= blocks_of(args) ? ~0u : 0;
  for (u32 bit = start + 32 * threadIdx.x; bit < end; bit += 32 * BLOCK_THREADS) {
    const u32 *words = array_at<const u32>(args.stream) + bit / 32;
    const u32 own = words[0], second = words[1], third = words[2], fourth = words[3];
    const auto from = [&](u32 shift) { return __funnelshift_r(own, second, shift); };
    // All 32 places at once: the block is dynamic, and neither of its counts of codes is over 29.
    u32 places = (~own | may_be_final) & ~from(1) & from(2) & ~(from(4) & from(5) & from(6) & from(7)) &
                 ~(from(9) & from(10) & from(11) & from(12));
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
    if (const u32 bit = hopefuls[index]; bit > FIRST_BIT && read_dynamic_header(args, bit, [](u32, u32) {}))
      atomicMin(&first, bit), atomicMax(&last, bit);
  __syncthreads();
  if (threadIdx.x == 0) {
    InflateWindow &window = array_at<InflateWindow>(args.windows)[blockIdx.x];
    window.first_header = last ? first : 0, window.last_header = last;
  }
}

struct Workspace {
  HuffmanCode<MAX_LITERAL_CODES, 10> literals;
  HuffmanCode<MAX_DISTANCE_CODES, 8> distances;
  alignas(4) u8 lengths[MAX_LITERAL_CODES + MAX_DISTANCE_CODES];
  u32 data_bit;
  // Where each thread's piece ended, and why.
  u32 exit_bits[BLOCK_THREADS];
  u8 exit_kinds[BLOCK_THREADS];
};

// Inflates with the whole block of threads, which all hold the same state. With `EXPANDS` it writes the
// links, and otherwise it only counts them.
template <bool EXPANDS> class Inflater {
  const PngDecodeArgs &args;
  Workspace &shared;
  // The block whose codes are in the workspace, and where its symbols start.
  u32 loaded = AT_HEADER, data_bit = 0;

public:
  int allowance;
  // The place in the inflated data.
  u32 position = 0;

  INLINE Inflater(const PngDecodeArgs &args, Workspace &shared, int allowance)
      : args(args), shared(shared), allowance(allowance) {}

  // Goes on to the first symbol or header that starts at `stop` or later.
  INLINE InflateState run(InflateState state, u32 stop) {
    while (state.block != ENDED && state.block != FAILED && state.bit < stop) {
      if (state.block == AT_HEADER)
        state = read_header(state.bit);
      else if (!load(state.block) || allowance < 0)
        state.block = FAILED;
      else
        state = read_symbols({max(state.bit, data_bit), state.block}, stop);
    }
    return state;
  }

  // Guesses the first symbol of this block that starts at `bit` or later.
  INLINE InflateState guess(u32 block, u32 bit) {
    if (!load(block))
      return {bit, FAILED};
    return {fall_into_step(max(bit - 2 * RUN_UP_BITS, data_bit), bit), block};
  }

  // Returns the state after the header at `bit`, or for a stored block after its bytes. A dynamic
  // block's `bit` is its symbols' start.
  INLINE InflateState read_header(u32 bit) {
    const u32 head = BitReader(args, bit).peek(), is_final = head & 1, type = head >> 1 & 3;
    if (type == 1)
      return {bit + 3, is_final ? FIXED_FINAL : FIXED};
    if (type == 2)
      return load(bit) ? InflateState{data_bit, bit} : InflateState{bit, FAILED};
    const u32 start = (bit + 3 + 7) / 8 + 4, lengths = BitReader(args, 8 * start - 32).peek(),
              count = lengths & 0xffff;
    allowance -= STORED_COST;
    if (type == 3 || count != (~lengths >> 16) || 8 * (start + count) > args.stream_bits || allowance < 0)
      return {bit, FAILED};
    for (u32 index = threadIdx.x; EXPANDS && index < count; index += BLOCK_THREADS)
      array_at<u32>(args.links)[position + index] = LITERAL | array_at<const u8>(args.stream)[start + index];
    position += count;
    return {8 * (start + count), is_final ? ENDED : AT_HEADER};
  }

private:
  // Puts a block's codes into the workspace. Returns false if its header is not sound.
  INLINE bool load(u32 block) {
    const bool is_fixed = block < FIRST_BIT;
    if (block == loaded || (is_fixed && (loaded == FIXED || loaded == FIXED_FINAL)))
      return true;
    allowance -= HEADER_COST;
    __syncthreads();
    for (u32 index = threadIdx.x; index < sizeof(shared.lengths); index += BLOCK_THREADS)
      shared.lengths[index] = !is_fixed     ? 0
                              : index < 144 ? 8
                              : index < 256 ? 9
                              : index < 280 ? 7
                              : index < 288 ? 8
                                            : 5;
    __syncthreads();
    if (threadIdx.x == 0)
      shared.data_bit = is_fixed ? FIRST_BIT : read_dynamic_header(args, block, [&](u32 index, u32 length) {
        shared.lengths[index] = length;
      });
    __syncthreads();
    data_bit = shared.data_bit, loaded = data_bit ? block : AT_HEADER;
    if (data_bit == 0)
      return false;
    shared.literals.build(shared.lengths,
                          [](u32 symbol, u32 bits) { return Symbol::literal_or_length(symbol, bits); });
    shared.distances.build(shared.lengths + MAX_LITERAL_CODES,
                           [](u32 symbol, u32 bits) { return Symbol::distance(symbol, bits); });
    __syncthreads();
    return true;
  }

  // Calls `found(length, distance or LITERAL and byte)` for each symbol that starts before `end`. It stops
  // after the block's end or a bad code, and returns which of those it met, or else `BYTE`.
  template <class Found> INLINE Symbol::Kind walk(u32 &bit, u32 end, Found found) const {
    BitReader reader(args, bit);
    Symbol::Kind kind = Symbol::BYTE;
    while (reader.bit < end && kind < Symbol::END) {
      u32 value, distance = 0;
      kind = shared.literals.read(reader, value);
      if (kind == Symbol::NUMBER)
        kind = shared.distances.read(reader, distance);
      if (kind < Symbol::END)
        found(kind == Symbol::BYTE ? 1 : value, kind == Symbol::BYTE ? LITERAL | value : distance);
    }
    bit = reader.bit;
    return kind < Symbol::END ? Symbol::BYTE : kind;
  }

  INLINE u32 fall_into_step(u32 bit, u32 end) const {
    while (bit < end)
      walk(bit, end, [](u32, u32) {});
    return bit;
  }

  // Reads up to a piece a thread of one block. Each thread guesses where its piece starts, and walks it
  // again until that is where the piece before it ends.
  INLINE InflateState read_symbols(InflateState state, u32 stop) {
    if (state.bit >= stop)
      return state;
    const u32 even_share = (stop - state.bit + BLOCK_THREADS - 1) / BLOCK_THREADS, thread = threadIdx.x;
    const u32 piece_bits = min(max(round_up(even_share, 8), MIN_PIECE_BITS), MAX_PIECE_BITS);
    const u32 start = min(state.bit + thread * piece_bits, stop), end = min(start + piece_bits, stop);
    const u32 pieces = min((stop - state.bit + piece_bits - 1) / piece_bits, BLOCK_THREADS);
    bool is_stale = thread < pieces;
    u32 entry = is_stale ? fall_into_step(start - min(start - state.bit, RUN_UP_BITS), start) : start;
    u32 bytes = 0, last = pieces - 1;
    Symbol::Kind kind = Symbol::BYTE;
    for (;; allowance -= ROUND_COST) {
      if (allowance < 0)
        return {state.bit, FAILED};
      if (is_stale) {
        u32 bit = entry;
        bytes = 0, kind = walk(bit, end, [&](u32 length, u32) { bytes += length; });
        shared.exit_bits[thread] = bit, shared.exit_kinds[thread] = kind;
      }
      __syncthreads();
      // What follows the block's end is in another code, and need never fall into step.
      const bool follows = thread > 0 && thread < pieces,
                 follows_end = follows && shared.exit_kinds[thread - 1] != Symbol::BYTE;
      is_stale = follows && !follows_end && shared.exit_bits[thread - 1] != entry;
      entry = is_stale ? shared.exit_bits[thread - 1] : entry;
      const u32 first = first_thread_where(is_stale || follows_end);
      if (!__syncthreads_or(thread == first && is_stale)) {
        last = min(first - 1, last);
        break;
      }
    }
    allowance -= ROUND_COST;

    const u32 exit_bit = shared.exit_bits[last], exit_kind = shared.exit_kinds[last];
    u32 total, place = position + block_prefix_sum(thread <= last ? bytes : 0, total);
    if (EXPANDS && thread <= last)
      walk(entry, end, [&](u32 length, u32 what) { link(place, length, what), place += length; });
    position += total;
    if (exit_kind != Symbol::END)
      return {exit_bit, exit_kind == Symbol::BYTE ? state.block : FAILED};
    const bool is_final =
        state.block < FIRST_BIT ? state.block == FIXED_FINAL : BitReader(args, state.block).peek() & 1;
    return {exit_bit, is_final ? ENDED : AT_HEADER};
  }

  INLINE void link(u32 place, u32 length, u32 what) const {
    u32 *links = array_at<u32>(args.links) + place;
    if (what < LITERAL && what > place) {
      array_at<PngStatus>(args.status)->is_damaged = 1;
      what = LITERAL;
    }
    // A match that overlaps itself repeats the bytes before it, so no link of it leads to another.
    const u32 first = what < LITERAL ? place - what : what, last = what < LITERAL ? place - 1 : what;
    u32 source = first;
    const auto next = [&] {
      const u32 current = source;
      source = current == last ? first : current + 1;
      return current;
    };
    for (u32 index = 0; index < length;) {
      if (length - index >= 4 && (place + index) % 4 == 0)
        *reinterpret_cast<uint4 *>(links + index) = {next(), next(), next(), next()}, index += 4;
      else
        links[index++] = next();
    }
  }
};

// A window ends where the next one starts: at its first header, or else at its first bit.
INLINE u32 stop_of(const PngDecodeArgs &args, u32 window) {
  if (window + 1 == blocks_of(args))
    return args.stream_bits;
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
  const u32 first_head = BitReader(args, FIRST_BIT).peek() & 7;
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
  const bool ends_at_checksum = exit.block == ENDED && round_up(exit.bit, 8) == args.stream_bits;
  if (threadIdx.x == 0)
    array_at<PngStatus>(args.status)->is_whole =
        ends_at_checksum && before == (args.row_bytes + 1ull) * args.target.height;
}

KERNEL(inflate_measure, PngDecodeArgs, 4) {
  __shared__ Workspace shared;
  InflateWindow *windows = array_at<InflateWindow>(args.windows);
  Inflater<false> inflater(args, shared, WINDOW_ALLOWANCE);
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
  Inflater<true> inflater(args, shared, 0x7fffffff);
  const InflateWindow &window = array_at<InflateWindow>(args.windows)[blockIdx.x];
  inflater.position = window.bytes;
  inflater.run(window.entry, stop_of(args, blockIdx.x));
}
