// Inflates a stretch of a zlib stream with a whole block of threads, into a link for each byte.
#pragma once
#include "codec/zlib/inflate_codes.cuh"

constexpr u32 FIRST_BIT = 16;
// The values of `InflateState::block` besides the place of a dynamic block's header.
enum : u32 { AT_HEADER, FIXED, FIXED_FINAL, ENDED, FAILED };
// A reader that starts anywhere falls into step after a median of 34 bits.
constexpr u32 RUN_UP_BITS = 256, MIN_PIECE_BITS = 128, MAX_PIECE_BITS = 1024;
// What each kind of work costs, in about microseconds, and the most that one window may take. A stream
// that never falls into step, or has nothing but headers, goes to the CPU when that runs out.
constexpr int STORED_COST = 1, ROUND_COST = 8, HEADER_COST = 24, WINDOW_ALLOWANCE = 1 << 16;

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
  const InflateArgs &args;
  Workspace &shared;
  // The block whose codes are in the workspace, and where its symbols start.
  u32 loaded = AT_HEADER, data_bit = 0;

public:
  int allowance;
  // The place in the inflated data.
  u32 position = 0;
  // Whether this thread has met a match that reaches before the start.
  bool is_damaged = false;

  INLINE Inflater(const InflateArgs &args, Workspace &shared, int allowance)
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
    if (type == 3 || count != (~lengths >> 16) || 8 * (start + count) > args.stream_bits || allowance < 0 ||
        !has_room(count))
      return {bit, FAILED};
    for (u32 index = threadIdx.x; EXPANDS && index < count; index += BLOCK_THREADS)
      array_at<u32>(args.links)[position + index] = LITERAL | array_at<const u8>(args.stream)[start + index];
    position += count;
    return {8 * (start + count), is_final ? ENDED : AT_HEADER};
  }

private:
  INLINE bool has_room(u32 bytes) const { return !EXPANDS || bytes <= args.most_bytes - position; }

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
    if (!has_room(total))
      return {exit_bit, FAILED};
    if (EXPANDS && thread <= last)
      walk(entry, end, [&](u32 length, u32 what) { link(place, length, what), place += length; });
    position += total;
    if (exit_kind != Symbol::END)
      return {exit_bit, exit_kind == Symbol::BYTE ? state.block : FAILED};
    const bool is_final =
        state.block < FIRST_BIT ? state.block == FIXED_FINAL : BitReader(args, state.block).peek() & 1;
    return {exit_bit, is_final ? ENDED : AT_HEADER};
  }

  INLINE void link(u32 place, u32 length, u32 what) {
    u32 *links = array_at<u32>(args.links) + place;
    if (what < LITERAL && what > place) {
      is_damaged = true;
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
