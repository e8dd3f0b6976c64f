//! JPEGs through nvJPEG come out as they do through the CPU's codecs.

use gpublur::diagnostics::suits_the_card;
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use crate::files::metadata::camera_exif;
use crate::files::{decode, psnr, try_decode};
use crate::support::picture::{Picture, random};
use crate::support::sandbox::{Ran, SAMPLE, Sandbox};

const SAMPLINGS: [Subsampling; 4] =
    [Subsampling::S444, Subsampling::S422, Subsampling::S440, Subsampling::S420];

/// The sample's top left corner as a JPEG.
fn corner(
    photo: &Picture,
    [width, height]: [usize; 2],
    layout: PixelFormat,
    adjust: impl Fn(Encoder) -> Encoder,
) -> Vec<u8> {
    let rows = photo.values.chunks(3 * photo.width).take(height);
    let pixels = rows.flat_map(|row| row.chunks(3).take(width));
    let pixels: Vec<u8> = pixels
        .flat_map(|pixel| pixel.iter().cycle().take(layout.bytes_per_pixel()))
        .map(|&value| value as u8)
        .collect();
    adjust(Encoder::new(&pixels, width, height, layout).quality(93)).encode().unwrap()
}

fn ordinary(photo: &Picture, size: [usize; 2]) -> Vec<Vec<u8>> {
    let colour = SAMPLINGS
        .map(|sampling| corner(photo, size, PixelFormat::Rgb, |encoder| encoder.subsampling(sampling)));
    let others = [
        corner(photo, size, PixelFormat::Grayscale, |encoder| encoder),
        corner(photo, size, PixelFormat::Rgb, |encoder| encoder.restart_blocks(2).optimize_huffman(true)),
    ];
    [&colour[..], &others].concat()
}

/// Sound files that nvJPEG is not given.
fn unusual(photo: &Picture) -> Vec<Vec<u8>> {
    let colour = |adjust: fn(Encoder) -> Encoder| corner(photo, [70, 50], PixelFormat::Rgb, adjust);
    vec![
        colour(|encoder| encoder.progressive(true)),
        colour(|encoder| encoder.arithmetic(true)),
        colour(|encoder| encoder.subsampling(Subsampling::S411)),
        colour(|encoder| encoder.colorspace(libjpeg_turbo_rs::ColorSpace::Rgb)),
        corner(photo, [70, 50], PixelFormat::Cmyk, |encoder| encoder),
        SAMPLE[..SAMPLE.len() - 2].to_vec(),
    ]
}

fn turned(file: &[u8], orientation: u16) -> Vec<u8> {
    let exif = camera_exif(orientation);
    [&file[..2], b"\xff\xe1", &(exif.len() as u16 + 8).to_be_bytes(), b"Exif\0\0", &exif, &file[2..]].concat()
}

fn ended_at(file: &[u8], len: usize) -> Vec<u8> {
    [&file[..len], b"\xff\xd9"].concat()
}

#[test]
fn only_whole_ordinary_scans_are_left_to_the_card() {
    let photo = decode(SAMPLE);
    for file in ordinary(&photo, [41, 35]) {
        assert!(suits_the_card(&file) && suits_the_card(&[&file, SAMPLE].concat()));
        for len in 0..file.len() - 2 {
            assert!(!suits_the_card(&ended_at(&file, len)), "{len} of {} bytes", file.len());
        }
    }
    assert!(suits_the_card(SAMPLE));
    for (index, file) in unusual(&photo).iter().enumerate() {
        assert!(try_decode(file).is_ok() && !suits_the_card(file), "file {index}");
    }
}

#[test]
fn no_damage_that_the_cpu_refuses_is_left_to_the_card() {
    let mut taken = 0;
    for (seed, file) in ordinary(&decode(SAMPLE), [41, 35]).into_iter().enumerate() {
        let scan = file.windows(2).position(|pair| pair == b"\xff\xda").unwrap();
        for round in 0..500 {
            let chance = |draw: usize| random(seed as u64, round * 2 + draw);
            let (mut damaged, place) =
                (file.clone(), scan + (chance(0) * (file.len() - scan) as f64) as usize);
            match round % 2 {
                0 => damaged[place] = (chance(1) * 256.0) as u8,
                _ => _ = damaged.drain(place..file.len().min(place + 1 + (chance(1) * 20.0) as usize)),
            }
            if suits_the_card(&damaged) {
                taken += 1;
                try_decode(&damaged).unwrap_or_else(|error| panic!("file {seed}, round {round}: {error}"));
            }
        }
    }
    // Changed value bits leave a sound file.
    assert!(taken > 100, "{taken}");
}

/// Returns how many of the files suit nvJPEG.
fn plant_mixed_folder(sandbox: &Sandbox) -> usize {
    let photo = decode(SAMPLE);
    let sizes = [[1, 1], [33, 65], [64, 32], [301, 203], [photo.width, photo.height]];
    let mut files: Vec<Vec<u8>> = sizes.into_iter().flat_map(|size| ordinary(&photo, size)).collect();
    for orientation in 1..=8 {
        files.extend(ordinary(&photo, [131, 77]).iter().map(|file| turned(file, orientation)));
    }
    let suitable = files.len();
    files.extend(unusual(&photo));
    let (front, back) = SAMPLE.split_at(SAMPLE.len() / 2);
    files.extend([
        Vec::new(),
        front.to_vec(),
        ended_at(SAMPLE, front.len()),
        [front, &back[9000..]].concat(),
    ]);
    for (index, file) in files.iter().enumerate() {
        sandbox.write(format!("set/{:03}.jpg", index * 37 % 101), file);
    }
    suitable
}

/// All of the header that says what the picture is: the metadata, the quality and the sampling.
fn description(file: &[u8]) -> Vec<&[u8]> {
    let mut rest = &file[2..];
    let next = || {
        let segment;
        (segment, rest) = rest.split_at(2 + usize::from(u16::from_be_bytes([rest[2], rest[3]])));
        Some(segment)
    };
    let header = std::iter::from_fn(next).take_while(|segment| segment[1] != 0xda);
    let said = header.filter(|segment| !matches!(segment[1], 0xc4 | 0xdd));
    // Encoders number their components differently, so only the frame's first sampling is compared.
    said.flat_map(
        |segment| if segment[1] == 0xc0 { vec![&segment[..10], &segment[11..12]] } else { vec![segment] },
    )
    .collect()
}

fn matches_the_cpu_route(setting: &str, decoder: &str) {
    let sandbox = Sandbox::on("gpu");
    let suitable = plant_mixed_folder(&sandbox);
    let on_card =
        |line: &str| Ran::of(sandbox.command(line).env("GPUBLUR_NVJPEG", setting), &[]).expect(1, &[]);
    let errors = |ran: &Ran| ran.stderr.lines().filter(|line| line.contains("error:")).collect::<String>();
    for (name, steps, least_psnr, encoded) in [
        ("blur", "--radius 2 --then reduce --op max", 40.0, suitable),
        ("plain", "--radius 0 --format png", 45.0, 0),
        ("cut", "--radius 2 --quality 95 --then mask --center 50%,50% --radius 60%", 40.0, 0),
    ] {
        let cpu = sandbox.run(&format!("set cpu/{name} {steps} --cpu")).expect(1, &["truncated"]);
        let gpu = on_card(&format!("set gpu/{name} {steps} -v"));
        assert_eq!(errors(&gpu), errors(&cpu));
        assert_eq!(gpu.text().lines().count(), cpu.text().lines().count());
        assert_eq!(
            [decoder, "nvJPEG encode"].map(|stage| gpu.stderr.matches(stage).count()),
            [suitable, encoded],
            "{}",
            gpu.stderr
        );
        assert_eq!(sandbox.list(&format!("gpu/{name}")), sandbox.list(&format!("cpu/{name}")));
        for file in sandbox.list(&format!("cpu/{name}")) {
            let [cpu, gpu] = ["cpu", "gpu"].map(|device| sandbox.read(format!("{device}/{name}/{file}")));
            let psnr = psnr(&decode(&cpu), &decode(&gpu));
            assert!(psnr >= least_psnr, "{name}/{file} is {psnr:.1} dB apart");
            if file.ends_with(".jpg") {
                assert_eq!(description(&gpu), description(&cpu), "{name}/{file}");
            }
        }
    }
    // Other threads make other batches.
    on_card("set again --radius 2 -j 1");
    for file in sandbox.list("gpu/blur") {
        assert!(sandbox.read(format!("again/{file}")) == sandbox.read(format!("gpu/blur/{file}")), "{file}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_huffman_decoding_matches_the_cpu_route() {
    matches_the_cpu_route("always", "GPU Huffman decode");
}

/// A call a file, so that one thread launches every kernel, as racecheck needs.
#[test]
#[ignore = "needs a GPU"]
fn gpu_decodes_a_single_jpeg_upright_or_transposed() {
    let (sandbox, photo) = (Sandbox::on("gpu"), decode(SAMPLE));
    for layout in [PixelFormat::Grayscale, PixelFormat::Rgb] {
        for orientation in [1, 6] {
            let file = turned(&corner(&photo, [131, 77], layout, |encoder| encoder), orientation);
            sandbox.write("one.jpg", &file);
            let mut command = sandbox.command("one.jpg one.png --radius 0 -v");
            Ran::of(command.env("GPUBLUR_NVJPEG", "always"), &[]).expect(0, &["GPU Huffman decode"]);
            let psnr = psnr(&decode(&file), &sandbox.open("one.png"));
            assert!(psnr >= 45.0, "{layout:?} in orientation {orientation} is {psnr:.1} dB apart");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_hardware_decoding_matches_the_cpu_route() {
    let has_hardware = Sandbox::on("gpu").ok("devices").text().contains("with a hardware decoder");
    matches_the_cpu_route(
        "hardware",
        if has_hardware { "nvJPEG hardware decode" } else { "GPU Huffman decode" },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_leaves_nvjpeg_alone_for_a_small_job() {
    let sandbox = Sandbox::on("gpu");
    (0..3).for_each(|index| sandbox.write(format!("set/{index}.jpg"), SAMPLE));
    assert!(!sandbox.run("set out --radius 2 -v").expect(0, &["upload"]).stderr.contains("nvJPEG"));
}
