//! Writes TIFFs in every layout, with none of gpublur's code.

use std::io::Write;

pub const UNSIGNED: u16 = 1;
pub const SIGNED: u16 = 2;
pub const FLOAT: u16 = 3;
pub const PLAIN: u16 = 1;
pub const LZW: u16 = 5;
pub const DEFLATE: u16 = 8;

#[derive(Clone, Debug)]
pub struct Tiff {
    pub size: [usize; 2],
    pub samples: usize,
    pub kind: u16,
    pub bytes: usize,
    /// With no width, the chunks are strips.
    pub chunk: [usize; 2],
    pub compression: u16,
    pub predictor: u16,
    pub is_planar: bool,
    pub is_big_endian: bool,
    pub photometric: u16,
    pub no_data: Option<&'static str>,
}

impl Tiff {
    pub fn grey(size: [usize; 2], kind: u16, bytes: usize) -> Self {
        Self {
            size,
            samples: 1,
            kind,
            bytes,
            chunk: [32, 16],
            compression: DEFLATE,
            predictor: 1,
            is_planar: false,
            is_big_endian: false,
            photometric: 1,
            no_data: None,
        }
    }

    fn ordered(&self, number: u64, bytes: usize) -> Vec<u8> {
        if self.is_big_endian {
            number.to_be_bytes()[8 - bytes..].into()
        } else {
            number.to_le_bytes()[..bytes].into()
        }
    }

    fn row(&self, values: &[f64], step: usize) -> Vec<u8> {
        let bits = |&value: &f64| match (self.kind, self.bytes) {
            (FLOAT, 2) => half::f16::from_f64(value).to_bits().into(),
            (FLOAT, _) => (value as f32).to_bits().into(),
            _ => value as i64 as u64,
        };
        let mut numbers: Vec<u64> = values.iter().map(bits).collect();
        let mut bytes = self.bytes;
        if self.predictor == 3 {
            numbers =
                (0..bytes).rev().flat_map(|rank| numbers.iter().map(move |own| own >> (8 * rank))).collect();
            bytes = 1;
        }
        for index in (step..numbers.len()).rev().filter(|_| self.predictor > 1) {
            numbers[index] = numbers[index].wrapping_sub(numbers[index - step]);
        }
        numbers.into_iter().flat_map(|number| self.ordered(number, bytes)).collect()
    }

    fn compressed(&self, rows: Vec<u8>) -> Vec<u8> {
        match self.compression {
            LZW => {
                weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8).encode(&rows).unwrap()
            }
            DEFLATE => {
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(&rows).unwrap();
                encoder.finish().unwrap()
            }
            _ => rows,
        }
    }

    /// Returns the file whose samples are what `value` gives for each x, y and band.
    pub fn of(&self, value: impl Fn(usize, usize, usize) -> f64) -> Vec<u8> {
        let [width, height] = self.size;
        let is_tiled = self.chunk[0] > 0;
        let [across, down] = [if is_tiled { self.chunk[0] } else { width }, self.chunk[1]];
        let step = if self.is_planar { 1 } else { self.samples };
        let mut file =
            [if self.is_big_endian { b"MM".into() } else { b"II".into() }, self.ordered(42, 2), vec![0; 4]]
                .concat();
        let mut offsets = Vec::new();
        let mut lengths = Vec::new();
        for first in (0..self.samples).step_by(step) {
            for (top, left) in (0..height)
                .step_by(down)
                .flat_map(|top| (0..width).step_by(across).map(move |left| (top, left)))
            {
                let row = |y: usize| {
                    let sample = |index: usize| value(left + index / step, y, first + index % step);
                    self.row(&(0..across * step).map(sample).collect::<Vec<_>>(), step)
                };
                let end = if is_tiled { top + down } else { height.min(top + down) };
                let chunk = self.compressed((top..end).flat_map(row).collect());
                offsets.push(file.len());
                lengths.push(chunk.len());
                file.extend(chunk);
            }
        }
        let colours = if self.photometric == 2 { 3 } else { 1 };
        let mut tags = vec![
            (256, vec![width]),
            (257, vec![height]),
            (258, vec![8 * self.bytes; self.samples]),
            (259, vec![self.compression.into()]),
            (262, vec![self.photometric.into()]),
            (277, vec![self.samples]),
            (284, vec![1 + usize::from(self.is_planar)]),
            (317, vec![self.predictor.into()]),
            (338, vec![0; self.samples - colours]),
            (339, vec![self.kind.into(); self.samples]),
            (42113, self.no_data.iter().flat_map(|text| text.bytes().chain([0])).map(usize::from).collect()),
        ];
        if is_tiled {
            tags.extend([(322, vec![across]), (323, vec![down]), (324, offsets), (325, lengths)]);
        } else {
            tags.extend([(273, offsets), (278, vec![down]), (279, lengths)]);
        }
        tags.retain(|(_, values)| !values.is_empty());
        tags.sort();
        self.with_directory(file, &tags)
    }

    fn with_directory(&self, mut file: Vec<u8>, tags: &[(u64, Vec<usize>)]) -> Vec<u8> {
        let mut directory = self.ordered(tags.len() as u64, 2);
        for (tag, values) in tags {
            let (kind, size) = if *tag == 42113 { (2, 1) } else { (4, 4) };
            let mut bytes: Vec<u8> =
                values.iter().flat_map(|&value| self.ordered(value as u64, size)).collect();
            if bytes.len() > 4 {
                let offset = self.ordered(file.len() as u64, 4);
                file.extend(std::mem::replace(&mut bytes, offset));
            }
            bytes.resize(4, 0);
            directory.extend(
                [self.ordered(*tag, 2), self.ordered(kind, 2), self.ordered(values.len() as u64, 4), bytes]
                    .concat(),
            );
        }
        let start = self.ordered(file.len() as u64, 4);
        file[4..8].copy_from_slice(&start);
        [file, directory, vec![0; 4]].concat()
    }
}
