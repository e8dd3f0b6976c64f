//! A folder through the GPU's codecs comes out as it does through the CPU's.

use crate::files::{decode, encode, psnr};
use crate::gpu_codecs::jpeg::{ended_at, ordinary, turned, unusual};
use crate::support::sandbox::{Ran, SAMPLE, Sandbox};

/// Returns how many of the files the GPU decodes.
fn plant_mixed_folder(sandbox: &Sandbox) -> usize {
    let photo = decode(SAMPLE);
    let sizes = [[1, 1], [33, 65], [64, 32], [301, 203], [photo.width, photo.height]];
    let mut files: Vec<Vec<u8>> = sizes.into_iter().flat_map(|size| ordinary(&photo, size)).collect();
    for orientation in 1..=8 {
        files.extend(ordinary(&photo, [131, 77]).iter().map(|file| turned(file, orientation)));
    }
    // It also finishes the progressive one.
    let suitable = files.len() + 1;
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

#[test]
#[ignore = "needs a GPU"]
fn gpu_codecs_match_the_cpu_route() {
    let sandbox = Sandbox::on("gpu");
    let suitable = plant_mixed_folder(&sandbox);
    let errors = |ran: &Ran| ran.stderr.lines().filter(|line| line.contains("error:")).collect::<String>();
    for (name, setting, steps, least_psnr) in [
        ("blur", "gpu", "--radius 2", 40.0),
        ("same", "gpu", "--radius 0 --quality 83 --then reduce --op min,max,sum", f64::INFINITY),
        ("plain", "gpu", "--radius 0 --format png", f64::INFINITY),
        ("cut", "gpu", "--radius 2 --quality 95 --then mask --center 50%,50% --radius 60%", 40.0),
    ] {
        let cpu = sandbox.run(&format!("set cpu/{name} {steps} --cpu")).expect(1, &["truncated"]);
        let mut command = sandbox.command(&format!("set gpu/{name} {steps} -v"));
        let gpu = Ran::of(command.env("GPUBLUR_CODECS", setting), &[]).expect(1, &[]);
        assert_eq!((errors(&gpu), gpu.text()), (errors(&cpu), cpu.text()));
        let files = sandbox.list(&format!("cpu/{name}"));
        assert_eq!(sandbox.list(&format!("gpu/{name}")), files);
        let [decoded, encoded] =
            ["decode on the GPU", "encode on the GPU"].map(|stage| gpu.stderr.matches(stage).count());
        // A cut picture has alpha, which the CPU flattens for a JPEG.
        let least_encoded = if name == "cut" { 0 } else { suitable };
        assert!(decoded == suitable && encoded >= least_encoded, "{name}: {decoded} and {encoded}");
        for file in files {
            let [cpu, gpu] = ["cpu", "gpu"].map(|device| sandbox.read(format!("{device}/{name}/{file}")));
            let psnr = psnr(&decode(&cpu), &decode(&gpu));
            assert!(psnr >= least_psnr, "{name}/{file} is {psnr:.1} dB apart");
            if file.ends_with(".jpg") {
                assert_eq!(description(&gpu), description(&cpu), "{name}/{file}");
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_a_file_the_same_bytes_in_any_job() {
    let sandbox = Sandbox::on("gpu");
    for index in 0..6 {
        sandbox.write(format!("set/{index}.jpg"), SAMPLE);
        sandbox.write(format!("set/{index}.png"), encode(&decode(SAMPLE).image(), gpublur::Format::Png));
    }
    sandbox.ok("set all --radius 2");
    (0..2).for_each(|shard| _ = sandbox.ok(&format!("set shards --radius 2 -j 1 --shard {shard}/2")));
    for kind in ["jpg", "png"] {
        let line = format!("set/0.{kind} - --radius 2 -v");
        let alone = sandbox.run(&line).expect(0, &["decode on the GPU", "encode on the GPU"]).stdout;
        for index in 0..6 {
            assert!(
                ["all", "shards"].iter().all(|job| sandbox.read(format!("{job}/{index}.{kind}")) == alone)
            );
        }
        let never = Ran::of(sandbox.command(&line).env("GPUBLUR_CODECS", "cpu"), &[]).expect(0, &["upload"]);
        assert!(!never.stderr.contains("code on the GPU"), "{}", never.stderr);
    }
}
