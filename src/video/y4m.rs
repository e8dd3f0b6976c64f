//! YUV4MPEG2: a line of parameters, and then each frame's planes as they are.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::raw;
use super::stream::FrameStream;
use crate::codec::failure::{corrupt, unsupported};
use crate::codec::format::Format;
use crate::codec::interface::Decoded;
use crate::error::{Error, Result};
use crate::image::metadata::video::{Clip, Field, Layout, SQUARE, Video, usual_matrix};
use crate::image::{Channels, Depth, Shape};

const Y4M: Format = Format::Y4m;
const MAX_LINE: u64 = 1024;
const SUBSAMPLINGS: [(&str, Option<[usize; 2]>); 4] =
    [("420", Some([2, 2])), ("422", Some([2, 1])), ("444", Some([1, 1])), ("mono", None)];

struct Y4mReader<R> {
    reader: BufReader<R>,
    luma: Shape,
    clip: Arc<Clip>,
    pixel_aspect: [u32; 2],
    done: usize,
}

pub fn open(name: &Path, reader: impl Read + Send + 'static, max_pixels: u64) -> Result<FrameStream> {
    FrameStream::spawn(name, Y4M, move || {
        let mut reader = Y4mReader::new(reader, max_pixels)?;
        Ok(move || reader.next())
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
    fn new(reader: R, max_pixels: u64) -> Result<Self> {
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
        let luma = Shape::new(side('W')?, side('H')?, Channels::Grey, Depth::U8)?.within(max_pixels)?;
        let is_full_range = words.contains(&"XCOLORRANGE=FULL")
            || (subsampling.is_none() && !words.contains(&"XCOLORRANGE=LIMITED"));
        let clip = Clip {
            layout: Layout {
                is_rgb: false,
                subsampling,
                has_alpha: false,
                bits,
                is_full_range,
                matrix: usual_matrix(luma),
            },
            states_matrix: false,
            first_field: match value('I') {
                Some("t") => Some(Field::Top),
                Some("b") => Some(Field::Bottom),
                _ => None,
            },
            rate: value('F').and_then(|rate| fraction(rate, ':')).unwrap_or([25, 1]),
            parameters: words
                .iter()
                .filter(|word| !word.starts_with(['W', 'H']))
                .map(|word| word.to_string())
                .collect(),
            file: None,
        };
        let pixel_aspect = value('A').and_then(|aspect| fraction(aspect, ':')).unwrap_or(SQUARE);
        Ok(Self { reader, luma, clip: Arc::new(clip), pixel_aspect, done: 0 })
    }

    fn next(&mut self) -> Result<Option<Decoded>> {
        let Some(header) = line(&mut self.reader)? else { return Ok(None) };
        if !header.starts_with("FRAME") {
            return Err(corrupt(Y4M, format_args!("frame {} does not start where it should", self.done)));
        }
        let image = raw::read(&mut self.reader, self.luma, self.clip.layout)?;
        let image = image.ok_or_else(|| corrupt(Y4M, format_args!("it ends inside frame {}", self.done)))?;
        self.done += 1;
        let video =
            Video { clip: self.clip.clone(), is_planar: true, time: None, pixel_aspect: self.pixel_aspect };
        Ok(Some(Decoded { image: image.with_metadata(raw::metadata_of(video)), losses: Vec::new() }))
    }
}

/// Parses two numbers above 0 with this mark between them.
pub fn fraction(text: &str, mark: char) -> Option<[u32; 2]> {
    let (top, bottom) = text.split_once(mark)?;
    Some([top.parse().ok()?, bottom.parse().ok()?]).filter(|parts| !parts.contains(&0))
}

/// Returns the parameters for frames that did not come with any.
fn parameters(clip: &Clip) -> Vec<String> {
    let layout = clip.layout;
    let name = SUBSAMPLINGS.iter().find(|own| own.1 == layout.subsampling).map_or("444", |own| own.0);
    let is_sited_left =
        clip.file.as_ref().is_some_and(|file| file.chroma_location.as_deref() == Some("left"));
    let detail = match (layout.bits, name) {
        (8, "420") if is_sited_left => "mpeg2".into(),
        (8, "420") => "jpeg".into(),
        (8, _) => String::new(),
        (bits, "mono") => bits.to_string(),
        (bits, _) => format!("p{bits}"),
    };
    let range = if layout.is_full_range { "FULL" } else { "LIMITED" };
    let fields = match clip.first_field {
        None => "Ip",
        Some(Field::Top) => "It",
        Some(Field::Bottom) => "Ib",
    };
    let [frames, seconds] = clip.rate;
    vec![
        format!("F{frames}:{seconds}"),
        fields.into(),
        "A1:1".into(),
        format!("C{name}{detail}"),
        format!("XCOLORRANGE={range}"),
    ]
}

pub fn header(luma: Shape, clip: &Clip, pixel_aspect: [u32; 2]) -> String {
    let mut words = if clip.parameters.is_empty() { parameters(clip) } else { clip.parameters.clone() };
    for word in &mut words {
        if word.strip_prefix('A').and_then(|aspect| fraction(aspect, ':')).is_some() {
            *word = format!("A{}:{}", pixel_aspect[0], pixel_aspect[1]);
        } else if clip.first_field.is_none() && (word == "It" || word == "Ib") {
            *word = "Ip".into();
        }
    }
    format!("YUV4MPEG2 W{} H{} {}\n", luma.width, luma.height, words.join(" "))
}
