//! Deflate in pieces that are made apart and joined: each ends on a byte, and none is the last.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use zlib_rs::{Deflate, DeflateFlush};

use crate::simd::{Isa, vectorized};

pub const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// An empty last block, which ends a stream of pieces.
pub const END: [u8; 2] = [0x03, 0x00];

/// Returns a whole zlib stream, made with a quick search for matches.
pub fn zlib(data: &[u8]) -> Vec<u8> {
    wrapped(&with_matches(data, 2), data)
}

/// Returns a whole zlib stream of what a predictor has left of a picture.
pub fn zlib_of_residuals(data: &[u8], needs_matches: bool) -> Vec<u8> {
    let level = (needs_matches || is_mostly_flat(data)).then_some(2);
    wrapped(&of_residuals(data, level), data)
}

fn wrapped(piece: &[u8], data: &[u8]) -> Vec<u8> {
    [&ZLIB_HEADER[..], piece, &END, &zlib_rs::adler32::adler32(1, data).to_be_bytes()].concat()
}

/// A code takes a bit a byte at the least, so flat content needs matches; a photo has none worth the search.
pub fn is_mostly_flat(residuals: &[u8]) -> bool {
    const TOO_SHORT_TO_MATTER: usize = 16 << 10;
    let (words, _) = residuals.as_chunks::<16>();
    residuals.len() < TOO_SHORT_TO_MATTER
        || 4 * words.iter().filter(|&&word| word == [0; 16]).count() >= words.len()
}

/// Returns the shorter of a piece with no matches, and one with those that a search at this level finds.
pub fn of_residuals(residuals: &[u8], level: Option<i32>) -> Vec<u8> {
    let literals = Literals::new(residuals);
    if let Some(level) = level {
        let matched = with_matches(residuals, level);
        if matched.len() < literals.size() {
            return matched;
        }
    }
    literals.encode()
}

/// Returns a piece with the matches that zlib's search finds at this level.
fn with_matches(data: &[u8], level: i32) -> Vec<u8> {
    let mut piece = vec![0; zlib_rs::compress_bound(data.len()) + 16];
    let mut deflate = Deflate::new(level, false, 15);
    deflate
        .compress(data, &mut piece, DeflateFlush::SyncFlush)
        .expect("the output has room for the worst case");
    assert_eq!(deflate.total_in(), data.len() as u64);
    piece[..deflate.total_out() as usize].to_vec()
}

/// Four codes of this length and a part byte fit one 64-bit store.
const MAX_CODE_BITS: u8 = 14;
const END_OF_BLOCK: usize = 256;
const SYMBOLS: usize = 257;

/// One Huffman block with no matches. On a filtered photo there are few to find, and its size is
/// known before it is made.
struct Literals<'a> {
    data: &'a [u8],
    lengths: [u8; SYMBOLS],
    bits: usize,
}

impl<'a> Literals<'a> {
    /// The code lengths, the distance code's too, are sent as plain four-bit numbers.
    const HEADER_BITS: usize = 17 + 19 * 3 + (SYMBOLS + 1) * 4;

    /// `data` must not be empty.
    fn new(data: &'a [u8]) -> Self {
        // There are several tables, so that a run of one value does not wait on its own last increment.
        let mut tables = [[0_u32; 256]; 8];
        let (words, rest) = data.as_chunks::<8>();
        for word in words {
            tables.iter_mut().zip(word).for_each(|(table, &byte)| table[usize::from(byte)] += 1);
        }
        rest.iter().for_each(|&byte| tables[0][usize::from(byte)] += 1);
        let count = |symbol| {
            if symbol == END_OF_BLOCK { 1 } else { tables.iter().map(|table| table[symbol] as usize).sum() }
        };
        let counts: [usize; SYMBOLS] = std::array::from_fn(count);
        let lengths = code_lengths(counts);
        let bits = counts.iter().zip(lengths).map(|(count, length)| count * usize::from(length)).sum();
        Self { data, lengths, bits }
    }

    /// The size of the piece in bytes, known before it is made.
    fn size(&self) -> usize {
        (Self::HEADER_BITS + self.bits + 3).div_ceil(8) + 4
    }

    fn encode(&self) -> Vec<u8> {
        let mut piece = vec![0; self.size() + 8];
        let mut writer = BitWriter { bytes: &mut piece, end: 0, pending: 0, count: 0 };
        // Not last; dynamic codes; 257 literal codes; one distance code; 19 code-length codes.
        writer.put(0b100 | 15 << 13, 17);
        // The three repeat codes, which come first, are unused.
        for code in 0..19 {
            writer.put(if code < 3 { 0 } else { 4 }, 3);
        }
        for length in self.lengths.iter().chain(&[0]) {
            writer.put((length.reverse_bits() >> 4).into(), 4);
        }

        let codes = codes(&self.lengths);
        let code = |symbol: usize| (u64::from(codes[symbol]), u32::from(self.lengths[symbol]));
        let join = |(first, first_bits): (u64, u32), (second, second_bits): (u64, u32)| {
            (first | second << first_bits, first_bits + second_bits)
        };
        let (eights, rest) = self.data.as_chunks::<8>();
        // This is vectorised only to get BMI2's shifts. The writer is moved in so that it stays in registers.
        let mut writer = vectorized!(Isa::best(), {
            let mut writer = writer;
            for eight in eights {
                let two = |at: usize| join(code(eight[at].into()), code(eight[at + 1].into()));
                let halves = [join(two(0), two(2)), join(two(4), two(6))];
                // Blurred rows have short codes, so one store nearly always takes all eight.
                if halves[0].1 + halves[1].1 <= 4 * u32::from(MAX_CODE_BITS) {
                    let (bits, count) = join(halves[0], halves[1]);
                    writer.put(bits, count);
                } else {
                    halves.into_iter().for_each(|(bits, count)| writer.put(bits, count));
                }
            }
            writer
        });
        for (bits, count) in rest.iter().map(|&byte| code(byte.into())).chain([code(END_OF_BLOCK)]) {
            writer.put(bits, count);
        }
        // An empty stored block, which pads to a byte.
        writer.put(0, 3);
        writer.put(0, (8 - writer.count) % 8);
        writer.put(0xffff_0000, 32);
        piece.truncate(self.size());
        piece
    }
}

struct BitWriter<'a> {
    bytes: &'a mut [u8],
    end: usize,
    pending: u64,
    count: u32,
}

impl BitWriter<'_> {
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        self.pending |= bits << self.count;
        self.count += count;
        self.bytes[self.end..self.end + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.end += self.count as usize / 8;
        self.pending >>= self.count & !7;
        self.count %= 8;
    }
}

/// Huffman's lengths, with the rarest symbols counted as commoner until the longest code fits.
fn code_lengths(counts: [usize; SYMBOLS]) -> [u8; SYMBOLS] {
    let with_floor = |floor: usize| {
        let used = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        let mut heap: BinaryHeap<_> =
            used.map(|(symbol, &count)| Reverse((count.max(floor), symbol))).collect();
        let mut parents = vec![None; SYMBOLS];
        while let (Some(Reverse(a)), Some(Reverse(b))) = (heap.pop(), heap.pop()) {
            [parents[a.1], parents[b.1]] = [Some(parents.len()); 2];
            heap.push(Reverse((a.0 + b.0, parents.len())));
            parents.push(None);
        }
        std::array::from_fn(|symbol| {
            std::iter::successors(parents[symbol], |&node| parents[node]).count() as u8
        })
    };
    let first_floor = (counts.iter().sum::<usize>() >> MAX_CODE_BITS).max(1);
    let fits = |lengths: &[u8; SYMBOLS]| lengths.iter().all(|&length| length <= MAX_CODE_BITS);
    (0..)
        .map(|doublings| with_floor(first_floor << doublings))
        .find(fits)
        .expect("equal counts need only 9 bits")
}

/// The canonical codes, reversed for a stream that starts at the lowest bit.
fn codes(lengths: &[u8; SYMBOLS]) -> [u16; SYMBOLS] {
    let mut codes = [0; SYMBOLS];
    let mut next = 0_u16;
    for length in 1..=MAX_CODE_BITS {
        for (code, _) in codes.iter_mut().zip(lengths).filter(|&(_, &own)| own == length) {
            *code = next.reverse_bits() >> (16 - length);
            next += 1;
        }
        next <<= 1;
    }
    codes
}
