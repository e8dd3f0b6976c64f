//! Masks as run lengths, as COCO and CVAT store them.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// Down each column in turn, as COCO counts.
    Columns,
    Rows,
}

#[derive(Debug)]
pub struct Runs {
    pub order: Order,
    /// They are sorted, and do not touch within a line.
    spans: Vec<Span>,
}

/// Set pixels that follow each other in one column or row.
#[derive(Debug)]
struct Span {
    line: u32,
    pixels: Range<u32>,
}

impl Order {
    /// Turns a box's sides into its first line, its first pixel of each, and their ends, or back again.
    fn by_lines(self, [left, top, right, bottom]: [u32; 4]) -> [u32; 4] {
        if self == Self::Columns { [left, top, right, bottom] } else { [top, left, bottom, right] }
    }
}

impl Runs {
    /// Reads counts of clear and of set pixels in turn, which fill the box with these sides.
    pub fn of_counts(counts: &[u64], sides: [u32; 4], order: Order) -> Result<Self, String> {
        const MAX_SIDE: u32 = 1 << 20;
        let [first_line, first, end_line, end] = order.by_lines(sides);
        let line_len = u64::from(end - first);
        let total = counts.iter().fold(0, |sum: u64, &count| sum.saturating_add(count));
        if total > line_len * u64::from(end_line - first_line) || end_line.max(end) > MAX_SIDE {
            return Err("these run lengths do not fit their picture".into());
        }
        let mut spans = Vec::new();
        let mut at = 0;
        for (index, count) in counts.iter().enumerate() {
            let run_end = at + count;
            while index % 2 == 1 && at < run_end {
                let start = first + (at % line_len) as u32;
                let len = (run_end - at).min(u64::from(end - start));
                spans.push(Span {
                    line: first_line + (at / line_len) as u32,
                    pixels: start..start + len as u32,
                });
                at += len;
            }
            at = run_end;
        }
        Ok(Self { order, spans })
    }

    pub fn of_boxes(boxes: impl Iterator<Item = [u32; 4]>, order: Order) -> Self {
        let mut spans = Vec::new();
        for [first_line, start, end_line, end] in boxes.map(|sides| order.by_lines(sides)) {
            if start < end {
                spans.extend((first_line..end_line).map(|line| Span { line, pixels: start..end }));
            }
        }
        spans.sort_unstable_by_key(|span| (span.line, span.pixels.start));
        spans.dedup_by(|next, span| {
            let touches = next.line == span.line && next.pixels.start <= span.pixels.end;
            if touches {
                span.pixels.end = span.pixels.end.max(next.pixels.end);
            }
            touches
        });
        Self { order, spans }
    }

    /// Returns the left, top, right and bottom of each span.
    pub fn boxes(&self) -> impl Iterator<Item = [u32; 4]> {
        self.spans
            .iter()
            .map(|span| self.order.by_lines([span.line, span.pixels.start, span.line + 1, span.pixels.end]))
    }

    pub fn bounds(&self) -> Option<[u32; 4]> {
        self.boxes().reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
    }

    pub fn area(&self) -> usize {
        self.spans.iter().map(|span| span.pixels.len()).sum()
    }

    /// Returns the counts for a box that holds it all.
    pub fn counts(&self, sides: [u32; 4]) -> Vec<u64> {
        let [first_line, first, end_line, end] = self.order.by_lines(sides).map(u64::from);
        let mut counts = Vec::new();
        let mut at = 0;
        for span in &self.spans {
            let start =
                (u64::from(span.line) - first_line) * (end - first) + u64::from(span.pixels.start) - first;
            let len = span.pixels.len() as u64;
            match counts.last_mut() {
                Some(last) if start == at => *last += len,
                _ => counts.extend([start - at, len]),
            }
            at = start + len;
        }
        let rest = (end_line - first_line) * (end - first) - at;
        if rest > 0 {
            counts.push(rest);
        }
        counts
    }
}

/// Reads COCO's text for counts. Each letter has five bits, and from the fourth on a count is a difference.
pub fn unpacked(text: &str) -> Option<Vec<u64>> {
    let mut counts: Vec<u64> = Vec::new();
    let mut number = 0_i64;
    let mut bits = 0;
    for letter in text.bytes() {
        let digit = i64::from(letter.checked_sub(b'0').filter(|&digit| digit < 64 && bits < 55)?);
        number |= (digit & 31) << bits;
        bits += 5;
        if digit & 32 == 0 {
            let signed = number << (64 - bits) >> (64 - bits);
            let base = if counts.len() > 2 { counts[counts.len() - 2] } else { 0 };
            counts.push(base.checked_add_signed(signed)?);
            number = 0;
            bits = 0;
        }
    }
    (bits == 0).then_some(counts)
}

/// Writes counts as COCO's text, which `unpacked` reads.
pub fn packed(counts: &[u64]) -> String {
    let mut text = String::new();
    for (index, &count) in counts.iter().enumerate() {
        let base = if index > 2 { counts[index - 2] } else { 0 };
        let mut number = count as i64 - base as i64;
        loop {
            let digit = (number & 31) as u8;
            number >>= 5;
            let sign_extension = if digit & 16 == 0 { 0 } else { -1 };
            let is_last = number == sign_extension;
            text.push(char::from(b'0' + digit + if is_last { 0 } else { 32 }));
            if is_last {
                break;
            }
        }
    }
    text
}
