//! A program written against release 0.1.0, which uses all of its public interface. It is frozen:
//! if it stops compiling or passing, a change has broken users' programs.

#![allow(clippy::type_complexity, reason = "the signatures are spelled out on purpose")]

use std::fmt::{Debug, Display};
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use gpublur::{
    Batch, Blur, ChannelStatistics, Channels, Color, Compression, Depth, Device, Edge, Engine, Error,
    ErrorKind, FileOptions, FileReport, Format, Image, KeepMetadata, Kernel, Labels, Length, Mask, Outcome,
    Particles, Pipeline, Redact, RedactStyle, Reduce, Region, Result, Samples, Statistics, Status, Step,
    Voxelize, Worklist,
};

macro_rules! implement {
    ($($($type:ty),+ => $bounds:tt;)*) => {$($(implement!(@one $type, $bounds);)+)*};
    (@one $type:ty, ($($bounds:tt)*)) => {
        const _: fn() = || {
            fn check<T: $($bounds)*>() {}
            check::<$type>();
        };
    };
}

implement! {
    Channels, Color, Compression, Depth, Device, Edge, ErrorKind, Format, KeepMetadata, Kernel, RedactStyle
        => (Copy + Debug + Eq + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
    Batch, ChannelStatistics, Error, FileOptions, FileReport, Image, Labels, Length, Mask, Outcome, Samples,
        Statistics, Status, Voxelize => (Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    Blur, Particles, Pipeline, Redact, Reduce, Region, Step, Worklist => (Clone + Debug + Send + Sync + Unpin + 'static);
    Engine => (Debug + Send + Sync + Unpin + 'static);
    Compression, Device, Edge, FileOptions, Kernel, Length, Outcome, Pipeline, RedactStyle, Reduce, Region => (Default);
    ChannelStatistics, Length, Samples, Statistics => (PartialEq);
    Color, Format, Length => (FromStr<Err = Error>);
    Depth, Error, Format => (Display);
    Error => (std::error::Error + Into<std::io::Error>);
    Length => (Copy + From<f64>);
    Blur, Mask, Particles, Redact, Reduce => (Into<Step>);
}

macro_rules! signatures {
    ($($function:expr => $type:ty;)*) => {$(const _: $type = $function;)*};
}

signatures! {
    Engine::new => fn(Device) -> Engine;
    Engine::with_gpu_index => fn(Device, usize) -> Engine;
    Engine::describe => fn(&Engine) -> Result<String>;
    Engine::blur => fn(&Engine, &Image, &Blur) -> Result<Image>;
    Engine::mask => fn(&Engine, &Image, &Mask) -> Result<Image>;
    Engine::redact => fn(&Engine, &Image, &Redact) -> Result<Image>;
    Engine::reduce => fn(&Engine, &Image, &Reduce) -> Result<Statistics>;
    Engine::run => fn(&Engine, &Image, &Pipeline) -> Result<Outcome>;
    Engine::measure => fn(&Engine, &Image, &Pipeline) -> Result<Outcome>;
    Engine::draw => fn(&Engine, &Mask, [usize; 2], Depth, &Pipeline) -> Result<Outcome>;
    Engine::run_file => fn(&Engine, String, Option<&Path>, &Pipeline, &FileOptions) -> Result<Outcome>;
    Engine::voxelize_file => fn(&Engine, PathBuf, Option<&Path>, &Voxelize, &Pipeline, &FileOptions) -> Result<Outcome>;

    Error::kind => fn(&Error) -> ErrorKind;
    Error::path => fn(&Error) -> Option<&Path>;

    Channels::count => fn(Channels) -> usize;
    Channels::has_alpha => fn(Channels) -> bool;
    Image::new => fn(usize, usize, Channels, Samples) -> Result<Image>;
    Image::width => fn(&Image) -> usize;
    Image::height => fn(&Image) -> usize;
    Image::channels => fn(&Image) -> Channels;
    Image::depth => fn(&Image) -> Depth;
    Image::samples => fn(&Image) -> &Samples;
    Image::into_samples => fn(Image) -> Samples;
    Samples::U8 => fn(Vec<u8>) -> Samples;
    Samples::U16 => fn(Vec<u16>) -> Samples;
    Samples::F16 => fn(Vec<u16>) -> Samples;
    Samples::F32 => fn(Vec<f32>) -> Samples;

    FileOptions::new => fn() -> FileOptions;
    FileOptions::format => fn(FileOptions, Format) -> FileOptions;
    FileOptions::quality => fn(FileOptions, u8) -> Result<FileOptions>;
    FileOptions::compression => fn(FileOptions, Compression) -> FileOptions;
    FileOptions::metadata => fn(FileOptions, KeepMetadata) -> FileOptions;
    FileOptions::background => fn(FileOptions, Color) -> FileOptions;
    FileOptions::max_pixels => fn(FileOptions, u64) -> FileOptions;
    FileOptions::frame => fn(FileOptions, usize) -> FileOptions;
    FileOptions::number_frames => fn(FileOptions, bool) -> FileOptions;
    FileOptions::no_clobber => fn(FileOptions, bool) -> FileOptions;
    FileOptions::open => fn(&FileOptions, PathBuf) -> Result<Image>;
    FileOptions::decode => fn(&FileOptions, &[u8]) -> Result<Image>;
    FileOptions::save => fn(&FileOptions, &Image, String) -> Result<Vec<String>>;
    FileOptions::encode => fn(&FileOptions, &Image, Format, std::io::StdoutLock<'static>) -> Result<Vec<String>>;

    Batch::new => fn(Vec<String>) -> Batch;
    Batch::out_dir => fn(Batch, String) -> Batch;
    Batch::in_place => fn(Batch) -> Batch;
    Batch::options => fn(Batch, FileOptions) -> Batch;
    Batch::resume => fn(Batch, bool) -> Batch;
    Batch::shard => fn(Batch, u32, u32) -> Result<Batch>;
    Batch::plan => fn(&Batch, &Pipeline) -> Result<Worklist>;
    Worklist::files => fn(&Worklist) -> &[FileReport];
    Worklist::skipped => fn(&Worklist) -> usize;
    Worklist::run => fn(&Worklist, &Engine, Box<dyn FnMut(FileReport) -> ControlFlow<()>>) -> Result<()>;
    Status::Done => fn(Outcome) -> Status;
    Status::Failed => fn(Error) -> Status;

    Pipeline::new => fn() -> Pipeline;
    Pipeline::then => fn(Pipeline, Step) -> Pipeline;
    Step::Blur => fn(Blur) -> Step;
    Step::Mask => fn(Mask) -> Step;
    Step::Redact => fn(Redact) -> Step;
    Step::Particles => fn(Particles) -> Step;
    Step::Reduce => fn(Reduce) -> Step;
    Length::Pixels => fn(f64) -> Length;
    Length::Percent => fn(f64) -> Length;

    Blur::gaussian => fn(f64) -> Result<Blur>;
    Blur::new => fn(Kernel, f64, f64) -> Result<Blur>;
    Blur::radius_z => fn(Blur, f64) -> Result<Blur>;
    Blur::edge => fn(Blur, Edge) -> Blur;
    Blur::linear => fn(Blur, bool) -> Blur;
    Blur::region => fn(Blur, Region) -> Blur;
    Mask::circle => fn(f64, Length, f64) -> Result<Mask>;
    Mask::feather => fn(Mask, f64) -> Result<Mask>;
    Mask::invert => fn(Mask, bool) -> Mask;
    Mask::crop => fn(Mask, bool) -> Mask;
    Mask::background => fn(Mask, Color) -> Mask;
    Mask::world => fn(Mask, [f64; 2], [f64; 2]) -> Result<Mask>;
    Particles::new => fn(usize) -> Result<Particles>;
    Particles::seed => fn(Particles, u64) -> Particles;
    Particles::fps => fn(Particles, f64) -> Result<Particles>;
    Particles::gravity => fn(Particles, f64) -> Result<Particles>;
    Particles::wind => fn(Particles, Length) -> Result<Particles>;
    Particles::region => fn(Particles, Region) -> Particles;
    Redact::new => fn(Region) -> Redact;
    Redact::style => fn(Redact, RedactStyle) -> Redact;
    Redact::color => fn(Redact, Color) -> Redact;
    Reduce::new => fn() -> Reduce;
    Reduce::histogram => fn(Reduce, bool) -> Reduce;
    Reduce::sharpness => fn(Reduce, bool) -> Reduce;
    Reduce::skip_transparent => fn(Reduce, bool) -> Reduce;
    Reduce::region => fn(Reduce, Region) -> Reduce;
    Voxelize::new => fn(usize) -> Result<Voxelize>;
    Voxelize::surface => fn(Voxelize, bool) -> Voxelize;

    Region::new => fn() -> Region;
    Region::rectangle => fn(Region, f64, Length, f64, Length) -> Result<Region>;
    Region::ellipse => fn(Region, Length, f64, Length, f64) -> Result<Region>;
    Region::circle => fn(Region, f64, Length, f64) -> Result<Region>;
    Region::polygon::<f64> => fn(Region, Vec<[f64; 2]>) -> Result<Region>;
    Region::mask => fn(Region, Image) -> Region;
    Region::mask_files => fn(Region, String) -> Result<Region>;
    Region::labels => fn(Region, Labels) -> Region;
    Region::pad => fn(Region, f64) -> Result<Region>;
    Region::feather => fn(Region, Length) -> Result<Region>;
    Region::invert => fn(Region, bool) -> Region;
    Region::copy_unlabelled => fn(Region, bool) -> Region;
    Labels::open => fn(String) -> Result<Labels>;
    Labels::class => fn(Labels, &str) -> Result<Labels>;
    Labels::min_score => fn(Labels, f64) -> Result<Labels>;
}

const _: Color = Color::rgb(1, 2, 3);
const _: [Status; 3] = [Status::Pending, Status::UpToDate, Status::Kept];
const _: fn(FileReport) -> (PathBuf, Option<PathBuf>, Status) = |file| (file.input, file.output, file.status);
const _: fn(Outcome) -> (Option<Image>, Vec<Statistics>, Vec<String>, [bool; 2]) =
    |all| (all.image, all.statistics, all.warnings, [all.on_gpu, all.unlabelled]);
const _: fn(&Outcome) -> Vec<(&str, Duration)> = |outcome| outcome.timings().collect();
const _: fn(Statistics) -> (Option<usize>, [usize; 3], Depth, u64, Option<f64>, Vec<ChannelStatistics>) =
    |all| (all.frame, [all.step, all.width, all.height], all.depth, all.count, all.sharpness, all.channels);
const _: fn(ChannelStatistics) -> (&'static str, [Option<f64>; 5], Option<u128>, u64, Option<Vec<u64>>) =
    |all| {
        (
            all.name,
            [all.min, all.max, all.sum, all.mean, all.stddev],
            all.exact_sum,
            all.non_finite,
            all.histogram,
        )
    };

/// A program can cast a variant to its number, so a new one must go at the end.
#[test]
fn the_variants_keep_their_numbers() {
    macro_rules! in_order {
        ($($type:ident { $($variant:ident),* })*) => {$(
            let numbers = [$($type::$variant as usize),*];
            assert!(numbers.iter().copied().eq(0..numbers.len()), stringify!($type));
        )*};
    }
    in_order! {
        Channels { Grey, GreyAlpha, Rgb, Rgba }
        Compression { Fast, Small }
        Depth { U8, U16, F16, F32 }
        Device { Auto, Gpu, Cpu }
        Edge { Clamp, Mirror, Wrap }
        ErrorKind { Usage, Io, Corrupt, Unsupported, TooLarge, Unlabelled, NoGpu, GpuMemory, Gpu, ClosedPipe }
        Format { Png, Jpeg, WebP, Tiff, Gif, Bmp, Pnm, Pgm, Ppm, Pam, Qoi, Tga, Exr, Hdr }
        KeepMetadata { All, Color, None }
        Kernel { Gaussian, Box, Binomial }
        RedactStyle { Fill, Pixelate, Blur }
    }
}

#[test]
fn the_program_gives_what_it_gave() -> Result<()> {
    let (engine, files) = (Engine::new(Device::Cpu), FileOptions::new());
    let line = Image::new(3, 1, Channels::Grey, Samples::U8(vec![0, 255, 0]))?;
    let outcome = engine.run(&line, &Pipeline::new().then(Blur::gaussian(1.0)?).then(Reduce::new()))?;
    assert_eq!(outcome.statistics[0].channels[0].exact_sum, Some(226));
    let mut file = Vec::new();
    files.encode(&outcome.image.unwrap(), "PNG".parse()?, &mut file)?;
    assert_eq!(files.decode(&file)?.into_samples(), Samples::U8(vec![62, 102, 62]));
    assert_eq!(files.decode(&file[..40]).unwrap_err().kind(), ErrorKind::Corrupt);
    let dust = Pipeline::new().then(Particles::new(2)?);
    assert_eq!(engine.run(&line, &dust).unwrap_err().kind(), ErrorKind::Usage);
    Ok(())
}
