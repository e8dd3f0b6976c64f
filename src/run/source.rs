//! Where frames come from: an image or an array in memory, a file, a stream, a drawn mask or a mesh.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use super::backlog::Backlog;
use super::source_frame::SourceFrame;
use crate::codec::failure::Attempt;
use crate::codec::file_options::FileOptions;
use crate::codec::format::Format;
use crate::codec::input::{self, InputFile, Opening};
use crate::codec::interface::{Decoded, Header, Reader, Undecoded};
use crate::codec::mesh;
use crate::codec::sniff::sniff;
use crate::codec::tiff::page::Page;
use crate::codec::tiff::pages::Pages;
use crate::color::yuv;
use crate::device::Backend;
use crate::device::strided::ArrayView;
use crate::error::{Error, Result};
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;
use crate::image::metadata::video::{BT_709, Clip, SQUARE};
use crate::image::orientation::Orientation;
use crate::image::window::Window;
use crate::image::{Image, Shape};
use crate::ops::mask::plan::MaskPlan;
use crate::ops::mask::{self, Mask};
use crate::ops::voxelize::Voxelize;
use crate::ops::voxelize::grid::Grid;
use crate::ops::voxelize::slicer::Slicer;
use crate::outcome::Outcome;
use crate::outcome::warning::Warning;
use crate::region::patch::Patch;
use crate::region::placement::{Meaning, Placement};
use crate::step::session::{Session, on_cpu};
use crate::video::stream::{FRAMES_AHEAD, FrameStream};
use crate::video::{self, Joined};

pub enum Source {
    Image(Image),
    Array(ArrayView),
    File(InputFile),
    Stream(FrameStream),
    /// A mask on a canvas of this shape.
    Drawing(Mask, Shape),
    Mesh(InputFile, Voxelize),
}

/// A source whose header has been read.
pub struct Opened<'a> {
    /// It describes the frames that will come, so it counts one if `--frame` picks one.
    pub header: Header,
    /// The number of the first frame that will come.
    pub first: usize,
    /// Whether that one was picked from several.
    pub is_picked: bool,
    /// The number of frames that the source has in all, if that is known.
    pub source_frames: Option<usize>,
    pub orientation: Orientation,
    /// The time of what has been done so far.
    pub outcome: Outcome,
    feed: Feed<'a>,
}

#[allow(clippy::large_enum_variant, reason = "a file has only one")]
enum Feed<'a> {
    Image(&'a Image),
    Array(ArrayView),
    File {
        reader: Reader<'a>,
        ahead: Option<Ahead<'a>>,
    },
    /// A TIFF, with the first page that is read.
    Pages {
        pages: Pages<'a>,
        page: Page<'a>,
        ahead: Option<Decoded>,
    },
    Stream(&'a FrameStream),
    Drawing(MaskPlan, Option<Patch>),
    Mesh {
        grid: Grid,
        warnings: Vec<Warning>,
    },
}

/// The first frame of a file, as far as the host has taken it.
#[allow(clippy::large_enum_variant, reason = "a file has only one")]
enum Ahead<'a> {
    Decoded(Decoded),
    ForGpu(Undecoded<'a>),
}

impl Source {
    /// Opens whatever a path names: an image, a video, joined pictures on a pipe, or numbered files.
    pub fn of_path(path: &Path, options: &FileOptions) -> Result<Self> {
        Self::of_path_or_spool(path, None, options).map_err(|error| error.about(input::name(path)))
    }

    /// Copies the bytes of an image file.
    pub fn of_bytes(bytes: &[u8], options: &FileOptions) -> Result<Self> {
        let format = sniff(bytes, options.format)?;
        Ok(Self::File(InputFile::of_bytes(bytes.into(), Some(format))))
    }

    /// The `spool` is a temporary file with all that a pipe held, so that it can be read twice.
    fn of_path_or_spool(path: &Path, mut spool: Option<File>, options: &FileOptions) -> Result<Self> {
        if let Some(mut stream) = video::open_numbered(path, options)? {
            stream.origin = Some((path.into(), None));
            return Ok(Self::Stream(stream));
        }
        let mut opening = match &spool {
            Some(spool) => Opening::of_spool(path, spool)?,
            None => Opening::of(path)?,
        };
        if opening.is_pipe && options.is_read_twice && spool.is_none() {
            opening = Opening::of_spool(path, spool.insert(opening.spooled()?))?;
        }
        let can_rewind = !opening.is_pipe || spool.is_some();
        let mut source = Self::of_opening(opening, options)?;
        if let Self::Stream(stream) = &mut source {
            stream.origin = can_rewind.then(|| (path.into(), spool));
        }
        Ok(source)
    }

    fn of_opening(opening: Opening, options: &FileOptions) -> Result<Self> {
        let path = opening.path;
        let name = input::name(path);
        let max_pixels = options.max_pixels;
        let is_mjpeg = path
            .extension()
            .is_some_and(|own| own.as_encoded_bytes().to_ascii_lowercase().starts_with(b"mj"));
        match opening.format(options.format)? {
            Format::Y4m => video::open_y4m(name, opening.into_reader(), max_pixels).map(Self::Stream),
            format if format.is_video() && opening.is_pipe => Err(Error::unsupported(format!(
                "{format} cannot be read from a pipe; name its file, or pipe it as y4m"
            ))),
            format if format.is_video() || opening.is_image_sequence() => {
                video::open_file(path, format, max_pixels).map(Self::Stream)
            }
            format if format.can_be_joined() && (opening.is_pipe || is_mjpeg) => {
                Ok(match video::open_joined(name, format, opening.into_reader(), options)? {
                    Joined::Still(input) => Self::File(input),
                    Joined::Stream(stream) => Self::Stream(stream),
                })
            }
            format => opening.whole(Some(format)).map(Self::File),
        }
    }

    /// Makes it ready to be read again.
    pub fn rewind(&mut self, options: &FileOptions) -> Result<()> {
        let Self::Stream(stream) = self else { return Ok(()) };
        let (path, spool) =
            stream.origin.take().ok_or_else(|| Error::unsupported("this pipe cannot be read twice"))?;
        // If one frame was picked, the stream's reader has not come to the end, and it shares the spool's position.
        if spool.is_some() && options.frame.is_some() {
            while let Ok(Some(_)) = stream.next() {}
        }
        *self = Self::of_path_or_spool(&path, spool, options)?;
        Ok(())
    }

    pub fn input(&self) -> Option<&InputFile> {
        match self {
            Self::File(input) | Self::Mesh(input, _) => Some(input),
            Self::Image(_) | Self::Array(_) | Self::Stream(_) | Self::Drawing(..) => None,
        }
    }

    /// Returns the format of an image file. A stream has none here.
    pub fn file_format(&self) -> Option<Format> {
        self.input()?.format
    }

    pub fn stream(&self) -> Option<&FrameStream> {
        if let Self::Stream(stream) = self { Some(stream) } else { None }
    }

    /// Returns the format that its frames are written in, unless another is named.
    pub fn usual_format(&self, options: &FileOptions) -> Format {
        match self {
            Self::File(input) => input.usual_format(options),
            Self::Stream(stream) => stream.format.usual_for_sequence(),
            Self::Mesh(..) => Format::Tiff,
            Self::Image(_) | Self::Array(_) | Self::Drawing(..) => Format::Png,
        }
    }

    /// Reads the header, and refuses a source that is over the limit or lacks the frame that is asked for.
    pub fn open<'a>(&'a self, options: &'a FileOptions) -> Result<Opened<'a>> {
        let start = Instant::now();
        let still = |shape| Header { shape, frames: Some(1), scratch_bytes: 0 };
        let (mut header, feed) = match self {
            Self::Image(image) => (still(image.shape()), Feed::Image(image)),
            Self::Array(view) => (still(view.shape), Feed::Array(*view)),
            Self::File(input) if input.format == Some(Format::Tiff) => {
                let pages = Pages::find(input.image_parts()?.1)?;
                let (page, header) = pages.first(options)?;
                (header, Feed::Pages { pages, page, ahead: None })
            }
            Self::File(input) => {
                let reader = input.reader(options)?;
                (reader.header, Feed::File { reader, ahead: None })
            }
            Self::Stream(stream) => {
                // Frames wait on both sides of the steps, each with its chroma.
                let scratch_bytes = 3 * (2 * FRAMES_AHEAD + 2) * stream.shape.bytes();
                (Header { shape: stream.shape, frames: stream.total, scratch_bytes }, Feed::Stream(stream))
            }
            Self::Drawing(mask, canvas) => {
                let (plan, patch) = mask.plan_drawing(canvas.within(options.max_pixels)?)?;
                (still(plan.target), Feed::Drawing(plan, patch))
            }
            Self::Mesh(input, voxelize) => {
                let triangles = mesh::decode(input.bytes()?, voxelize.surface)?;
                let mut warnings = Vec::new();
                let grid = voxelize.grid(&triangles, options.max_pixels, &mut warnings)?;
                let scratch_bytes =
                    size_of_val(&grid.triangles[..]) + grid.slab_depth(0) * grid.slice().bytes();
                let header = Header { shape: grid.slice(), frames: Some(grid.size[2]), scratch_bytes };
                (header, Feed::Mesh { grid, warnings })
            }
        };
        let mut first = 0;
        let mut is_picked = false;
        let mut outcome = Outcome::default();
        let source_frames = header.frames;
        let orientation = match &feed {
            Feed::File { reader, .. } => reader.orientation,
            Feed::Pages { page, .. } => page.orientation,
            _ => Orientation::UPRIGHT,
        };
        if options.frame.is_some() {
            first = options.only_frame(header.frames)?;
            is_picked = header.frames != Some(1);
            header.frames = Some(1);
        }
        if self.input().is_some() {
            outcome.add_time("read", start.elapsed());
        }
        Ok(Opened { header, first, is_picked, source_frames, orientation, outcome, feed })
    }
}

impl<'a> Opened<'a> {
    /// Returns a TIFF's pages, and the first that will come.
    pub fn pages(&self) -> Option<(&Pages<'a>, &Page<'a>)> {
        if let Feed::Pages { pages, page, .. } = &self.feed { Some((pages, page)) } else { None }
    }

    /// Returns how a frame of this shape, which comes after so many others, lies in the source.
    pub fn placing(&self) -> impl Fn(Shape, usize) -> Placement + use<> {
        let first = self.first;
        let orientation = self.orientation;
        let is_still = self.source_frames == Some(1);
        let pixel_aspect = if let Feed::Stream(stream) = self.feed { stream.pixel_aspect } else { SQUARE };
        let page = self.pages().map(|(_, page)| page);
        let masked_depth = page.and_then(|page| page.metadata.raster.masked_depth());
        let is_slice = !is_still && page.is_some_and(|page| page.metadata.raster.is_slice);
        let meaning = match page.filter(|page| page.holds_measurements()) {
            Some(page) if page.metadata.raster.nodata.is_some() => Meaning::WithNoData,
            _ if is_slice => Meaning::Slice,
            Some(_) => Meaning::Measurements,
            None => Meaning::Light,
        };
        move |shape, index| Placement {
            meaning,
            stated_depth: masked_depth.unwrap_or(shape.depth),
            frame: (!is_still).then_some(first + index),
            orientation,
            pixel_aspect,
            ..Placement::of_source(shape)
        }
    }

    /// Returns what is known so far to be left out of the first frame.
    pub fn losses(&self) -> Vec<Loss> {
        match &self.feed {
            Feed::File { ahead: Some(Ahead::Decoded(decoded)), .. }
            | Feed::Pages { ahead: Some(decoded), .. } => {
                [&decoded.losses[..], &decoded.image.metadata().left_out].concat()
            }
            Feed::File { ahead: Some(Ahead::ForGpu(undecoded)), .. } => undecoded.metadata.left_out.clone(),
            Feed::Pages { page, .. } => [&page.losses[..], &page.metadata.left_out].concat(),
            _ => Vec::new(),
        }
    }

    /// Does the host's part of reading the first frame, which can overlap the start of CUDA. If the
    /// work `may_use_gpu`, that part is as small as the GPU's decoder allows.
    pub fn read_ahead(&mut self, options: &FileOptions, may_use_gpu: bool) -> Result<()> {
        let start = Instant::now();
        if let Feed::Pages { page, ahead, .. } = &mut self.feed {
            let offer = may_use_gpu.then(|| page.offer_to_gpu().and(options.offer_to_gpu(page.shape)));
            if !matches!(offer, Some(Ok(()))) {
                *ahead = Some(page.read(Window::whole(page.shape))?.displayed()?);
                self.outcome.add_time(on_cpu("decode", offer.and_then(Attempt::err)), start.elapsed());
            }
        }
        let Feed::File { reader, ahead } = &mut self.feed else { return Ok(()) };
        let prepared = match may_use_gpu.then(|| options.offer_to_gpu(self.header.shape)) {
            Some(Ok(())) => reader.for_gpu(),
            Some(Err(declined)) if reader.has_gpu_decoder() => Some(Err(declined)),
            _ => None,
        };
        if let Some(Ok(undecoded)) = prepared {
            *ahead = Some(Ahead::ForGpu(undecoded));
            self.outcome.add_time("parse", start.elapsed());
            return Ok(());
        }
        let frame = reader.frame(self.first)?.ok_or_else(|| FileOptions::no_such_frame(self.first, None))?;
        *ahead = Some(Ahead::Decoded(frame));
        self.outcome.add_time(on_cpu("decode", prepared.and_then(Attempt::err)), start.elapsed());
        Ok(())
    }

    /// Decodes the first frame on the CPU after all, unless the GPU's decoder is likely to find it sound.
    pub fn check_ahead(&mut self, options: &FileOptions) -> Result<()> {
        match &self.feed {
            Feed::File { ahead: Some(Ahead::ForGpu(own)), .. } if !(own.looks_sound)() => {
                self.read_ahead(options, false)
            }
            _ => Ok(()),
        }
    }

    /// Returns a function that puts each frame on the session's device. A video's frames become RGB
    /// unless it `keeps_planes`.
    pub fn frames<'s>(
        self,
        session: &'s Session,
        backlog: &'s Backlog,
        keeps_planes: bool,
    ) -> Result<FrameMaker<'s>>
    where
        'a: 's,
    {
        let first = self.first;
        Ok(match self.feed {
            Feed::Image(image) => Box::new(move |_| SourceFrame::upload(session, image.clone()).map(Some)),
            Feed::Array(view) => Box::new(move |_| {
                // Nothing says whether an array's floats are linear light, so they go through no curve.
                let metadata = Metadata { is_bare: view.shape.depth.is_float(), ..Metadata::default() };
                Ok(Some(SourceFrame::new(view.read(&session.backend())?, metadata)))
            }),
            Feed::Stream(stream) => Box::new(move |index| {
                if let Some(image) = backlog.get(index) {
                    return SourceFrame::upload(session, image).map(Some);
                }
                let skipped = if index == 0 { Some(first) } else { None };
                let Some(image) = read_stream(session, stream, skipped, keeps_planes)? else {
                    return Ok(None);
                };
                if session.backend().is_gpu() {
                    backlog.keep(index, image.clone());
                }
                SourceFrame::upload(session, image).map(Some)
            }),
            Feed::File { mut reader, mut ahead } => {
                Box::new(move |index| read_file(session, &mut reader, ahead.take(), first + index))
            }
            Feed::Pages { pages, mut page, mut ahead } => Box::new(move |index| {
                if let Some(decoded) = ahead.take() {
                    return SourceFrame::of_decoded(session, decoded).map(Some);
                }
                if index > 0 {
                    page = pages.page(first + index, session.options)?;
                    page.check_limit(session.options.max_pixels)?;
                }
                SourceFrame::of_page(session, &page, Window::whole(page.shape)).map(Some)
            }),
            Feed::Drawing(plan, patch) => Box::new(move |_| {
                let buffer =
                    session.timed("mask", |backend| mask::apply(backend, None, &plan, patch.as_ref()))?;
                let metadata = Metadata { is_bare: true, drawn_mask: true, ..Metadata::default() };
                Ok(Some(SourceFrame::new(buffer, metadata)))
            }),
            Feed::Mesh { grid, warnings } => {
                for warning in warnings {
                    session.warn(warning);
                }
                let mut slicer = Slicer::new(&session.backend(), grid)?;
                Box::new(move |index| {
                    let buffer = session.timed("voxelize", |backend| slicer.slice(backend, first + index))?;
                    Ok(Some(SourceFrame::new(buffer, Metadata { is_bare: true, ..Metadata::default() })))
                })
            }
        })
    }
}

/// Makes the frame of an index, or returns `None` past the last. The indices must follow each other.
pub type FrameMaker<'a> = Box<dyn FnMut(usize) -> Result<Option<SourceFrame>> + 'a>;

/// Returns a stream's next frame. For the first, so many are `skipped`, and it must exist.
fn read_stream(
    session: &Session,
    stream: &FrameStream,
    skipped: Option<usize>,
    keeps_planes: bool,
) -> Result<Option<Image>> {
    let next = || session.timed_on_host("wait for the input", || stream.next());
    let mut frame = next()?;
    if let Some(skipped) = skipped {
        for _ in 0..skipped {
            if frame.is_none() {
                break;
            }
            frame = next()?;
        }
        if frame.is_none() {
            return Err(FileOptions::no_such_frame(skipped, None));
        }
    }
    let Some(Decoded { image, losses }) = frame else { return Ok(None) };
    session.note_losses(losses);
    if keeps_planes {
        return Ok(Some(image));
    }
    let Some(clip) = image.metadata().planar_clip() else { return Ok(Some(image)) };
    if let Some(warning) = assumed_matrix(clip) {
        session.warn(warning);
    }
    session.timed_on_host("convert to RGB", || yuv::to_rgb(&image)).map(Some)
}

fn read_file(
    session: &Session,
    reader: &mut Reader,
    ahead: Option<Ahead>,
    number: usize,
) -> Result<Option<SourceFrame>> {
    let mut decode_on_cpu =
        |declined| session.timed_on_host(on_cpu("decode", declined), || reader.frame(number));
    let decoded = match (ahead, session.backend()) {
        (Some(Ahead::Decoded(decoded)), _) => Some(decoded),
        (Some(Ahead::ForGpu(Undecoded { decode, metadata, .. })), Backend::Cuda(stream)) => {
            let start = Instant::now();
            match decode(&stream)? {
                Ok(buffer) => {
                    session.add_time_since(start, "decode on the GPU".into());
                    return Ok(Some(SourceFrame::new(buffer.into(), metadata)));
                }
                Err(declined) => decode_on_cpu(Some(declined))?,
            }
        }
        _ => decode_on_cpu(None)?,
    };
    decoded.map(|decoded| SourceFrame::of_decoded(session, decoded)).transpose()
}

/// Returns the warning for a conversion whose matrix the source does not state.
fn assumed_matrix(clip: &Clip) -> Option<Warning> {
    let name = if clip.layout.matrix == BT_709 { "BT.709" } else { "BT.601" };
    (!clip.states_matrix && clip.layout.subsampling.is_some()).then_some(Warning::AssumedMatrix { name })
}
