//! JPEG's Huffman codes: the tables that both devices decode with, and the CPU's reader of bits.

use super::abi::{
    HUFFMAN_ADVANCE_SHIFT, HUFFMAN_ENTRIES, HUFFMAN_LONG_CODES, HUFFMAN_NO_SUCH_CODE, HUFFMAN_SHORT_BITS,
    HUFFMAN_SIZE_SHIFT,
};

/// A symbol that moves on by this much ends its block.
pub const END_OF_BLOCK: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Dc,
    Ac,
    /// In a progressive scan one symbol can end many blocks.
    ProgressiveAc,
}

/// An entry for each 16-bit window, as `table_index` folds them. `abi.rs` has the layout.
#[derive(Clone)]
pub struct HuffmanTable(pub [u16; HUFFMAN_ENTRIES]);

/// Codes grow longer towards the top of their range, and only there do the last bits matter.
#[inline(always)]
fn table_index(window: usize) -> usize {
    if window >= HUFFMAN_LONG_CODES {
        window + HUFFMAN_ENTRIES - (1 << 16)
    } else {
        window >> (16 - HUFFMAN_SHORT_BITS)
    }
}

/// Returns each symbol's length, its code as the top bits of a 16-bit window, and the symbol itself.
pub fn codes(source: &[u8]) -> impl Iterator<Item = (usize, usize, u8)> {
    let (counts, symbols) = source.split_at(16);
    let lengths = (1..=16).zip(counts).flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
    lengths.zip(symbols).scan(0, |next, (length, &symbol)| {
        let start = *next;
        *next += 1 << (16 - length);
        Some((length, start, symbol))
    })
}

impl HuffmanTable {
    /// Returns `None` if the codes do not fit together, or too many of them are long.
    pub fn new(class: Class, source: &[u8]) -> Option<Box<Self>> {
        let entry = |length: usize, size: usize, advance: usize| {
            ((length + size) | size << HUFFMAN_SIZE_SHIFT | advance << HUFFMAN_ADVANCE_SHIFT) as u16
        };
        let no_such_code = entry(1, 0, HUFFMAN_NO_SUCH_CODE);
        let mut table = Box::new(Self([no_such_code; HUFFMAN_ENTRIES]));
        for (length, start, symbol) in codes(source) {
            let end = start + (1 << (16 - length));
            if end >= 1 << 16 || (length > HUFFMAN_SHORT_BITS && start < HUFFMAN_LONG_CODES) {
                return None;
            }
            let own = match (class, usize::from(symbol >> 4), usize::from(symbol & 15)) {
                (Class::Dc, 0, size @ 0..=11) => entry(length, size, 1),
                (Class::Dc, ..) => no_such_code,
                (_, zeros @ 15, size @ 0) | (_, zeros, size @ 1..=10) => entry(length, size, zeros + 1),
                (_, size @ 0, 0) | (Class::ProgressiveAc, size, 0) => entry(length, size, END_OF_BLOCK),
                _ => no_such_code,
            };
            table.0[table_index(start)..table_index(end)].fill(own);
        }
        Some(table)
    }
}

/// A decoded symbol, with the bits that follow its code.
#[derive(Clone, Copy)]
pub struct Symbol {
    /// The coefficients that it moves on by, its own included. From `END_OF_BLOCK` up it has no coefficient.
    pub advance: usize,
    pub size: u32,
    pub raw: i32,
}

impl Symbol {
    /// Value bits that start with a zero stand for a negative number.
    #[inline(always)]
    pub fn value(self) -> i16 {
        let all = (1 << self.size) - 1;
        (self.raw - (all & (2 * self.raw - all - 1) >> 31)) as i16
    }
}

/// Reads bits from the top of each byte. Past the end it reads zeros, which `position` then shows.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    next: usize,
    /// The unread bits are at its top.
    buffer: u64,
    count: u32,
}

impl<'a> BitReader<'a> {
    /// The bytes must end in eight zeros that are not data.
    pub fn new(bytes: &'a [u8], first_byte: usize) -> Self {
        Self { bytes, next: first_byte, buffer: 0, count: 0 }
    }

    /// Starts at any bit.
    pub fn at(bytes: &'a [u8], position: usize) -> Self {
        let mut reader = Self::new(bytes, position / 8);
        reader.refill();
        reader.take(position as u32 % 8);
        reader
    }

    pub fn position(&self) -> usize {
        8 * self.next - self.count as usize
    }

    /// Leaves at least 56 bits in the buffer, which is enough for two symbols.
    #[inline(always)]
    pub fn refill(&mut self) {
        let word = self
            .bytes
            .get(self.next..self.next + 8)
            .map_or(0, |word| u64::from_be_bytes(word.try_into().expect("it is 8 bytes")));
        self.buffer |= word >> self.count;
        self.next += (63 - self.count as usize) / 8;
        self.count |= 56;
    }

    /// Takes up to 32 bits, which the buffer must have.
    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u32 {
        let bits = (self.buffer >> 1 >> (63 - count)) as u32;
        self.buffer <<= count;
        self.count -= count;
        bits
    }

    /// The buffer must have 30 bits, or for a sequential scan 27.
    #[inline(always)]
    pub fn symbol(&mut self, table: &HuffmanTable) -> Symbol {
        let window = (self.buffer >> 48) as usize;
        // A branch keeps the rare long codes out of the chain from one symbol to the next.
        let mut entry = table.0[window >> (16 - HUFFMAN_SHORT_BITS)];
        if window >= HUFFMAN_LONG_CODES {
            entry = long_entry(table, window);
        }
        let size = u32::from(entry >> HUFFMAN_SIZE_SHIFT & 15);
        let raw = (self.take(u32::from(entry % 32)) & ((1 << size) - 1)) as i32;
        Symbol { advance: usize::from(entry >> HUFFMAN_ADVANCE_SHIFT), size, raw }
    }
}

#[cold]
#[inline(always)]
fn long_entry(table: &HuffmanTable, window: usize) -> u16 {
    table.0[table_index(window)]
}
