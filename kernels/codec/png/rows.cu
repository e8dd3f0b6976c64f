// From the links that `png/inflate.cu` makes to a PNG's pixels.
// @samples u8
#include "codec/png/paeth.cuh"
#include "codec/zlib/links.cuh"

enum : u32 { FILTER_NONE, FILTER_SUB, FILTER_UP, FILTER_AVERAGE, FILTER_PAETH };

// Stores a run that starts at this place of a line, and holds a filter's number or the end of the image.
INLINE void place_across_lines(const PngDecodeArgs &args, u32 x, u32 y, u32 bytes) {
#pragma unroll 1
  for (u32 index = 0; index < RESOLVE_RUN && y < args.target.height; index++, bytes >>= 8) {
    (x ? row_of<u8>(args.target, y)[x - 1] : array_at<u8>(args.filters)[y]) = bytes;
    if (x == 0 && bytes % 256 > FILTER_PAETH)
      array_at<PngStatus>(args.status)->is_damaged = 1;
    if (x++ == args.row_bytes)
      x = 0, y++;
  }
}

// Follows each link to its byte, sums the checksum, and sorts the bytes into rows and filters.
KERNEL(png_resolve, PngDecodeArgs, 8) {
  PngStatus &status = *array_at<PngStatus>(args.status);
  if (!status.is_whole)
    return;
  u32 *links = array_at<u32>(args.zlib.links);
  const u32 line_bytes = args.row_bytes + 1, total = line_bytes * args.target.height;
  constexpr u32 TURN_BYTES = BLOCK_THREADS * RESOLVE_RUN;
  const u32 block_start = blockIdx.x * TURN_BYTES * RESOLVE_TURNS;
  const u32 rows_a_turn = TURN_BYTES / line_bytes, columns_a_turn = TURN_BYTES % line_bytes;
  u32 start = block_start + threadIdx.x * RESOLVE_RUN, y = start / line_bytes, x = start % line_bytes;
  u32 byte_sum = 0, weighted_sum = 0;
#pragma unroll 1
  for (; start < min(block_start + TURN_BYTES * RESOLVE_TURNS, total); start += TURN_BYTES) {
    const u32 bytes = resolved(links, start, total), own_sum = __dp4a(bytes, 0x01010101u, 0u);
    byte_sum += own_sum;
    weighted_sum += __dp4a(bytes, 0x03020100u, (start - block_start) * own_sum);
    if (x > 0 && x + RESOLVE_RUN <= line_bytes) {
      u8 *samples = row_of<u8>(args.target, y) + x - 1;
#pragma unroll
      for (u32 index = 0; index < RESOLVE_RUN; index++)
        samples[index] = bytes >> 8 * index;
    } else {
      place_across_lines(args, x, y, bytes);
    }
    x += columns_a_turn, y += rows_a_turn;
    if (x >= line_bytes)
      x -= line_bytes, y++;
  }
  static_assert(255ull * TURN_BYTES * RESOLVE_TURNS * TURN_BYTES * RESOLVE_TURNS / 2 < 1ull << 32);
  const u64 sums = block_sum(static_cast<u64>(weighted_sum) << 32 | byte_sum), bytes = sums & 0xffffffff;
  if (threadIdx.x == 0) {
    atomicAdd(&status.byte_sum, bytes);
    // Adler-32's second sum counts each byte once for every place from its own to the end.
    atomicAdd(&status.weighted_sum, ((total - block_start) * bytes - (sums >> 32)) % ADLER_MODULUS);
  }
}

// Undoes the filters in place, as a wavefront. A warp takes a band of rows, a lane each, and a lane works
// four pixels behind the one above it. `PIXEL` is the bytes of a pixel, and so the words of such a chunk.
template <int PIXEL> INLINE void unfilter(const PngDecodeArgs &args) {
  static_assert(UNFILTER_BAND == WARP_THREADS, "a lane takes a row");
  // The chunks that a warp takes between one coalesced copy of its rows and the next.
  constexpr int GROUP = WARP_THREADS / PIXEL, GROUP_WORDS = GROUP * PIXEL;
  // The first row is the one above the band. The odd pitch puts a column in 32 different banks.
  __shared__ u32 tiles[BLOCK_WARPS][UNFILTER_BAND + 1][WARP_THREADS + 1], ticket;
  PngStatus &status = *array_at<PngStatus>(args.status);
  if (!status.is_whole)
    return;
  // A band waits for the one above it, so bands go to blocks in the order in which those start.
  if (threadIdx.x == 0)
    ticket = atomicAdd(&status.started_bands, BLOCK_WARPS);
  __syncthreads();
  const int lane = threadIdx.x % WARP_THREADS, band = ticket + threadIdx.x / WARP_THREADS,
            top = band * UNFILTER_BAND;
  const int rows = min(args.target.height - top, UNFILTER_BAND), row_words = (args.row_bytes + 3) / 4;
  if (rows <= 0)
    return;
  auto &tile = tiles[threadIdx.x / WARP_THREADS];
  const u8 *filters = array_at<const u8>(args.filters) + top;
  const u32 filter = lane < rows ? filters[lane] : FILTER_NONE;
  const bool looks_above = band > 0 && filters[0] > FILTER_SUB;
  // The other filters predict half of a weighted sum of the bytes to the left and above.
  const int left_weight = filter == FILTER_SUB ? 2 : filter == FILTER_AVERAGE;
  const int up_weight = filter == FILTER_UP ? 2 : filter == FILTER_AVERAGE;
  // The top half of an edge's word says that the bottom half has been written.
  volatile u64 *own_edge = array_at<u64>(args.band_edges) + static_cast<u64>(band) * row_words;

  u32 done[PIXEL] = {};
  int left[PIXEL] = {}, corner[PIXEL] = {};
  for (int first = 0; first < row_words + (rows - 1) * PIXEL; first += GROUP_WORDS) {
    const auto word_in = [&](int row) { return first - row * PIXEL + lane; };
    const auto is_inside = [&](int row) {
      return lane < GROUP_WORDS && row < rows && static_cast<u32>(word_in(row)) < row_words;
    };
    u32 loaded[UNFILTER_BAND];
#pragma unroll
    for (int row = 0; row < UNFILTER_BAND; row++)
      loaded[row] = is_inside(row) ? row_of<u32>(args.target, top + row)[word_in(row)] : 0;
    u64 above = 0;
    while (looks_above && is_inside(0) && (above = (own_edge - row_words)[word_in(0)]) >> 32 == 0)
      __nanosleep(100);
    tile[0][lane] = above;
#pragma unroll
    for (int row = 0; row < UNFILTER_BAND; row++)
      tile[row + 1][lane] = loaded[row];
    __syncwarp();

#pragma unroll 1
    for (int chunk = 0; chunk < GROUP_WORDS; chunk += PIXEL) {
#pragma unroll
      for (int word = 0; word < PIXEL; word++) {
        const u32 from_lane = __shfl_up_sync(WHOLE_WARP, done[word], 1),
                  ups = lane ? from_lane : tile[0][chunk + word];
        const u32 residuals = tile[lane + 1][chunk + word];
        u32 bytes[4];
#pragma unroll
        for (int index = 0; index < 4; index++) {
          const int channel = (4 * word + index) % PIXEL, up = __byte_perm(ups, 0, 0x4440 + index);
          const int mean = (left[channel] * left_weight + up * up_weight) >> 1;
          const int prediction = filter == FILTER_PAETH ? paeth(left[channel], up, corner[channel]) : mean;
          bytes[index] = left[channel] = ((residuals >> 8 * index) + prediction) & 255;
          corner[channel] = up;
        }
        tile[lane + 1][chunk + word] = done[word] = pack_low_bytes(bytes[0], bytes[1], bytes[2], bytes[3]);
      }
    }
    __syncwarp();

    if (is_inside(UNFILTER_BAND - 1))
      own_edge[word_in(UNFILTER_BAND - 1)] = 1ull << 32 | tile[UNFILTER_BAND][lane];
#pragma unroll
    for (int row = 0; row < UNFILTER_BAND; row++)
      if (is_inside(row))
        row_of<u32>(args.target, top + row)[word_in(row)] =
            __byte_perm(tile[row + 1][lane], 0, args.is_16_bit ? 0x2301 : 0x3210);
  }
}

#define DEFINE(PIXEL)                                                                                        \
  KERNEL(png_unfilter_b##PIXEL, PngDecodeArgs, 1) { unfilter<PIXEL>(args); }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)
DEFINE(6)
DEFINE(8)

// A thread looks up four pixels, whose indices are packed from the top of each byte.
template <int CHANNELS> INLINE void look_up(const PaletteArgs &args) {
  const Position at = flat_position((args.target.width + 3) / 4);
  if (at.y >= args.target.height)
    return;
  const u8 *indices = row_of<u8>(args.indices, at.y);
  u32 words[CHANNELS] = {};
#pragma unroll
  for (int pixel = 0; pixel < 4; pixel++) {
    const u32 bit = min(4 * at.x + pixel, args.target.width - 1) * args.bits;
    const u32 index = (indices[bit / 8] << bit % 8 & 255) >> (8 - args.bits);
    const u32 samples = __ldg(array_at<const u32>(args.pixels) + index);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      const int byte = pixel * CHANNELS + c;
      words[byte / 4] |= (samples >> 8 * c & 255) << byte % 4 * 8;
    }
  }
  store_run(row_of<u8>(args.target, at.y), at.x, args.target.width * CHANNELS, words);
}

#define DEFINE_PALETTE(CHANNELS)                                                                             \
  KERNEL(png_palette_c##CHANNELS, PaletteArgs, 8) { look_up<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE_PALETTE)
