//! YUV4MPEG2: a line of parameters, and then each frame's planes as they are.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::stream::FrameStream;
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::codec::interface::Decoded;
use crate::error::{Error, Result};
use crate::image::metadata::{Metadata, Timing};
use crate::image::video::{Clip, Video, usual_matrix};
use crate::image::{Channels, Depth, Image, Shape};

const Y4M: Format = Format::Y4m;
const MAX_LINE: u64 = 1024;
const SUBSAMPLINGS: [(&str, Option<[usize; 2]>); 4] =
    [("420", Some([2, 2])), ("422", Some([2, 1])), ("444", Some([1, 1])), ("mono", None)];

pub struct Y4mReader<R> {
    reader: BufReader<R>,
    luma: Shape,
    pub clip: Arc<Clip>,
    done: usize,
}

pub fn open(name: &Path, reader: impl Read + Send + 'static, max_pixels: u64) -> Result<FrameStream> {
    FrameStream::spawn(name, Y4M, move || {
        let mut reader = Y4mReader::new(reader, max_pixels)?;
        Ok(move || reader.next(|| Ok(None)))
    })
}

/// Returns the subsampling and the bits that a `C` parameter names.
fn layout(name: &str) -> Option<(Option<[usize; 2]>, u32)> {
    let (rest, subsampling) =
        SUBSAMPLINGS.iter().find_map(|&(start, own)| Some((name.strip_prefix(start)?, own)))?;
    let bits = if matches!(rest, "" | "jpeg" | "mpeg2" | "paldv") {
        8
    } else {
        rest.trim_start_matches('p').parse().ok()?
    };
    (8..=16).contains(&bits).then_some((subsampling, bits))
}

/// Returns the next line, or `None` at the end of the input.
fn line(reader: &mut impl BufRead) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    reader.take(MAX_LINE).read_until(b'\n', &mut bytes).map_err(|error| Error::io("read", &error))?;
    match bytes.pop() {
        None => Ok(None),
        Some(b'\n') => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Some(_) => Err(corrupt(Y4M, "it ends inside a header, or that is damaged")),
    }
}

impl<R: Read> Y4mReader<R> {
    pub fn new(reader: R, max_pixels: u64) -> Result<Self> {
        let mut reader = BufReader::new(reader);
        let header = line(&mut reader)?.ok_or_else(|| corrupt(Y4M, "it has no frames"))?;
        let words: Vec<&str> = header.split(' ').skip(1).filter(|word| !word.is_empty()).collect();
        let value = |letter: char| words.iter().find_map(|word| word.strip_prefix(letter));
        let side = |letter| {
            value(letter)
                .and_then(|side| side.parse().ok())
                .ok_or_else(|| corrupt(Y4M, "its size is damaged"))
        };
        let name = value('C').unwrap_or("420");
        let (subsampling, bits) =
            layout(name).ok_or_else(|| unsupported(Y4M, format_args!("the planes {name:.20}")))?;
        let depth = if bits > 8 { Depth::U16 } else { Depth::U8 };
        let luma = Shape::new(side('W')?, side('H')?, Channels::Grey, depth)?.within(max_pixels)?;
        let clip = Clip {
            subsampling,
            bits,
            is_full_range: words.contains(&"XCOLORRANGE=FULL")
                || (subsampling.is_none() && !words.contains(&"XCOLORRANGE=LIMITED")),
            matrix: usual_matrix(luma),
            states_matrix: false,
            rate: value('F').and_then(|rate| fraction(rate, ':')).unwrap_or([25, 1]),
            parameters: words
                .iter()
                .filter(|word| !word.starts_with(['W', 'H']))
                .map(|word| word.to_string())
                .collect(),
            film: None,
        };
        Ok(Self { reader, luma, clip: Arc::new(clip), done: 0 })
    }

    /// Reads a frame, and then asks for its `time`.
    pub fn next(&mut self, time: impl FnOnce() -> Result<Option<i64>>) -> Result<Option<Decoded>> {
        let Some(header) = line(&mut self.reader)? else { return Ok(None) };
        if !header.starts_with("FRAME") {
            return Err(corrupt(Y4M, format_args!("frame {} does not start where it should", self.done)));
        }
        let mut plane = |[across, down]: [usize; 2]| {
            let shape = Shape {
                width: self.luma.width.div_ceil(across),
                height: self.luma.height.div_ceil(down),
                ..self.luma
            };
            Image::filled(shape, |bytes| {
                self.reader.read_exact(bytes).map_err(|error| match error.kind() {
                    io::ErrorKind::UnexpectedEof => {
                        corrupt(Y4M, format_args!("it ends inside frame {}", self.done))
                    }
                    _ => Error::io("read", &error),
                })
            })
        };
        let mut image = plane([1, 1])?;
        image.bands =
            self.clip.subsampling.iter().flat_map(|&own| [own; 2]).map(plane).collect::<Result<_>>()?;
        self.done += 1;
        let metadata = Metadata {
            timing: Some(Timing {
                delay: Duration::from_secs(self.clip.rate[1].into()) / self.clip.rate[0],
                plays: 0,
            }),
            video: Some(Video { clip: self.clip.clone(), is_planar: true, time: time()? }),
            ..Metadata::default()
        };
        Ok(Some(Decoded { image: image.with_metadata(metadata), losses: Vec::new() }))
    }
}

/// Parses two numbers above 0 with this mark between them.
pub fn fraction(text: &str, mark: char) -> Option<[u32; 2]> {
    let (top, bottom) = text.split_once(mark)?;
    Some([top.parse().ok()?, bottom.parse().ok()?]).filter(|parts| !parts.contains(&0))
}

/// Returns the parameters for frames that did not come with any.
pub fn parameters(clip: &Clip) -> Vec<String> {
    let name = SUBSAMPLINGS.iter().find(|own| own.1 == clip.subsampling).map_or("444", |own| own.0);
    let detail = match (clip.bits, name) {
        (8, "420") => "jpeg".into(),
        (8, _) => String::new(),
        (bits, "mono") => bits.to_string(),
        (bits, _) => format!("p{bits}"),
    };
    let range = if clip.is_full_range { "FULL" } else { "LIMITED" };
    vec![
        format!("F{}:{}", clip.rate[0], clip.rate[1]),
        "Ip".into(),
        "A1:1".into(),
        format!("C{name}{detail}"),
        format!("XCOLORRANGE={range}"),
    ]
}

pub fn header(luma: Shape, clip: &Clip) -> String {
    let words: String = clip.parameters.iter().flat_map(|word| [" ", word]).collect();
    format!("YUV4MPEG2 W{} H{}{words}\n", luma.width, luma.height)
}
