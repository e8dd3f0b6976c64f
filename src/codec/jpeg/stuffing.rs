//! Passes over coded data, in which a zero follows each 0xff that is no marker.
//!
//! Those come every hundred bytes or so, and a branch for each would take most of the host's time on a file.

use crate::simd::{Isa, vectorized};

const RUN: usize = 32;

#[inline(always)]
fn run_at(bytes: &[u8], start: usize) -> &[u8; RUN] {
    bytes[start..].first_chunk().expect("the caller has left room")
}

/// Returns the place of the first 0xff that no zero follows.
pub fn next_marker(isa: Isa, bytes: &[u8]) -> Option<usize> {
    let mut start = 0;
    vectorized!(isa, {
        while let Some(ahead) = bytes.get(start..start + RUN + 1) {
            if isa.places_of(0xff, run_at(ahead, 0)) & !isa.places_of(0, run_at(ahead, 1)) != 0 {
                break;
            }
            start += RUN;
        }
    });
    (start..bytes.len()).find(|&at| bytes[at] == 0xff && bytes.get(at + 1) != Some(&0))
}

/// Copies the data without the zeros, up to its first marker or until the target is full. Returns the bytes that it has
/// read and those that it has made. It may spoil the rest of the target.
pub fn unstuff(isa: Isa, data: &[u8], target: &mut [u8]) -> [usize; 2] {
    vectorized!(isa, {
        let mut read = 0;
        let mut made = 0;
        loop {
            while let Some(ahead) = data.get(read..read + 2 * RUN + 2)
                && let Some(room) = target.get_mut(made..made + 2 * RUN + 1)
            {
                let places = isa.places_of(0xff, run_at(ahead, 0));
                let first = places.trailing_zeros() as usize;
                // The usual run has one 0xff at most, and its zero lies in the run too.
                let has_zero = isa.places_of(0, run_at(ahead, 0)) >> 1;
                room[..RUN].copy_from_slice(run_at(ahead, 0));
                if places & (places.wrapping_sub(1) | !has_zero) != 0 {
                    read += first;
                    made += first;
                    break;
                }
                room[first + 1..][..RUN].copy_from_slice(run_at(ahead, first + 2));
                read += RUN;
                made += RUN - usize::from(places != 0);
            }
            match data[read..] {
                [byte @ 0xff, 0, ..] | [byte @ 0..=0xfe, ..] if made < target.len() => {
                    target[made] = byte;
                    read += 1 + usize::from(byte == 0xff);
                    made += 1;
                }
                _ => return [read, made],
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stuffing_of_any_density_is_passed_over_up_to_a_marker() {
        for (isa, period) in Isa::all().into_iter().flat_map(|isa| (1..70).map(move |period| (isa, period))) {
            let plain: Vec<u8> =
                (0..500 + period).map(|at| if at % period == 0 { 0xff } else { at as u8 % 3 }).collect();
            let mut data: Vec<u8> = plain
                .iter()
                .flat_map(|&byte| [byte, 0].into_iter().take(1 + usize::from(byte == 0xff)))
                .collect();
            let len = data.len();
            assert_eq!(next_marker(isa, &data), None);
            data.extend([0xff, 0xd0]);
            data.resize(len + 2 * period, 1);
            let mut target = vec![0; plain.len() + period];
            assert_eq!(next_marker(isa, &data), Some(len));
            assert_eq!(unstuff(isa, &data, &mut target), [len, plain.len()]);
            assert_eq!(target[..plain.len()], plain);
        }
    }
}
